"""The layer runtime: a stack of temporal convolutions."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysv.reference.types import Floats
from pysv.tables.layers import MAX_ACTIVATION, Matrix


def apply_affine(matrix: Matrix, inputs: Floats) -> Floats:
    return np.asarray((inputs @ matrix.weights.T + matrix.bias) * matrix.gain / 2**matrix.shift)


def run_layer(layer: Matrix, rows: Floats, stride: int = 1) -> Floats:
    """An output row for every `stride`-th window of `layer.span` rows, with no padding."""
    windows = sliding_window_view(rows.ravel(), layer.weights.shape[1])[:: stride * rows.shape[1]]
    # A bias includes the half that makes the C core's shift round to the nearest.
    return np.clip(apply_affine(layer, windows.copy()) - 0.5, 0, MAX_ACTIVATION)


class CausalLayers:
    """Runs a stack on a stream. Each layer's history starts as zeros."""

    def __init__(self, layers: Sequence[Matrix], stride: int) -> None:
        self._layers = layers
        self._strides = [stride] + [1] * (len(layers) - 1)
        self._histories = [
            np.zeros((layer.span - step, layer.weights.shape[1] // layer.span))
            for layer, step in zip(layers, self._strides, strict=True)
        ]

    def push(self, rows: Floats) -> Floats:
        """`rows` is a whole, positive number of steps."""
        for index, (layer, stride) in enumerate(zip(self._layers, self._strides, strict=True)):
            padded = np.concatenate([self._histories[index], rows])
            self._histories[index] = padded[len(rows) :]
            rows = run_layer(layer, padded, stride)
        return rows
