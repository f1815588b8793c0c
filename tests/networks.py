"""Networks with random weights, in shapes unlike the shipped ones."""

import numpy as np
import scipy.fft

from pysv.params import BANDS
from pysv.tables.encoder import CENTERING_SHIFT, INPUT_ZERO, Network
from pysv.tables.layers import Matrix
from pysv.tables.matcher import MatchFeatures, Trigger
from pysv.tables.spotter import WIDTH, SpotterNetwork


def make_random_matrix(rng, outputs, width, input_mean, span=1, output_mean=30):
    """Outputs of about `output_mean` +- 30, for inputs of about `input_mean` +- 25."""
    weights = rng.integers(-127, 128, (outputs, width))
    gain = rng.integers(64, 128, outputs)
    shift = round(np.log2(6000 * np.sqrt(width)))
    bias = output_mean * 2**shift // gain - input_mean * weights.sum(axis=1)
    return Matrix(
        weights.astype(np.int8), bias.astype(np.int32), gain.astype(np.int32), shift, span
    )


def _make_random_layers(rng, shape, last_mean=30):
    layers, inputs = [], BANDS
    for index, (span, outputs) in enumerate(shape):
        input_mean = 30 if layers else INPUT_ZERO
        output_mean = last_mean if index == len(shape) - 1 else 30
        layers.append(
            make_random_matrix(rng, outputs, span * inputs, input_mean, span, output_mean)
        )
        inputs = outputs
    return tuple(layers)


def make_random_network(shape, stride, seed=0, dimensions=64):
    """An encoder. `shape` has the span and the outputs of each layer."""
    rng = np.random.default_rng(seed)
    zeros = np.zeros(BANDS, np.int32)
    centering = Matrix(64 * np.eye(BANDS, dtype=np.int8), zeros, zeros + 127, CENTERING_SHIFT)
    layers = _make_random_layers(rng, shape)
    weights = rng.integers(-127, 128, (dimensions, 2 * shape[-1][1]), np.int8)
    projection = Matrix(weights, np.zeros(dimensions, np.int32), np.ones(dimensions, np.int32))
    cohort = rng.integers(-50, 51, (20, dimensions), np.int8)
    return Network(stride, 110, centering, layers, projection, cohort, 5)


def make_random_spotter(shape, delay=2, seed=0):
    return SpotterNetwork(_make_random_layers(np.random.default_rng(seed), shape, 64), 120, delay)


def make_cepstral_spotter():
    """A spotter that needs no training: liftered cepstra and their deltas, and the level as the log
    odds of speech. It finds a phrase in its owner's voice."""
    basis = scipy.fft.dct(np.eye(BANDS), norm="ortho", axis=0) * np.arange(BANDS)[:, None] ** 0.7
    weights = np.zeros((WIDTH, 6, BANDS))
    weights[0, 2:4] = 0.5 / BANDS
    weights[1:17, 2:4] = 0.05 * basis[1:17, None]
    weights[17:29, 4:6] = 0.025 * basis[1:13, None]
    weights[17:29, 0:2] = -weights[17:29, 4:6]
    weights = weights.reshape(WIDTH, -1)
    shift, scales = 15, 127 / np.abs(weights).max(axis=1).clip(0.01)
    gain = np.round(2**shift / scales).clip(1, 127).astype(np.int32)
    bias = np.round(np.append(22, np.full(WIDTH - 1, 64.5)) * 2**shift / gain).astype(np.int32)
    quantized = np.round(weights * scales[:, None]).astype(np.int8)
    return SpotterNetwork((Matrix(quantized, bias, gain, shift, 6),), 120, 1)


def make_box_trigger(max_mean_cost, max_window_cost):
    """Limits the mean cost, and the costs of the worst, the first and the last rows."""
    constraints = np.zeros((4, 1 + len(MatchFeatures._fields)))
    constraints[:, 0] = max_mean_cost, *[max_window_cost] * 3
    constraints[:, 1:5] = -np.eye(4)
    return Trigger(max_mean_cost, constraints)
