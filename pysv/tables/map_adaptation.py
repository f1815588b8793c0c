"""The background model of the free-speech methods: its sizes, and its record in a weights file."""

import numpy as np

from pysv import params

TAG = "BACK"
WIDTH = 20  # Of a row.
CODEWORD_COUNT = 64  # In the codebook.
COHORT_COUNT = 12
BLOCK_FRAMES = 128  # Of `speech-lite`.
DYNAMIC_RANGE = 120  # Half decibels under the loudest band at which the spectrum is floored.
RELEVANCE = 2  # A codeword moves half way to the mean of this many frames.
HALF_LIFE_BITS = 9  # A codeword's posterior halves with each 2^bits of squared distance.
PRUNING_BEAM = 8  # A codeword this many half-lives past the nearest is pruned.
MAX_OCCUPANCY = 128  # A codeword with this occupancy has its statistics halved.

# The twin of pysv_background_t, which describes the fields.
BACKGROUND = np.dtype(
    [
        ("projection_q7", "i1", (WIDTH, params.BANDS)),
        ("codewords", "i1", (CODEWORD_COUNT, WIDTH)),
        ("importance_q6", "i1", (CODEWORD_COUNT, WIDTH)),
        ("cohort_rows_q6", "i1", (COHORT_COUNT, WIDTH)),
        ("cohort_codewords_q6", "i1", (CODEWORD_COUNT, COHORT_COUNT)),
        ("cohort_thresholds_q10", "i1", COHORT_COUNT),
        ("cohort_weights_q10", "i1", COHORT_COUNT),
        ("distance_offsets_q5", "u1", CODEWORD_COUNT),
        ("center", "i1", WIDTH),
    ]
)


def make_c_tables() -> dict[str, int]:
    return {f"PYSV_MAP_{key}": value for key, value in globals().items() if type(value) is int}
