"""Finds a segment of one recording in two utterances, such as a prompt that the device played.

A row of `a` matches a row of `b` if it is clearly nearer to that than to its own next row. Two
copies of a recording are at most half a frame apart, so their rows match along a diagonal. A
speaker who repeats the words does not keep their timing that exactly.
"""

import numpy as np

from pysv.reference.types import Floats
from pysv.tables.shared_segment import DYNAMIC_RANGE, MATCH_RATIO_Q2


def normalize_spectra(spectra: Floats) -> Floats:
    """Removes the level, and floors the bands in which noise would differ."""
    shapes = np.maximum(spectra - spectra.max(axis=1, keepdims=True), -DYNAMIC_RANGE)
    return np.asarray(shapes - shapes.mean(axis=1, keepdims=True))


def measure_shared_segment(a: Floats, b: Floats) -> int:
    """The maximum of matches minus mismatches in a diagonal segment from an even row of `a`."""
    runs, max_run = np.zeros(len(b) + 1, int), 0  # runs[j] ends at row j - 1 of `b`.
    for index in range(len(a) - 1):
        max_distance = MATCH_RATIO_Q2 / 4 * ((a[index + 1] - a[index]) ** 2).sum()
        is_match = ((b - a[index]) ** 2).sum(axis=1) < max_distance
        if index % 2:
            is_match &= runs[:-1] > 0
        runs[1:] = np.maximum(runs[:-1] + np.where(is_match, 1, -1), 0)
        max_run = max(max_run, int(runs.max()))
    return max_run
