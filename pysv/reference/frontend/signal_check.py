"""Detects a broken audio driver from the first speech frames of an utterance.

Such a signal can pass for speech, but its artifacts make every speaker alike.
"""

import numpy as np

from pysv.reference.types import Floats
from pysv.status import Status
from pysv.tables import signal_check as k


def has_corrupt_samples(frames: Floats) -> bool:
    """Whether samples are swapped, doubled or wrapped around."""
    slopes = np.diff(frames[:, : k.SAMPLE_COUNT + 3])
    magnitudes = np.abs(slopes[:, 1:-1])
    sums = magnitudes.reshape(-1, 4).sum(axis=0)
    # An integer that wraps around jumps against the slope on both sides of it.
    before, after = (-np.sign(slopes[:, 1:-1]) * side for side in (slopes[:, :-2], slopes[:, 2:]))
    ratios = np.where(magnitudes > 2**15, k.FULL_SCALE_JUMP_RATIO, k.JUMP_RATIO)
    min_jumps = np.maximum(ratios * (before + after), k.MIN_JUMP)
    wrap_count = np.count_nonzero((before > 0) & (after > 0) & (magnitudes > min_jumps))
    is_asymmetric = 8 * sums.max() > k.MAX_SLOPE_RATIO_Q3 * sums.min()
    return bool(is_asymmetric or k.FRAMES_PER_WRAP * (wrap_count - 1) > len(frames))


def compute_speed_scores(vad_states: Floats) -> Floats:
    """Over their margins for speech at twice, and at half, its natural speed."""
    weights, biases, _ = k.load_speed_classifiers()
    return np.asarray((vad_states @ weights.T + biases).sum(axis=0))


def check_signal(frames: Floats, vad_states: Floats) -> Status:
    """For at most MAX_FRAMES frames of speech, and NeuralVad.states after each."""
    if len(frames) >= k.MIN_FRAMES and has_corrupt_samples(frames):
        return Status.BROKEN_SIGNAL
    if len(frames) < k.MIN_SPEED_FRAMES:
        return Status.OK
    *_, margins = k.load_speed_classifiers()
    return Status.WRONG_CLOCK if (compute_speed_scores(vad_states) > margins).any() else Status.OK
