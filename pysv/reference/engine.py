"""The float engine: the twin of csrc/session/."""

import importlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pysv import params
from pysv.formats.profile import Profile, StoredTake, pack_float_profile
from pysv.formats.weights import get_calibration_tag
from pysv.reference.capture import Capture, Utterance, collect_speech_frames
from pysv.reference.frontend.signal_check import check_signal
from pysv.reference.methods.base import Match, Method
from pysv.reference.methods.challenge import Challenge
from pysv.reference.methods.fusion import FusedMethod
from pysv.reference.methods.phrase import Phrase
from pysv.reference.methods.phrase_segment import Segment
from pysv.reference.methods.phrase_stream import Recording, ScoredPhrase, SpottedPhrase
from pysv.reference.threshold import compute_threshold
from pysv.session import Audio, Calibration, Policy, Quality, Score, Setup
from pysv.status import Refusal, Status
from pysv.tables.neural_vad import ENROLL_Q3


class ReferenceSession:
    def __init__(self, setup: Setup) -> None:
        module, name = setup.method.reference_class.split(":")
        self.setup = setup
        method_class = getattr(importlib.import_module(f"pysv.reference.methods.{module}"), name)
        self.method: Method[Any] = (SpottedPhrase if setup.has_spotter else method_class)(setup)
        self.probe: Any = None
        self._audio: Audio | None = None  # Of the last capture.
        self._utterance: Utterance | None = None
        self._recording: Recording | None = None  # With a spotter.
        self._attempt_features: list[float] = []
        self._takes: list[StoredTake] | None = None
        self._base_profile: Profile | None = None

    def capture(self, audio: Audio) -> Quality:
        self._audio, self._utterance = audio, None
        method = self.method
        if isinstance(method, SpottedPhrase):
            self._recording = method.capture(audio)
            segment = self._recording.select_foreground()
            if segment.status:
                raise Refusal(segment.status)
            self._set_segment(segment)
            return segment.utterance.quality
        capture = Capture(self.setup.method.is_phrase, method.block_frames)
        capture.accepts_weak_word = self.setup.method.is_challenge and self._takes is not None
        method.begin()
        self.probe = method.analyze(
            capture.iterate_blocks(audio, method.extract_features, method.filter_hops)
        )
        self._utterance = Utterance(
            capture.get_quality(), capture.fingerprint, capture.speech_logit
        )
        return self._utterance.quality

    def holds_recording(self) -> bool:
        return not (self._recording and self._recording.overflow.has_discarded)

    def verify(self, profile: Profile, policy: Policy) -> Score:
        if isinstance(self.method, Challenge):
            self.method.prompt = policy.prompt
        self._check_profile(profile)
        quality = self._get_utterance().quality
        with _refusing_wrong_sizes():
            if isinstance(self.method, SpottedPhrase) and self._recording:
                scored = self.method.score_recording(self._recording, profile)
                return self._decide_phrase(scored, profile, policy)
            match = self.method.score(self.probe, quality, profile)
        return self._decide(match, quality, profile, policy)

    def search(self, audio: Audio, profile: Profile, policy: Policy) -> Score:
        if not isinstance(self.method, SpottedPhrase):
            raise Refusal(Status.UNSUPPORTED)
        self._check_profile(profile)
        self._utterance = self._recording = None
        with _refusing_wrong_sizes():
            scored = self.method.search(audio, profile)
        for _ in audio.blocks():  # All are read, so that a damaged file is refused.
            pass
        first, end = (
            frame * params.HOP * audio.rate // params.SAMPLE_RATE
            for frame in (scored.frames[0], scored.frames[1] + 1)
        )
        return replace(self._decide_phrase(scored, profile, policy), samples=(first, end - 1))

    def get_attempt_features(self) -> list[float]:
        """With a spotter: those of the last `verify` or `search`, indexed by Feature."""
        return self._attempt_features

    def _set_segment(self, segment: Segment) -> None:
        self._utterance = None if segment.status else segment.utterance
        self.probe = None if segment.status else self.method.analyze([segment.spectra])

    def _decide_phrase(self, scored: ScoredPhrase, profile: Profile, policy: Policy) -> Score:
        self._set_segment(scored.segment)
        self._attempt_features = list(scored.features)
        match, quality = Match(scored.score, scored.is_triggered), scored.segment.utterance.quality
        return self._decide(match, quality, profile, policy, scored.is_triggered)

    def _decide(
        self,
        match: Match,
        quality: Quality,
        profile: Profile,
        policy: Policy,
        is_acceptable: bool = True,
    ) -> Score:
        if self.setup.options.rule == "calibrated":
            calibration = policy.calibration or profile.get_calibration(self.setup)
            if not calibration and self.setup.method.needs_calibration(self.setup.options):
                raise Refusal(Status.BAD_FAR)
            threshold = compute_threshold(
                calibration or self._load_default_calibration(),
                policy.far_ppm,
                policy.profile_count,
                extrapolates=not calibration,
            )
            threshold *= 1 if calibration else self.method.get_threshold_scale(profile)
            threshold = threshold if match.threshold is None else match.threshold
        elif policy == Policy() and match.threshold is not None:
            threshold = match.threshold
        else:  # Th1 and Th2 guarantee no rate.
            raise Refusal(Status.BAD_FAR)
        if not math.isfinite(match.score + threshold):
            raise Refusal(Status.DAMAGED)
        score = match.score if is_acceptable else min(match.score, threshold - 1 / params.SCORE_ONE)
        accepted = bool(score >= threshold)
        if not accepted:
            _check_bandwidth(quality, profile.takes)
        return Score(float(score), float(threshold), accepted, bool(match.same_words or accepted))

    def compute_fusion_features(self, profile: Profile) -> list[float]:
        """Of the captured utterance against a profile, indexed by Feature."""
        if not isinstance(self.method, FusedMethod):
            raise Refusal(Status.UNSUPPORTED)
        self._check_profile(profile)
        quality = self._get_utterance().quality
        if isinstance(self.method, SpottedPhrase) and self._recording:
            return list(self.method.score_recording(self._recording, profile).features)
        return list(
            self.method.compute_fusion_features(self.probe, quality, profile.takes, profile.summary)
        )

    def enroll_begin(self, base_profile: Profile | None) -> None:
        self._takes = None
        if base_profile:
            self._check_profile(base_profile)
        self.method.begin_enrollment(base_profile)
        self._takes = list(base_profile.takes) if base_profile else []
        self._base_profile = base_profile

    def enroll_take(self) -> None:
        takes = self._get_enrolled_takes()
        self._check_utterance(takes)
        audio = self._audio if isinstance(self.method, FusedMethod) else None
        if audio and (status := check_signal(*collect_speech_frames(audio))):
            raise Refusal(status)
        if len(takes) >= self._get_max_takes():
            raise Refusal(Status.TOO_MANY_TAKES)
        if self._base_profile and not self.verify(self._base_profile, Policy()).accepted:
            raise Refusal(Status.TAKES_DISAGREE)
        quality, fingerprint, _ = self._get_utterance()
        takes.append(StoredTake(quality, fingerprint, self.method.add(self.probe, quality, takes)))

    def enroll_contrast(self) -> None:
        self._get_utterance()
        if not self._get_enrolled_takes():
            raise Refusal(Status.BAD_ORDER)
        self.method.add_cohort_utterance(self.probe, self._get_enrolled_takes())

    def enroll_finish(self, calibration: Calibration | None) -> bytes:
        takes = self._get_enrolled_takes()
        min_frames = 1 if self.setup.method.is_phrase else params.MIN_SPEECH_FRAMES
        if sum(take.quality.frames for take in takes) < (self.method.min_frames or min_frames):
            raise Refusal(Status.NEEDS_MORE)
        summary, backend_id = self.method.finish(takes), self.setup.identity.backend
        self._takes = None
        if self._base_profile and not calibration:
            calibration = self._base_profile.calibration
            backend_id = self._base_profile.calibration_backend_id
        return pack_float_profile(self.setup, takes, summary, calibration, backend_id)

    def migrate(self, profile: Profile) -> bytes:
        self._check_profile(replace(profile, weights_id=self.setup.identity.extractor))
        if not isinstance(self.method, Phrase):
            raise Refusal(Status.NOT_MIGRATABLE)
        self.enroll_begin(profile if profile.weights_id == self.setup.identity.extractor else None)
        return self._finish_with(self.method.rebuild_utterances(profile.takes))

    def adapt(self, profile: Profile, score: Score) -> bytes:
        if not isinstance(self.method, FusedMethod):
            raise Refusal(Status.UNSUPPORTED)
        self._check_profile(profile)
        utterance, takes = self._get_utterance(), list(profile.takes)
        default, strict = (
            compute_threshold(self._load_default_calibration(), params.DEFAULT_FAR_PPM, divisor)
            for divisor in (1, params.ADAPTATION_FAR_DIVISOR)
        )
        if not score.accepted or score.score < max(score.threshold, default) + strict - default:
            raise Refusal(Status.LOW_MARGIN)
        quality = utterance.quality
        if not self.setup.method.is_phrase and quality.frames < params.MIN_SPEECH_FRAMES:
            raise Refusal(Status.TOO_SHORT)
        adapted = [take for take in takes if take.is_adapted]
        if len(takes) >= self._get_max_takes() or len(adapted) >= params.MAX_ADAPTED_UTTERANCES:
            if not adapted:
                raise Refusal(Status.TOO_MANY_TAKES)
            takes.remove(adapted[0])
        self._check_utterance(profile.takes)
        self.enroll_begin(profile)
        data = self.method.add(self.probe, quality, takes, is_trusted=True)
        return self._finish_with([*takes, StoredTake(quality, utterance.fingerprint, data, True)])

    def drop_take(self, profile: Profile, index: int) -> bytes:
        if not 0 <= index < len(profile.takes):
            raise Refusal(Status.BAD_ARGUMENT)
        takes = [*profile.takes[:index], *profile.takes[index + 1 :]]
        if all(take.is_adapted for take in takes):
            raise Refusal(Status.NEEDS_MORE)
        return self._keep_takes(profile, takes)

    def discard_adapted(self, profile: Profile) -> bytes:
        return self._keep_takes(profile, [take for take in profile.takes if not take.is_adapted])

    def get_cost(self) -> None:
        return None

    def close(self) -> None:
        self._utterance = self._recording = self.probe = None

    def _keep_takes(self, profile: Profile, takes: list[StoredTake]) -> bytes:
        self.enroll_begin(profile)
        if isinstance(self.method, Phrase):  # So that their stored distances are exact.
            takes = self.method.rebuild_utterances(takes)
        return self._finish_with(takes)

    def _finish_with(self, takes: list[StoredTake]) -> bytes:
        self._takes = takes
        return self.enroll_finish(None)

    def _get_max_takes(self) -> int:
        return self.setup.method.max_take_count

    def _check_utterance(self, takes: Sequence[StoredTake]) -> None:
        """The checks of the captured utterance that enrollment and adaptation share."""
        utterance = self._get_utterance()
        is_compared = isinstance(self.method, FusedMethod) and bool(takes)
        if utterance.speech_logit < ENROLL_Q3 and not (
            self.setup.method.is_challenge or is_compared
        ):
            raise Refusal(Status.NOT_SPEECH)
        if any(take.fingerprint == utterance.fingerprint for take in takes):
            raise Refusal(Status.REPEATED_TAKE)
        _check_bandwidth(utterance.quality, takes)

    def _get_utterance(self) -> Utterance:
        if not self._utterance:
            raise Refusal(Status.BAD_ORDER)
        return self._utterance

    def _get_enrolled_takes(self) -> list[StoredTake]:
        if self._takes is None:
            raise Refusal(Status.BAD_ORDER)
        return self._takes

    def _load_default_calibration(self) -> Calibration:
        return Calibration.unpack(self.setup.weights[get_calibration_tag(self.setup.method.id)])

    def _check_profile(self, profile: Profile) -> None:
        if not profile.is_float:
            raise Refusal(Status.FIXED_PROFILE)
        if (profile.method, profile.options) != (self.setup.method, self.setup.options):
            raise Refusal(Status.OTHER_METHOD)
        if profile.weights_id != self.setup.identity.extractor:
            raise Refusal(Status.OTHER_WEIGHTS)


@contextmanager
def _refusing_wrong_sizes() -> Iterator[None]:
    """NumPy raises ValueError for a profile whose arrays have the wrong size."""
    try:
        yield
    except ValueError:
        raise Refusal(Status.DAMAGED) from None


def _check_bandwidth(quality: Quality, takes: Sequence[StoredTake]) -> None:
    pairs = [(quality.high_band_level_db, take.quality.high_band_level_db) for take in takes]
    if quality.frames < params.BANDWIDTH_FRAMES or not takes:
        return
    if all(
        min(pair) < params.NARROWBAND_LEVEL_DB and max(pair) > params.WIDEBAND_LEVEL_DB
        for pair in pairs
    ):
        raise Refusal(Status.OTHER_BANDWIDTH)
