import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.native.codebook import to_row_pointer

uint32_values = st.builds(lambda x, bits: x >> bits, st.integers(0, 2**32 - 1), st.integers(0, 31))


@settings(max_examples=300)
@given(uint32_values)
@example(2**32 - 1)
def test_log2_is_within_its_stated_error(x):
    assert lib.pysv_log2_q16(x) / 2**16 == pytest.approx(math.log2(max(x, 1)), abs=2**-14)


def test_sqrt_increments_at_every_square():
    for root in range(2**16):
        assert lib.pysv_sqrt(root**2) == lib.pysv_sqrt((root + 1) ** 2 - 1) == root


@settings(max_examples=300)
@given(uint32_values)
def test_sqrt_rounds_down(x):
    assert lib.pysv_sqrt(x) == math.isqrt(x)


@pytest.mark.parametrize("width", range(4, 257, 4))
@settings(max_examples=5)
@given(count=st.integers(0, 19), seed=st.integers(0, 2**16))
def test_dots_and_squared_distances_are_exact(width, count, seed):
    rows = np.random.default_rng(seed).integers(-128, 128, (count + 2, width), dtype=np.int8)
    rows[-2:] = [[127], [-128]]
    wide_rows, first = rows.astype(int), to_pointer(rows, np.int8, None, width)
    for i in (0, len(rows) - 1):
        row = first + i * width
        for name, dtype, expected in (
            ("dot", np.int32, wide_rows @ wide_rows[i]),
            ("squared_distance", np.uint32, ((wide_rows - wide_rows[i]) ** 2).sum(axis=1)),
        ):
            out = np.full(len(rows) + 1, 7, dtype)
            getattr(lib, f"pysv_compute_{name}s")(
                row, first, len(rows), width, to_pointer(out, dtype, None)
            )
            assert out.tolist() == [*expected, 7]
            assert getattr(lib, f"pysv_compute_{name}")(row, first + width, width) == expected[1]


@pytest.mark.parametrize("width", [4, 20, 64])
@pytest.mark.parametrize("count", [1, 33, 255, 256, 800, 1000])  # The largest are not packed.
def test_packed_distances_are_exact(width, count):
    rows = np.random.default_rng(0).choice(np.int8([-128, -1, 50, 127]), (count, width))
    rows[-1], row = 127, np.full((1, width), -128, np.int8)
    distances = ((rows.astype(int) - row) ** 2).sum(axis=1)
    alignment = ffi.new(
        "pysv_dtw_alignment_t *", [to_row_pointer(row), to_row_pointer(rows), 1, count, width]
    )
    cost = lib.pysv_run_dtw(alignment, allocate_scratch(lib.pysv_get_dtw_scratch_size(alignment)))
    assert cost.total == distances.sum() + distances[0]
