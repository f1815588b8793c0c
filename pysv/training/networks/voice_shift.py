"""Small changes of pitch and formants, as between two days, applied to mel spectra in decibels."""

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from pysv.params import BANDS
from pysv.tables.spectrum import compute_band_centers_hz, convert_to_mel

_HZ = compute_band_centers_hz()
_ENVELOPE_HZ = 150  # Smoothing with this standard deviation removes the harmonics.
_HARMONICS_HZ = 1200  # Higher bands are too wide to resolve them.
_LANCZOS_RADIUS = 4
_LOG_RATIOS = np.linspace(-0.15, 0.15, 61)


class VoiceShifter:
    def __init__(self, pitch_deviation: float, formant_deviation: float) -> None:
        """Each is the standard deviation of the natural logarithm of a frequency ratio."""
        self._deviations = pitch_deviation, formant_deviation
        smoothing = np.exp(-0.5 * ((_HZ[:, None] - _HZ) / _ENVELOPE_HZ) ** 2) * np.gradient(_HZ)
        smoothing /= smoothing.sum(axis=1, keepdims=True)
        changes = np.array([_make_interpolation(each) for each in _LOG_RATIOS]) - np.eye(BANDS)
        resolved = 1 / (1 + (_HZ[:, None] / _HARMONICS_HZ) ** 4)
        self._pitch, self._formants = (
            torch.tensor(each.mT, dtype=torch.float32)
            for each in (resolved * (changes - changes @ smoothing), changes @ smoothing)
        )

    def shift_voices(self, rng: Generator, mel_db: Tensor) -> Tensor:
        """(crop, frame, band), with other ratios for each crop."""
        if not any(self._deviations):
            return mel_db
        log_ratios = rng.normal(0, self._deviations, (len(mel_db), 2))
        pitch, formants = np.abs(log_ratios.T[..., None] - _LOG_RATIOS).argmin(axis=2)
        return mel_db.baddbmm(mel_db, self._pitch[pitch] + self._formants[formants])


def _make_interpolation(log_ratio: float) -> NDArray[np.float64]:
    """(output band, input band): multiplies every frequency by exp(`log_ratio`)."""
    bands = np.arange(BANDS)
    source_mels = convert_to_mel(_HZ / np.exp(log_ratio))
    offsets = np.interp(source_mels, convert_to_mel(_HZ), bands)[:, None] - bands
    weights = np.sinc(offsets) * np.sinc(offsets / _LANCZOS_RADIUS)
    weights *= np.abs(offsets) < _LANCZOS_RADIUS
    return weights / weights.sum(axis=1, keepdims=True)
