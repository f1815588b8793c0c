"""Seeded int8 layers with their exact outputs."""

import numpy as np

from pysv.native._core import lib

OUTPUT_COUNT = 12
STRIDE = 8  # Between the inputs of consecutive frames.


class Layer:
    def __init__(self, width, shift, is_extreme=False):
        rng = np.random.default_rng(width)
        self.width, self.shift = width, shift
        self.weights = rng.integers(-128, 128, (OUTPUT_COUNT, width), dtype=np.int8)
        self.inputs = rng.integers(0, 128, width + STRIDE * lib.PYSV_TILE, dtype=np.uint8)
        self.biases = rng.integers(-20_000, 20_000, OUTPUT_COUNT)
        self.gains = rng.integers(1, 128, OUTPUT_COUNT)
        if is_extreme:
            self.inputs[:], self.gains[:] = 127, 127
            self.weights[:2], self.biases[:2] = [[127], [-128]], [2**23 - 1, -(2**23)]
        self.scales = np.int32(self.biases << 8 | self.gains)
        frames = np.array([self.inputs[STRIDE * f :][:width] for f in range(lib.PYSV_TILE)], int)
        sums = frames @ self.weights.T + self.biases
        self.expected_tile = np.uint8(np.clip(sums * self.gains >> shift, 0, 127))

    def compute_first_output(self, width):
        """Output 0 before its shift, with the first `width` inputs read as Q4."""
        sum_q4 = self.weights[0, :width].astype(int) @ self.inputs[:width]
        return ((sum_q4 + 8 >> 4) + self.biases[0]) * self.gains[0]


LAYERS = [Layer(16, 14), Layer(288, 16), Layer(512, 24, is_extreme=True)]
