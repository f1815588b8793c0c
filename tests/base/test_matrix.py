"""The int8 layer on the host. test_same_bits.py runs the same layers on each target."""

import numpy as np
import pytest

from pysv.native._core import ffi, lib
from tests.base.layers import LAYERS, OUTPUT_COUNT, STRIDE

pytestmark = pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: str(layer.width))


def make_matrix(layer, width):
    buffers = ffi.from_buffer("int8_t[]", layer.weights), ffi.from_buffer("uint8_t[]", layer.scales)
    return ffi.new("pysv_matrix_t *", (*buffers, width, OUTPUT_COUNT, layer.shift))


def test_tile_is_exact_when_the_output_overlaps_the_input(layer):
    expected = layer.expected_tile
    assert ((expected > 0) & (expected < 127)).any()
    data, packed = layer.inputs.copy(), ffi.new("int16_t[]", lib.PYSV_TILE * layer.width)
    pointer = ffi.from_buffer("uint8_t[]", data)
    lib.pysv_run_layer_tile(make_matrix(layer, layer.width), pointer, STRIDE, pointer, packed)
    assert data[: expected.size].tolist() == expected.ravel().tolist()


def test_single_output_is_exact_at_any_width(layer):
    in_q4, width = ffi.from_buffer("int16_t[]", np.int16(layer.inputs)), layer.width - 3
    actual = lib.pysv_compute_layer_output(make_matrix(layer, width), 0, in_q4)
    assert actual == layer.compute_first_output(width)
