"""The limits and the learned constants of the check for a broken signal."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# From the recipe's configuration `signal-check`.
WEIGHTS_PATH = Path(__file__).parents[1] / "data" / "signal_check.json"

MAX_FRAMES = 192  # The first 3 s of speech are checked.
MIN_FRAMES = 6  # In fewer, as of a weak word in noise, the slopes differ by chance.
SAMPLE_COUNT = 64  # Of each frame, for the slopes and the jumps.
# The largest over the smallest mean slope, by sample index modulo 4. It is 1 for a sound signal,
# up to 3 with swapped pairs, and unbounded with doubled samples, at 8 or 16 kHz.
MAX_SLOPE_RATIO_Q3 = 11
MIN_JUMP = 1024  # In sample units.
JUMP_RATIO = 10  # A wrap-around is this many times the sum of the slopes beside it.
FULL_SCALE_JUMP_RATIO = 4  # The same for a jump of over half the 16-bit range.
# A fricative has a few such jumps. More than one, plus one in this many frames, are a fault.
FRAMES_PER_WRAP = 10
MIN_SPEED_FRAMES = 32  # One short, high-pitched word can resemble speech at twice its speed.


@cache
def load_speed_classifiers() -> tuple[NDArray[np.int8], NDArray[np.int32], NDArray[np.int32]]:
    """For twice and for half the natural speed: weights on the neural VAD's state, a bias for each
    frame, and the margin that the sum over the frames must exceed."""
    weights, biases, margins = json.loads(WEIGHTS_PATH.read_bytes())
    return np.array(weights, np.int8), np.array(biases, np.int32), np.array(margins, np.int32)


def make_c_tables() -> dict[str, object]:
    weights, biases, margins = load_speed_classifiers()
    constants = {
        f"PYSV_SIGNAL_{key}": value for key, value in globals().items() if type(value) is int
    }
    return {**constants, "speed_weights": weights, "speed_biases": biases, "speed_margins": margins}
