"""The spotter network, and the frame-level speaker features. Both give rows of one length."""

import numpy as np

from pysv.reference.models.layers import CausalLayers, run_layer
from pysv.reference.types import Floats
from pysv.tables import spotter as table
from pysv.tables.spotter import FrameLayer, SpotterNetwork


def normalize_rows(rows: Floats) -> Floats:
    """To ROW_LENGTH. A row of zeros stays zeros."""
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(table.ROW_LENGTH * rows / np.maximum(lengths, 1e-9))


class Spotter:
    """Column 0 of a row is the log odds of speech in Q3, and the rest is a phonetic vector."""

    def __init__(self, network: SpotterNetwork) -> None:
        self._floor = network.floor
        self._layers = CausalLayers(network.layers, table.STRIDE)
        self._level = -128.0

    def push(self, mel_rows: Floats) -> Floats:
        """Whole steps of mel rows to a row each, which lag by the network's delay."""
        outputs = self.compute_outputs(mel_rows)
        return np.hstack([outputs[:, :1], normalize_rows(outputs[:, 1:])])

    def compute_outputs(self, mel_rows: Floats) -> Floats:
        """As `push`, before the normalization."""
        steps = mel_rows.reshape(len(mel_rows) // table.STRIDE, -1)
        decay = np.arange(1, len(steps) + 1)
        levels = np.maximum.accumulate(np.maximum(steps.max(axis=1) + decay, self._level)) - decay
        self._level = levels[-1]
        inputs = np.maximum(steps - levels[:, None] + self._floor, 0).reshape(mel_rows.shape)
        return self._layers.push(inputs) - table.OUTPUT_ZERO


def compute_spotter_rows(network: SpotterNetwork, mel_rows: Floats) -> Floats:
    """A row for each step of a whole utterance, with no lag: its last frame is repeated."""
    frame_count = (len(mel_rows) // table.STRIDE + network.delay) * table.STRIDE
    padded = mel_rows[np.minimum(np.arange(frame_count), len(mel_rows) - 1)]
    return Spotter(network).push(padded)[network.delay :]


def compute_frame_features(frame_layer: FrameLayer, encoder_outputs: Floats) -> Floats:
    return normalize_rows(run_layer(frame_layer.layer, encoder_outputs) - table.OUTPUT_ZERO)
