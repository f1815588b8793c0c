"""The window, the mel filter bank and the DCT, from their formulas."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pysv.params import BANDS, FRAME, MEL_HIGH_HZ, MEL_LOW_HZ, SAMPLE_RATE

_MEL_SCALE, _MEL_CORNER_HZ = 1127, 700


def convert_to_mel(hz: ArrayLike) -> NDArray[np.float64]:
    return _MEL_SCALE * np.log1p(np.asarray(hz, float) / _MEL_CORNER_HZ)


def compute_band_centers_hz() -> NDArray[np.float64]:
    edges = np.linspace(convert_to_mel(MEL_LOW_HZ), convert_to_mel(MEL_HIGH_HZ), BANDS + 2)
    return _MEL_CORNER_HZ * np.expm1(edges[1:-1] / _MEL_SCALE)


@cache
def make_window() -> NDArray[np.float64]:
    return np.hamming(FRAME)


def compute_mel_positions() -> NDArray[np.float64]:
    """Each FFT bin's position on the mel scale, in bands: band b rises from b and ends at b + 2."""
    low, high = convert_to_mel(MEL_LOW_HZ), convert_to_mel(MEL_HIGH_HZ)
    return (
        (convert_to_mel(np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE)) - low) / (high - low) * (BANDS + 1)
    )


@cache
def make_mel_bank() -> NDArray[np.float64]:
    """(BANDS, bins): triangles of height 1, evenly spaced and linear on the mel scale."""
    return np.maximum(0.0, 1 - np.abs(compute_mel_positions() - np.arange(1, BANDS + 1)[:, None]))


@cache
def make_dct(count: int, bands: int = BANDS) -> NDArray[np.float64]:
    """(count, bands): the first rows of the orthonormal DCT-II."""
    basis = np.cos(np.pi * np.outer(np.arange(count), np.arange(bands) + 0.5) / bands)
    return basis / np.linalg.norm(basis, axis=1, keepdims=True)
