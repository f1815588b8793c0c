"""The C core's codebook search and trainers, on arrays of int8 rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.tables.codebook import MAX_CENTROIDS, MAX_TRAINING_ROWS, TOLERANCE

Rows = NDArray[np.int8]


def to_row_pointer(rows: Rows, width: int | None = None) -> Any:
    """A pointer to one or more rows of a width that the core takes."""
    pointer = to_pointer(rows, np.int8, None, width)
    if not 1 <= len(rows) <= MAX_TRAINING_ROWS or rows.shape[1] not in range(4, 257, 4):
        raise ValueError(
            f"rows has the shape {rows.shape}; expected 1 to {MAX_TRAINING_ROWS} rows of "
            "4, 8, ... 256 values"
        )
    return pointer


def compute_distortion(rows: Rows, centroids: Rows) -> float:
    """The mean squared distance from a row to its nearest centroid."""
    width = rows.shape[-1]
    total = lib.pysv_compute_distortion(
        to_row_pointer(rows), len(rows), to_row_pointer(centroids, width), len(centroids), width
    )
    return total / len(rows)


class TrainingJob:
    """A pysv_training_job_t, and the memory that it points to."""

    def __init__(self, rows: Rows, size: int, seed: int = 0, tolerance: float = TOLERANCE) -> None:
        if not (1 <= size <= MAX_CENTROIDS and 0 <= tolerance < 1):
            raise ValueError(
                f"size is {size} and tolerance is {tolerance}; expected 1 to {MAX_CENTROIDS}, "
                "and 0 to below 1"
            )
        self._rows = to_row_pointer(rows)
        count, width = rows.shape
        self.centroids = np.zeros((min(size, count), width), np.int8)
        self._scratch = allocate_scratch(lib.pysv_get_training_scratch_size(count, width, size))
        fields = self._rows, count, width, to_row_pointer(self.centroids), size, seed
        self.struct = ffi.new(
            "pysv_training_job_t *", [*fields, int(tolerance * 2**16), self._scratch]
        )


def train_codebook(
    trainer: str, rows: Rows, size: int, seed: int = 0, tolerance: float = TOLERANCE
) -> tuple[Rows, int]:
    """The centroids and the passes of "kmeans", "lbg" or "vqit"."""
    job = TrainingJob(rows, size, seed, tolerance)
    getattr(lib, f"pysv_train_{trainer}")(job.struct)
    return job.centroids, job.struct.passes
