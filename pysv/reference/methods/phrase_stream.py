"""`phrase` with a spotter: frames -> history -> detector -> segment -> speaker model -> score."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pysv.formats.profile import Profile, StoredTake
from pysv.reference.capture import analyze_frames
from pysv.reference.frontend.frame_selection import FrameSelection
from pysv.reference.methods import phrase_segment
from pysv.reference.methods.fusion import compute_logits, is_phrase_in_any_voice
from pysv.reference.methods.phrase import Phrase
from pysv.reference.methods.phrase_segment import Overflow, Segment
from pysv.reference.methods.phrase_summary import (
    PhraseSummary,
    compute_frame_cosine,
    summarize_utterances,
)
from pysv.reference.models import encoder, spotter
from pysv.reference.models.detector import Detector, PhraseMatch
from pysv.reference.models.step_history import TILE_STEPS, Frame, StepHistory
from pysv.reference.types import Floats
from pysv.session import Audio, Setup
from pysv.status import Refusal, Status
from pysv.tables import spotter as spotter_table
from pysv.tables.energy_vad import ONSET_FRAMES
from pysv.tables.fusion import Feature, Output
from pysv.tables.matcher import TRIGGER_TAG, MatchFeatures, Trigger
from pysv.tables.spotter import STRIDE, FrameLayer, SpotterNetwork
from pysv.tables.stream import MAX_RETAINED_STEPS


class ScoredPhrase(NamedTuple):
    score: float
    features: Floats
    is_triggered: bool  # False for a closest match or other words, which must be rejected.
    frames: tuple[int, int]  # The phrase's first frame, and the frame after its last.
    segment: Segment  # The match's if it triggered, or else the recording's foreground.


class Recording:
    """One stream of audio, and the history of its recent sound."""

    def __init__(self, network: SpotterNetwork) -> None:
        self.history = StepHistory(network)
        self.overflow = Overflow()
        self._statistics = FrameSelection()

    def consume(self, audio: Audio) -> Iterator[None]:
        """Yields after each tile. The caller must then free space if the history is full."""
        return self.history.consume(self._iterate_frames(audio))

    def select_foreground(self) -> Segment:
        return phrase_segment.select_foreground(self.history.steps, self._statistics, self.overflow)

    def _iterate_frames(self, audio: Audio) -> Iterator[Frame]:
        for time, (vad, mel_db, speech_logit) in enumerate(analyze_frames(audio)):
            row = encoder.quantize_mel(mel_db)
            if vad.is_active:
                self._statistics.append(row, time, vad, speech_logit)
                del self._statistics.frame_infos[:-ONSET_FRAMES]
            yield Frame(time, row, vad.level, vad.floor, speech_logit)


class SpottedPhrase(Phrase):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._spotter = SpotterNetwork.unpack(setup.weights[spotter_table.TAG])
        self._trigger = Trigger.unpack(setup.weights[TRIGGER_TAG])
        self._frame_layer = None
        if (record := setup.weights.records.get(spotter_table.FRAME_LAYER_TAG)) is not None:
            if self.network.stride != STRIDE:
                raise Refusal(Status.BAD_WEIGHTS)
            self._frame_layer = FrameLayer.unpack(record, len(self.network.layers[-1].weights))

    def capture(self, audio: Audio) -> Recording:
        """With no profile to search for, a full history keeps the nearest talker's speech."""
        recording = Recording(self._spotter)
        for _ in recording.consume(audio):
            if recording.history.is_full():
                phrase_segment.discard_background(recording.history, recording.overflow)
        return recording

    def search(self, audio: Audio, profile: Profile) -> ScoredPhrase:
        recording = Recording(self._spotter)
        return self.score_recording(recording, profile, recording.consume(audio))

    def score_recording(
        self, recording: Recording, profile: Profile, tiles: Iterable[None] = ()
    ) -> ScoredPhrase:
        """Scores the first phrase that triggers, or else the closest match. Iterating `tiles`
        brings the rest of the recording into its history."""
        summary, steps = PhraseSummary.unpack(profile.summary), recording.history.steps
        detector = Detector(summary.template, summary.get_enrolled_features(), self._trigger)
        row_count = len(summary.template)
        retained_count = min(row_count + row_count // 4 + 2 * TILE_STEPS, MAX_RETAINED_STEPS)
        closest: ScoredPhrase | None = None
        scored_cost = np.inf

        def score_match(
            match: PhraseMatch, is_triggered: bool = True, default: Segment | None = None
        ) -> ScoredPhrase | None:
            segment = phrase_segment.select_match(steps, match.steps, is_triggered)
            usable = default if segment.status else segment
            return usable and self._score_segment(usable, match, profile, summary)

        def find_attempt(has_ended: bool = False) -> ScoredPhrase | None:
            nonlocal closest, scored_cost
            for scored in filter(None, map(score_match, detector.advance(steps, has_ended))):
                if scored.is_triggered:
                    return scored
                closest, scored_cost = scored, detector.closest.cost
            return None

        for _ in tiles:
            if triggered := find_attempt():
                return triggered
            if recording.history.is_full():
                cost, time, _ = detector.closest
                if cost < scored_cost and time < steps[retained_count].time:  # It would be cut.
                    closest = score_match(detector.align(steps, time), False) or closest
                    scored_cost = cost
                del steps[:TILE_STEPS]
        if triggered := find_attempt(has_ended=True):
            return triggered

        foreground = recording.select_foreground()
        has_speech = foreground.status in (Status.OK, Status.TOO_LONG)
        if has_speech and (detector.closest.cost < scored_cost or not closest):
            closest = score_match(detector.align(steps, detector.closest.time), False, foreground)
        if not closest:
            raise Refusal(foreground.status)
        return closest._replace(is_triggered=False, segment=foreground)

    def finish(self, takes: Sequence[StoredTake]) -> bytes:
        """The utterances are aligned to one of median length."""
        median = sorted(takes, key=lambda utterance: utterance.quality.frames)[
            (len(takes) - 1) // 2
        ]
        utterances = []
        for utterance in sorted(takes, key=lambda utterance: utterance is not median):
            spectra = self.unpack_utterance(utterance)[0].rows
            (outputs,) = encoder.compute_outputs(self.network, [spectra])
            rows = spotter.compute_spotter_rows(self._spotter, spectra)
            utterances.append((rows, self._compute_speaker_rows(outputs, len(rows))))
        return summarize_utterances(utterances).pack()

    def _compute_speaker_rows(self, encoder_outputs: Floats, step_count: int) -> Floats:
        if not self._frame_layer:
            return np.zeros((step_count, spotter_table.WIDTH))
        return spotter.compute_frame_features(self._frame_layer, encoder_outputs)

    def _score_segment(
        self, segment: Segment, match: PhraseMatch, profile: Profile, summary: PhraseSummary
    ) -> ScoredPhrase:
        probe, outputs = self.analyze_spectra(segment.spectra)
        speaker_rows = self._compute_speaker_rows(outputs, len(segment.times) // STRIDE)
        path = np.searchsorted(segment.times, [step.time for step in match.steps]) // STRIDE
        aligned_rows = speaker_rows[np.minimum(path, len(speaker_rows) - 1)]
        quality = segment.utterance.quality
        features = self.compute_fusion_features(probe, quality, profile.takes, profile.summary)
        features[[Feature[name.upper()] for name in MatchFeatures._fields]] = match.features
        features[Feature.FRAME_COSINE] = compute_frame_cosine(summary.speaker_rows, aligned_rows)
        features[Feature.ENROLLED_FRAME_COSINE] = summary.frame_cosine
        logits = compute_logits(self._fusion_weights, features)
        score = min(logits[Output.SPEAKER], logits[Output.PHRASE])
        frames = match.steps[0].time, match.steps[-1].time + STRIDE
        is_triggered = bool(is_phrase_in_any_voice(logits))
        return ScoredPhrase(float(score), features, is_triggered, frames, segment)
