"""Interpolates clipped peaks, whose distortion would raise the spectral minima."""

from itertools import pairwise

import numpy as np

from pysv.reference.types import Floats
from pysv.tables.declip import MAX_RUN_LENGTH, MIN_CLIP_LEVEL


def _interpolate_runs(x: Floats, min_value: float, max_value: float) -> None:
    edges = np.flatnonzero(np.diff(x)) + 1
    for first, end in pairwise(edges.tolist()):
        clip_level, n = x[first], end - first + 1
        if (
            clip_level in (min_value, max_value)
            and first >= 2
            and end + 2 <= len(x)
            and n <= MAX_RUN_LENGTH + 1
        ):
            t, left, right = np.arange(1, n) / n, x[first - 1], x[end]
            slopes = (1 - t) * (left - x[first - 2]) - t * (x[end + 1] - right)
            spline = left + (right - left) * t * t * (3 - 2 * t) + n * t * (1 - t) * slopes
            limit = (
                clip_level + abs(clip_level)
                if clip_level == max_value
                else clip_level - abs(clip_level)
            )
            x[first:end] = spline.clip(*sorted([clip_level, limit]))


def declip_frames(frames: Floats) -> Floats:
    """A frame is clipped if some samples 2k and 2k + 1 both equal its minimum or maximum.
    Each run at those values then becomes the cubic Hermite spline between its neighbors."""
    min_value, max_value, even = frames.min(axis=1), frames.max(axis=1), frames[:, ::2]
    is_extreme = (even == min_value[:, None]) | (even == max_value[:, None])
    is_clipped = is_extreme & (even == frames[:, 1::2]) & (np.abs(even) >= MIN_CLIP_LEVEL)
    declipped = frames.copy()
    for i in np.flatnonzero(is_clipped.any(axis=1)):
        _interpolate_runs(declipped[i], min_value[i], max_value[i])
    return declipped
