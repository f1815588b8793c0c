"""Finds the words of a list that is spoken with pauses."""

from collections.abc import Buffer
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

type Span = tuple[int, int]  # The first frame or sample, and the one after the last.

_FRAMES_PER_SECOND = 100  # The durations below are in frames.
_BAND_HZ = (150, 3600)
_NOISE_PERCENTILE = 15
_NOISE_FACTOR = 4  # Times that percentile of a band's power, which is then subtracted.
# Of the threshold under the typical word. Noise or reverberation may fill the pauses at the first.
_THRESHOLDS_DB = (24, 20, 16, 12, 9)
_SILENCE_DB = 40  # In a quiet room, the pauses are this deep and the dips within a word are not.
_MIN_PAUSE = 8
_MAX_CLOSURE = 28  # The silence of a stop consonant, which a long one stretches.
_MIN_WORD = 8
_MAX_WORD_RATIO = 1.7  # Of a word with a closure, to the median duration of a word.
_MAX_FRAGMENT_RATIO = 0.45
_MAX_PEAK_DROP_DB = 15  # Of a word, under the median word's peak.
_MAX_MARGIN = 50


def find_words(samples: Buffer, rate: int, expected_count: int) -> list[Span]:
    """The sample range of each word in int16 audio, with a part of the pauses around it.

    If no threshold gives `expected_count` words, it returns the division that most thresholds give.
    """
    hop = rate // _FRAMES_PER_SECOND
    signal = np.frombuffer(samples, np.int16).astype(np.float32)
    if len(signal) < _MAX_MARGIN * hop or not signal.std():
        return []
    levels_db = _compute_levels_db(signal, rate, hop)
    words = _select_words(levels_db, expected_count)
    # Each word keeps most of the pause before it, from which the energy VAD learns the noise floor.
    cuts = [0, *((3 * end + 2 * start) // 5 for (_, end), (start, _) in pairwise(words))]
    return [
        (hop * max(first, start - _MAX_MARGIN), hop * min(last, end + _MAX_MARGIN))
        for (start, end), first, last in zip(words, cuts, [*cuts[1:], len(levels_db)], strict=False)
    ]


def _select_words(levels_db: NDArray[np.float64], expected_count: int) -> list[Span]:
    speech_db = np.percentile(levels_db, 92)
    words = _segment_levels(levels_db, speech_db - _SILENCE_DB)
    durations = [end - start for start, end in words]
    if len(words) == expected_count and max(durations) <= _MAX_WORD_RATIO * np.median(durations):
        return words
    candidates = [_segment_levels(levels_db, speech_db - each) for each in _THRESHOLDS_DB]
    counts = [len(each) for each in candidates]
    count = max(
        counts, key=lambda each: (counts.count(each) + 1.5 * (each == expected_count), each)
    )
    return candidates[counts.index(count)]


def _compute_levels_db(signal: NDArray[np.float32], rate: int, hop: int) -> NDArray[np.float64]:
    """Each frame's power above the stationary noise."""
    frames = sliding_window_view(np.pad(signal - signal.mean(), hop), 3 * hop)[::hop]
    power = np.abs(np.fft.rfft(frames * np.hanning(3 * hop).astype(np.float32))) ** 2
    edges = np.linspace(*_BAND_HZ, 25) * 3 * hop // rate
    bands = np.add.reduceat(power, edges.astype(int), axis=1)[:, :-1]
    bands = sliding_window_view(np.pad(bands, ((1, 1), (0, 0)), "edge"), 3, axis=0).mean(axis=2)
    noise = np.percentile(bands, _NOISE_PERCENTILE, axis=0)
    return np.asarray(10 * np.log10(np.maximum(bands - _NOISE_FACTOR * noise, 0).sum(axis=1) + 1))


def _segment_levels(levels_db: NDArray[np.float64], threshold_db: float) -> list[Span]:
    """The runs above the threshold, joined across closures, without clicks and faint noises."""
    edges = np.flatnonzero(np.diff(levels_db > threshold_db, prepend=False, append=False))
    runs: list[Span] = []
    for start, end in edges.reshape(-1, 2).tolist():
        if runs and start - runs[-1][1] < _MIN_PAUSE:
            start = runs.pop()[0]
        runs.append((start, end))
    if not runs:
        return []
    peaks_db = sorted((levels_db[start:end].max() for start, end in runs), reverse=True)
    min_peak_db = np.median(peaks_db[:10]) - _MAX_PEAK_DROP_DB
    runs = [run for run in runs if levels_db[slice(*run)].max() >= min_peak_db]
    return [(start, end) for start, end in _join_closures(runs) if end - start >= _MIN_WORD]


def _join_closures(runs: list[Span]) -> list[Span]:
    """Joins two runs across a short silence, if they make a word of plausible length."""
    durations = sorted((end - start for start, end in runs), reverse=True)
    typical = float(np.median(durations[:10]))
    typical_pause = float(np.median([b[0] - a[1] for a, b in pairwise(runs)] or [0]))
    while True:
        closures = [
            (b[0] - a[1], index)
            for index, (a, b) in enumerate(pairwise(runs))
            if b[0] - a[1] <= min(_MAX_CLOSURE, 0.8 * typical_pause)
            and (
                b[1] - a[0] <= _MAX_WORD_RATIO * typical
                or min(a[1] - a[0], b[1] - b[0]) <= _MAX_FRAGMENT_RATIO * typical
            )
        ]
        if not closures:
            return runs
        _, index = min(closures)
        runs = [*runs[:index], (runs[index][0], runs[index + 1][1]), *runs[index + 2 :]]
