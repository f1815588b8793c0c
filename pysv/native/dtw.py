"""The core's dynamic time warping."""

import numpy as np
from numpy.typing import NDArray

from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch, to_pointer


def run_dtw(
    a: NDArray[np.int8],
    b: NDArray[np.int8],
    band: int = 0,
    euclidean: bool = False,
    window_prior: int = 0,
) -> tuple[int, int]:
    """The total and the maximum window mean, as csrc/models/dtw.h defines them."""
    width, max_row_count = a.shape[-1], 65536 if euclidean else 1024
    if width not in range(4, 65, 4) or not len(a) or not len(b) or len(a) + len(b) > max_row_count:
        raise ValueError(
            f"a is {a.shape} and b is {b.shape}; expected 1 to {max_row_count} rows in all, "
            "of 4, 8, ... 64 values"
        )
    rows = to_pointer(a, np.int8, None, width), to_pointer(b, np.int8, None, width)
    alignment = ffi.new(
        "pysv_dtw_alignment_t *", (*rows, len(a), len(b), width, band, euclidean, window_prior)
    )
    cost = lib.pysv_run_dtw(alignment, allocate_scratch(lib.pysv_get_dtw_scratch_size(alignment)))
    return cost.total, cost.max_window_mean
