"""Trained networks to the int8 records of a weights file."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from pysv.params import BANDS
from pysv.tables.encoder import CENTERING_SHIFT, INPUT_ZERO, LENGTH, Network
from pysv.tables.layers import MAX_ACTIVATION, Matrix
from pysv.tables.spotter import OUTPUT_ZERO, STRIDE, WIDTH, FrameLayer, SpotterNetwork
from pysv.training.networks import models
from pysv.training.networks.models import EncoderModel, SpotterModel
from pysv.training.networks.whitening import Floats, Whitening

_MAX_WEIGHT = 127
_MAX_GAIN = 127
_MAX_BIAS = 2**23 - 1
_RANGE_QUANTILE = 0.9995
_HEADROOM = 1.25  # Of a channel's range, over that quantile of its values.


class _Activations(NamedTuple):
    """A float activation is (integer - zero) * step."""

    values: Tensor  # (crop, time, channel), on the calibration crops.
    steps: Floats  # For each channel.
    zero: int = 0


@torch.no_grad()
def quantize_spotter(model: SpotterModel, mel_db: Tensor) -> SpotterNetwork:
    """The calibration crops `mel_db` set each channel's range."""
    layers, hidden = _quantize_layers(model.layers, model.normalize_input(mel_db), 0)
    steps = np.full(WIDTH, _compute_row_step(model.head(hidden.values)[..., 1:]))
    steps[0] = 1 / models.SPEECH_LOGIT_SCALE
    head = _quantize_head(model.head, hidden, steps)
    return SpotterNetwork((*layers, head), 2 * models.SPOTTER_FLOOR_DB, models.SPOTTER_DELAY_STEPS)


@torch.no_grad()
def quantize_encoder(
    model: EncoderModel, mel_db: Tensor, whitening: Whitening, cohort: Floats, nearest_count: int
) -> tuple[Network, FrameLayer | None]:
    """`cohort` is in the space of whitened embeddings of length 1."""
    layers, hidden = _quantize_layers(model.layers, model.normalize_input(mel_db), INPUT_ZERO)
    pooled_gain, pooled_bias = _fold_norm(model.pooled_norm)
    output_gain, output_bias = _fold_norm(model.embedding_norm)
    weights = whitening.matrix.T @ (output_gain[:, None] * _to_floats(model.projection.weight))
    bias = weights @ pooled_bias + (output_bias - whitening.center) @ whitening.matrix
    steps = np.tile(hidden.steps, 2)
    typical = _to_floats(cast(Tensor, model.pooled_norm.running_mean)) / steps
    # Only the embedding's direction and relative length are used, so it needs no shift.
    projection = replace(_quantize_matrix(weights * pooled_gain * steps, bias, typical), shift=0)

    zeros = np.zeros(BANDS)  # The identity removes the whole mean spectrum.
    centering = _quantize_matrix(np.eye(BANDS), zeros, zeros, CENTERING_SHIFT)
    cohort_rows = np.round(cohort * LENGTH).clip(-_MAX_WEIGHT, _MAX_WEIGHT).astype(np.int8)
    floor = 2 * models.ENCODER_FLOOR_DB
    network = Network(STRIDE, floor, centering, layers, projection, cohort_rows, nearest_count)
    if model.frame_head is None:
        return network, None
    steps = np.full(WIDTH, _compute_row_step(model.frame_head(hidden.values)))
    return network, FrameLayer(_quantize_head(model.frame_head, hidden, steps))


def _quantize_layers(
    stack: models.LayerStack, inputs: Tensor, input_zero: int
) -> tuple[tuple[Matrix, ...], _Activations]:
    """The inputs are in steps of half a decibel."""
    x = _Activations(inputs, np.full(BANDS, models.INPUT_SCALE / 2), input_zero)
    matrices = []
    for layer in cast(list[models.ConvolutionLayer], list(stack)):
        gain, bias = _fold_norm(layer.norm)
        outputs = layer(x.values)
        ranges = np.quantile(_to_floats(outputs.flatten(0, 1)), _RANGE_QUANTILE, axis=0)
        steps = _HEADROOM * np.maximum(ranges, ranges.mean() / 4) / MAX_ACTIVATION
        weights = gain[:, None] * _to_floats(layer.linear.weight)
        matrices.append(_quantize_affine(weights, bias, x, steps, 0))
        x = _Activations(outputs, steps)
    return tuple(matrices), x


def _compute_row_step(rows: Tensor) -> float:
    """One step for every value of a row, because rows are compared by their cosine."""
    return float(np.quantile(np.abs(_to_floats(rows)), _RANGE_QUANTILE)) / (OUTPUT_ZERO - 1)


def _quantize_head(head: nn.Linear, x: _Activations, steps: Floats) -> Matrix:
    return _quantize_affine(_to_floats(head.weight), _to_floats(head.bias), x, steps, OUTPUT_ZERO)


def _quantize_affine(
    weights: Floats, bias: Floats, x: _Activations, output_steps: Floats, output_zero: int
) -> Matrix:
    """From the integers of `x` to integers of `output_steps`, rounded to the nearest."""
    span = weights.shape[1] // len(x.steps)
    weights = weights * np.tile(x.steps, span) / output_steps[:, None]
    bias = bias / output_steps - x.zero * weights.sum(axis=1) + output_zero + 0.5
    typical = np.tile(_to_floats(x.values.mean((0, 1))) / x.steps + x.zero, span)
    return replace(_quantize_matrix(weights, bias, typical), span=span)


def _quantize_matrix(
    weights: Floats, bias: Floats, typical: Floats, shift: int | None = None
) -> Matrix:
    """Maps x to about weights @ x + bias, with no error from the rounded weights at `typical`.
    Unless it is given, the shift is the largest at which every gain fits."""
    steps = np.maximum(np.abs(weights).max(axis=1) / _MAX_WEIGHT, 2 * np.abs(bias) / _MAX_BIAS)
    if shift is None:
        shift = int(np.clip(np.floor(np.log2(_MAX_GAIN / steps.max())), 0, 31))
    gain = np.clip(np.ceil(steps * 2**shift), 1, _MAX_GAIN)
    steps = gain / 2**shift
    rounded = np.clip(np.round(weights / steps[:, None]), -_MAX_WEIGHT, _MAX_WEIGHT)
    offset = np.round((weights @ typical + bias) / steps - rounded @ typical)
    offset = np.clip(offset, -_MAX_BIAS, _MAX_BIAS)
    return Matrix(rounded.astype(np.int8), offset.astype(np.int32), gain.astype(np.int32), shift)


def _to_floats(tensor: Tensor) -> Floats:
    return np.asarray(tensor.detach().cpu().numpy(), float)


def _fold_norm(norm: nn.BatchNorm1d) -> tuple[Floats, Floats]:
    """The gain and the bias that a batch normalization applies in evaluation mode."""
    zeros = cast(Tensor, norm.running_mean).new_zeros(1, norm.num_features)
    bias = _to_floats(norm(zeros)[0])
    return _to_floats(norm(zeros + 1)[0]) - bias, bias
