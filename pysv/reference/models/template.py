"""An utterance's spectra, in half dB, to its template."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysv.reference.types import Floats
from pysv.tables import template as k


def estimate_floor(spectra: Floats) -> Floats:
    """Each band's noise floor: the mean of the quieter half of its quieter half."""
    mean = spectra.max(axis=0)
    for _ in range(3):
        mean = spectra.mean(axis=0, where=spectra <= mean + 0.5)
        mean = np.trunc(mean + np.copysign(0.5, mean))
    return mean


def filter_rows(constants: k.Constants, spectra: Floats) -> Floats:
    """Project, remove most of the mean, filter each value over time, and keep every other row."""
    rows = spectra @ (constants.projection.T / 2**k.WEIGHT_BITS)
    rows = np.clip(rows, -128, 127) - k.MEAN_FRACTION_Q4 / 16 * rows.mean(axis=0)
    padded = rows[np.arange(2 - k.TAPS, len(rows) + 1).clip(0, len(rows) - 1)]
    windows = sliding_window_view(padded, k.TAPS, axis=0)[k.STRIDE - 1 :: k.STRIDE]
    return np.asarray(np.einsum("twk,wk->tw", windows, constants.filters))


def normalize_rows(rows: Floats) -> Floats:
    """To one length, so that their distances compare shapes. A row of zeros stays zeros."""
    return np.asarray(k.LENGTH * rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1))


def build_template(constants: k.Constants, spectra: Floats) -> Floats:
    return normalize_rows(filter_rows(constants, spectra))
