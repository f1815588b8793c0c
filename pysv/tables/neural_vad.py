"""The architecture and the trained weights of the neural VAD."""

import json
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pysv.tables.front_end import NEURAL_VAD_PATH

WEIGHTS_PATH = NEURAL_VAD_PATH

# The minimum mean speech logit of an utterance's loudest frames.
VERIFY_Q3 = 5
ENROLL_Q3 = 10

DYNAMIC_RANGE = 96  # Half decibels under the loudest band at which the spectrum is floored.
FINE_BANDS = 24  # Resolve the harmonics. The bands above are averaged in fours.
GROUP_BANDS = 10  # Bands over which roughness and spectral flux are summed.
INPUTS = 36
UNITS = (16, 12)  # Each hidden layer outputs its activations and their running means.
LEAK_BITS = (2, 3)  # The time constants of those means are 2^bits frames.
WEIGHT_BITS = 6  # Weights are Q6, activations Q4, and biases Q10.

Layer = tuple[NDArray[np.int8], NDArray[np.int16]]


@cache
def load_layers() -> list[Layer]:
    """Weights (outputs, inputs) and biases of the two hidden layers and the output."""
    stored = json.loads(WEIGHTS_PATH.read_text())
    return [(np.array(w, np.int8), np.array(b, np.int16)) for w, b in stored]


def make_c_tables() -> dict[str, object]:
    weights, biases = zip(*load_layers(), strict=True)
    return {
        "PYSV_NEURAL_VAD_VERIFY_Q3": VERIFY_Q3,
        "PYSV_NEURAL_VAD_ENROLL_Q3": ENROLL_Q3,
        "PYSV_NEURAL_VAD_DYNAMIC_RANGE": DYNAMIC_RANGE,
        "PYSV_NEURAL_VAD_FINE_BANDS": FINE_BANDS,
        "PYSV_NEURAL_VAD_GROUP_BANDS": GROUP_BANDS,
        "PYSV_NEURAL_VAD_INPUTS": INPUTS,
        "PYSV_NEURAL_VAD_FIRST_UNITS": UNITS[0],
        "PYSV_NEURAL_VAD_MEAN_COUNT": sum(UNITS),
        "PYSV_NEURAL_VAD_WEIGHT_BITS": WEIGHT_BITS,
        "vad_units": np.array(UNITS, np.uint8),
        "vad_leak_bits": np.array(LEAK_BITS, np.uint8),
        "vad_weights_q6": np.concatenate([w.ravel() for w in weights]),
        "vad_biases_q10": np.concatenate(biases),
    }
