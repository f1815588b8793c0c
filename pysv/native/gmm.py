"""The C core's Gaussian mixtures. A mixture is its components' bytes (csrc/models/gmm.h)."""

import numpy as np
from numpy.typing import NDArray

from pysv.native._core import ffi, lib
from pysv.native.arrays import to_pointer
from pysv.native.codebook import Rows, TrainingJob, to_row_pointer
from pysv.tables.mixture import MAX_MIXTURE_WIDTH, MIN_VARIANCE


def _allocate_components(size: int, feature_count: int, width: int) -> NDArray[np.uint8]:
    if not 1 <= feature_count <= width <= MAX_MIXTURE_WIDTH:
        raise ValueError(
            f"feature_count is {feature_count} and width is {width}; expected "
            f"1 <= feature_count <= width <= {MAX_MIXTURE_WIDTH}"
        )
    return np.zeros((size, lib.pysv_gmm_get_component_size(width)), np.uint8)


def build_from_codebook(rows: Rows, centroids: Rows, feature_count: int) -> bytes:
    """The first `feature_count` values of a row are not padding."""
    job = TrainingJob(rows, len(centroids))
    job.centroids[:] = centroids
    out = _allocate_components(len(centroids), feature_count, rows.shape[1])
    size = lib.pysv_gmm_build_from_codebook(
        job.struct, feature_count, to_pointer(out, np.uint8, None, None)
    )
    return out[:size].tobytes()


def quantize_mixture(mixture: tuple[NDArray[np.float64], ...], width: int) -> bytes:
    """Rounds weights, means and variances, which are first clipped to the range of int8 rows."""
    weights, means, variances = mixture
    size, feature_count = means.shape
    out = _allocate_components(size, feature_count, width)
    weights_q30 = np.clip(np.round(weights * 2**30), 1, 2**30).astype(int)
    means_q16 = np.round(np.clip(means, -128, 127) * 2**16).astype(np.int32)
    variances_q16 = np.round(np.clip(variances, MIN_VARIANCE, 2**14) * 2**16).astype(np.int32)
    for k in range(size):
        moments = (
            to_pointer(each[k], np.int32, feature_count) for each in (means_q16, variances_q16)
        )
        lib.pysv_gmm_write_component(
            weights_q30[k],
            2**30,
            *moments,
            feature_count,
            width,
            to_pointer(out[k], np.uint8, None),
        )
    return out.tobytes()


def compute_log2_likelihoods(rows: Rows, mixture: bytes) -> NDArray[np.float64]:
    first, width = to_row_pointer(rows), rows.shape[1]
    aligned, gmm = np.frombuffer(mixture, np.uint8).copy(), ffi.new("pysv_gmm_t *")
    has_valid_width = width <= MAX_MIXTURE_WIDTH
    if not has_valid_width or not lib.pysv_gmm_open(
        gmm, to_pointer(aligned, np.uint8, None), len(aligned), width
    ):
        raise ValueError(f"not a mixture of rows of {width} values")
    return (
        np.array(
            [lib.pysv_gmm_compute_log2_density_q6(gmm, first + i * width) for i in range(len(rows))]
        )
        / 64
    )
