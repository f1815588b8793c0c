"""Weights that differ from the built-in ones in one part."""

import numpy as np

from pysv.formats.weights import get_calibration_tag
from pysv.session import Calibration


def shift_thresholds(setup, offset=0.125):
    """Another back end for the same extractor."""
    tag = get_calibration_tag(setup.method.id)
    thresholds = Calibration.unpack(setup.weights[tag]).thresholds
    shifted = Calibration(tuple(threshold + offset for threshold in thresholds))
    return setup.weights.replace_records({tag: shifted.pack()})


def permute_phonetic_projection(setup):
    """Another extractor of a phrase method, which gives other bytes and the same distances."""
    projection = np.frombuffer(setup.weights["SKET"], np.int8).reshape(8, -1)
    return setup.weights.replace_records({"SKET": projection[::-1].tobytes()})
