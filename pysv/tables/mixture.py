"""Constants of the Gaussian mixtures."""

import math

MAX_MIXTURE_WIDTH = 64
# A component's variance is its cluster's, plus a fraction of all the rows', plus a minimum.
VARIANCE_SMOOTHING_DIVISOR = 64
MIN_VARIANCE = 0.25  # In squared units of a row.

# Of the gmm-* methods' score, in bits. pysv/reference/methods/gmm.py explains them.
OUTLIER_BITS = 8
TYPICAL_BITS = 4
UNCERTAINTY_BITS = 96
FITTED_SIZE_BITS = 5  # The thresholds are fitted with 32 components.
COARSE_BITS = 2
MAX_SCORE_BITS = 4096  # Of a floor or a score offset, so that a score fits Q16.


def make_c_tables() -> dict[str, int]:
    return {
        "PYSV_MAX_MIXTURE_WIDTH": MAX_MIXTURE_WIDTH,
        "PYSV_VARIANCE_SMOOTHING_DIVISOR": VARIANCE_SMOOTHING_DIVISOR,
        "PYSV_MIN_VARIANCE_Q16": round(MIN_VARIANCE * 2**16),
        "PYSV_OUTLIER_BITS": OUTLIER_BITS,
        "PYSV_TYPICAL_BITS": TYPICAL_BITS,
        "PYSV_UNCERTAINTY_BITS": UNCERTAINTY_BITS,
        "PYSV_FITTED_SIZE_BITS": FITTED_SIZE_BITS,
        "PYSV_COARSE_BITS": COARSE_BITS,
        "PYSV_MAX_SCORE_BITS": MAX_SCORE_BITS,
        "PYSV_LOG2_E_Q16": round(2**16 / math.log(2)),
        "PYSV_LOG2_PI_LOG2_E_Q16": round(2**16 * math.log2(math.pi / math.log(2))),
    }
