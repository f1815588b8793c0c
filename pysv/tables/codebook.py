"""Constants that the reservoir and the codebook trainers share with their C twins."""

from typing import Any

GOLDEN_Q32 = 0x9E3779B9  # 1 / the golden ratio.
RESERVOIR_PRIORITY_COUNT = 240  # A 32-bit key has a grade below this.

MAX_CENTROIDS = 256  # A row's label is a byte.
MAX_TRAINING_ROWS = 2**23  # A cluster's sum of int8 fits 32 bits.
MAX_PASSES = 300  # Of Lloyd's iteration, at one size.
TOLERANCE_Q16 = 128  # Stop once a pass gains 0.2% or less.
TOLERANCE = TOLERANCE_Q16 / 2**16
POWER_STEPS = 3  # Toward a cluster's principal axis.

# VQIT's kernel halves each time a squared distance grows by 1/sharpness of the rows' total
# variance. The sharpness rises by one with each pass.
VQIT_FIRST_SHARPNESS = 4
VQIT_LAST_SHARPNESS = 15


def make_c_tables() -> dict[str, Any]:
    return {f"PYSV_{name}": value for name, value in globals().items() if type(value) is int}
