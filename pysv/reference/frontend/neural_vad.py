"""The neural VAD: each frame's speech logit, from a network of about 1,000 weights."""

import numpy as np
from numba import njit

from pysv.params import BANDS
from pysv.reference.types import Floats
from pysv.tables.neural_vad import (
    DYNAMIC_RANGE,
    FINE_BANDS,
    GROUP_BANDS,
    LEAK_BITS,
    UNITS,
    WEIGHT_BITS,
    load_layers,
)


def compute_vad_features(mel_db: Floats) -> Floats:
    """(..., n + 1, BANDS) to (..., n, INPUTS): the last n frames, in terms free of their level.

    In half decibels: the spectrum's shape; its roughness, which shows harmonics; how much the
    shape changed; and how much the level did.
    """
    top = 2 * mel_db.max(axis=-1, keepdims=True)
    shapes = np.maximum(2 * mel_db - top + DYNAMIC_RANGE, 0)
    shape = shapes[..., 1:, :]

    def sum_groups(values: Floats, size: int) -> Floats:
        return values @ np.eye(values.shape[-1] // size, dtype=values.dtype).repeat(size, axis=0)

    parts = (
        shape[..., 1:FINE_BANDS],
        sum_groups(shape[..., FINE_BANDS:], 4) / 4,
        sum_groups(np.abs(np.diff(shape, prepend=shape[..., :1])), GROUP_BANDS) / 2,
        sum_groups(np.abs(np.diff(shapes, axis=-2)), GROUP_BANDS) / 2,
        2 * np.diff(top, axis=-2) + DYNAMIC_RANGE / 2,
    )
    return np.clip(np.concatenate(parts, axis=-1) - DYNAMIC_RANGE / 2, -128, 127)


@njit(cache=True)
def _compute_running_means(values: Floats, mean: Floats, leak: float) -> Floats:
    means = np.empty_like(values)
    for t in range(len(values)):
        mean += leak * (values[t] - mean)
        means[t] = mean
    return means


class NeuralVad:
    """The state for one utterance."""

    def __init__(self) -> None:
        self._last = np.zeros((1, BANDS))
        self._means = [np.zeros(units) for units in UNITS]
        # For each frame of the last push: the running means, then half decibels under the peak.
        self.states = np.empty((0, sum(UNITS) + BANDS))

    def push(self, mel_db: Floats) -> Floats:
        """The next frames that passed the energy VAD, to the log odds of speech in Q3 units."""
        frames = np.concatenate([self._last, mel_db])
        self._last = frames[-1:]
        *hidden, (last_weights, last_bias) = load_layers()
        x, means = compute_vad_features(frames), []
        for (weights, biases), mean, bits in zip(hidden, self._means, LEAK_BITS, strict=True):
            x = np.clip((x @ weights.T + biases) / 2**WEIGHT_BITS, 0, 127)
            means.append(_compute_running_means(x, mean, 0.5**bits))
            x = np.hstack([x, means[-1]])
        shapes = np.minimum(2 * (mel_db.max(axis=1, keepdims=True) - mel_db), DYNAMIC_RANGE)
        self.states = np.hstack([*map(np.floor, means), shapes])
        return np.clip((x @ last_weights[0] + last_bias) / 2 ** (WEIGHT_BITS + 1), -128, 127)
