"""Framing, DC removal, pre-emphasis and windowing."""

import numpy as np

from pysv.params import FRAME, HOP, PRE_EMPHASIS
from pysv.reference.types import Floats
from pysv.tables.spectrum import make_window


def split_frames(samples: Floats) -> Floats:
    """(n, FRAME): every complete frame. Samples are in int16 units."""
    if len(samples) < FRAME:
        return np.empty((0, FRAME))
    return np.lib.stride_tricks.sliding_window_view(samples, FRAME)[::HOP]


def apply_window(frames: Floats) -> Floats:
    """Remove each frame's DC, apply v[k] = x[k] - 0.95 x[k-1] with x[-1] = x[0], then Hamming."""
    x = frames - frames.mean(axis=1, keepdims=True)
    previous = np.concatenate([x[:, :1], x[:, :-1]], axis=1)
    return (x - PRE_EMPHASIS * previous) * make_window()
