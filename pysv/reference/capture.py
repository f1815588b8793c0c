"""Samples to blocks of speech: the front end's stages, in order."""

import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pysv.params import BLOCK_FRAMES, CORE_RATES, FRAME, HOP, MIN_FRAMES, SAMPLE_RATE
from pysv.reference.frontend.declip import declip_frames
from pysv.reference.frontend.energy_vad import EnergyVad, EnergyVadFrame, compute_levels
from pysv.reference.frontend.frame_selection import FrameSelection, measure_band_levels
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.frontend.neural_vad import NeuralVad
from pysv.reference.frontend.resample import Resampler
from pysv.reference.types import Flags, Floats
from pysv.session import Audio, Quality
from pysv.status import Refusal, Status
from pysv.tables.energy_vad import ONSET_FRAMES
from pysv.tables.frame_selection import BLOCK_DECAY
from pysv.tables.signal_check import MAX_FRAMES

FeatureExtractor = Callable[[Floats, Floats], Floats]  # Raw frames and their mel spectra to rows.

_CHUNK_SAMPLES = 1 << 16  # Analyzed at once.


class Utterance(NamedTuple):
    """The twin of pysv_utterance_t, without its rows."""

    quality: Quality
    fingerprint: int
    speech_logit: int  # The mean log odds of speech in its loudest frames, in Q3.


class AnalyzedFrame(NamedTuple):
    vad: EnergyVadFrame
    mel_db: Floats
    speech_logit: float  # In Q3; minus infinity if the frame is not active.


def _iterate_chunks(audio: Audio) -> Iterator[Floats]:
    """Consecutive arrays of frames at 16 kHz."""
    if audio.rate not in CORE_RATES:
        raise Refusal(Status.BAD_RATE)
    resampler, pending = Resampler(audio.rate), np.empty(0)
    for block in audio.blocks():
        samples = np.frombuffer(block, np.int16)
        for start in range(0, len(samples), _CHUNK_SAMPLES):
            resampled = resampler.push(samples[start : start + _CHUNK_SAMPLES].astype(float))
            pending = np.append(pending, resampled)
            if len(pending) >= _CHUNK_SAMPLES:
                frames = split_frames(pending)
                pending = pending[len(frames) * HOP :]
                yield frames
    yield split_frames(pending)


def analyze_frames(audio: Audio) -> Iterator[AnalyzedFrame]:
    """Every frame, active or not, for a method that selects frames itself."""
    energy_vad, neural_vad = EnergyVad(), NeuralVad()
    for chunk in filter(len, _iterate_chunks(audio)):
        vad_frames = [energy_vad(level) for level in compute_levels(chunk).tolist()]
        is_active = np.array([each.is_active for each in vad_frames])
        mel_db = compute_mel(declip_frames(chunk))
        logits = np.full(len(chunk), -np.inf)
        if is_active.any():
            logits[is_active] = neural_vad.push(mel_db[is_active])
        yield from map(AnalyzedFrame, vad_frames, mel_db, logits.tolist(), strict=True)


def collect_speech_frames(audio: Audio) -> tuple[Floats, Floats]:
    """The input of check_signal: the first frames of speech, and the neural VAD's states."""
    energy_vad, neural_vad = EnergyVad(), NeuralVad()
    frames, states = np.empty((0, FRAME)), neural_vad.states
    for chunk in _iterate_chunks(audio):
        active = chunk[[energy_vad(level).is_active for level in compute_levels(chunk).tolist()]]
        if len(active):
            is_speech = neural_vad.push(compute_mel(declip_frames(active))) >= 0.5  # Rounds to 1.
            frames = np.vstack([frames, active[is_speech]])
            states = np.vstack([states, neural_vad.states[is_speech]])
        if len(frames) >= MAX_FRAMES:
            break
    return frames[:MAX_FRAMES], states[:MAX_FRAMES]


class Capture:
    """One utterance. Its attributes are final once `iterate_blocks` is exhausted."""

    def __init__(self, is_phrase: bool = False, block_frames: int = BLOCK_FRAMES) -> None:
        self._is_phrase = is_phrase
        self._capacity = block_frames
        self._selection = FrameSelection()
        self._band_levels_db = np.zeros(2)
        self.accepts_weak_word = False  # While `challenge` enrolls, as in pysv_end.
        self.frame_count = self.fingerprint = 0
        self.speech_logit = 0  # The mean log odds of speech in its loudest frames.
        self.block_times: list[int] = []  # Of the newest block's rows, in frames.

    def iterate_blocks(
        self,
        audio: Audio,
        features: FeatureExtractor,
        filter_hops: Callable[[Floats], Flags] | None = None,
    ) -> Iterator[Floats]:
        """The rows of speech. Raises Refusal if the utterance is not usable."""
        energy_vad, neural_vad, selection, start = EnergyVad(), NeuralVad(), self._selection, 0
        for chunk in _iterate_chunks(audio):
            vad_frames = [energy_vad(level) for level in compute_levels(chunk).tolist()]
            is_active = np.array([each.is_active for each in vad_frames], bool)
            if filter_hops and len(chunk):
                is_active &= filter_hops(chunk[:, HOP:])
            if is_active.any():
                mel_db = compute_mel(declip_frames(chunk[is_active]))
                logits, rows = neural_vad.push(mel_db), features(chunk[is_active], mel_db)
                levels_db = measure_band_levels(mel_db[logits > 0])
                self._band_levels_db = np.maximum(self._band_levels_db, levels_db)
                indices = np.flatnonzero(is_active).tolist()
                for index, row, logit in zip(indices, rows, logits, strict=True):
                    if len(selection.frame_infos) == self._capacity:
                        yield from self._free_rows(vad_frames[index].level, logit)
                    if len(selection.frame_infos) < self._capacity:
                        selection.append(row, start + index, vad_frames[index], logit)
            start += len(chunk)
        selection.prune(final=True)
        last_blocks = list(self._flush_block())
        self.speech_logit = selection.get_speech_logit(self.frame_count)
        status = selection.check_speech(self.frame_count)
        is_weak_word = status is Status.NOT_SPEECH and self.frame_count >= MIN_FRAMES
        if status and not (is_weak_word and self.accepts_weak_word):
            raise Refusal(status)
        yield from last_blocks

    def _flush_block(self) -> Iterator[Floats]:
        infos, self._selection.frame_infos = self._selection.frame_infos, []
        self.frame_count += len(infos)
        self.block_times = [each.time for each in infos]
        self.fingerprint = zlib.crc32(bytes(int(each.level) for each in infos), self.fingerprint)
        if infos:
            yield np.array([each.row for each in infos])

    def _free_rows(self, level: float, speech_logit: float) -> Iterator[Floats]:
        """Prunes or flushes a full selection, for a frame of this level and log odds."""
        selection = self._selection
        selection.prune(final=False)
        max_count = self._capacity if self._is_phrase else self._capacity // 4 * 3
        if len(selection.frame_infos) < max_count:
            return
        selection.prune(final=True)
        fits_onset = len(selection.frame_infos) + ONSET_FRAMES <= self._capacity
        if not self._is_phrase:
            yield from self._flush_block()
            selection.peak = max(selection.peak - BLOCK_DECAY, 0)
        elif not fits_onset and selection.is_strong(level, speech_logit):
            raise Refusal(Status.TOO_LONG)

    def get_quality(self) -> Quality:
        low_db, high_db = self._band_levels_db
        return self._selection.get_quality(self.frame_count, high_db - low_db)


def extract_speech_rows(samples: np.ndarray, features: FeatureExtractor) -> Floats:
    """The rows of speech in int16 samples at 16 kHz, for training. May raise Refusal."""
    audio = Audio("samples", SAMPLE_RATE, lambda: [np.ascontiguousarray(samples, np.int16).data])
    return np.concatenate(list(Capture().iterate_blocks(audio, features)))
