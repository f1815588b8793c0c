"""How one speaker's delivery changes between sessions: pitch, tempo and formants."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import fft

from pysv.simulation.signals import Samples, change_speed, change_tempo

_FRAME = 512
_HOP = _FRAME // 2
_WINDOW = np.sin(np.pi * (np.arange(_FRAME) + 0.5) / _FRAME).astype(np.float32)
_BINS = np.arange(_HOP + 1)
_ENVELOPE_ORDER = 30  # Cepstral coefficients: under one pitch period up to 500 Hz.
_MAX_LOG_GAIN = 2.0  # 17 dB.


def _compute_cosine_basis(bins: np.ndarray) -> Samples:
    """Maps cepstral coefficients to the log magnitude at `bins`."""
    angles = np.pi * np.outer(np.arange(_ENVELOPE_ORDER), np.minimum(bins, _HOP)) / _HOP
    return np.asarray(2 * np.cos(angles), np.float32)


def scale_formants(samples: Samples, ratio: float) -> Samples:
    """Multiply the frequencies of the spectral envelope by `ratio`, at the same pitch."""
    padded = np.pad(samples, (_HOP, _FRAME))
    spectra = fft.rfft(sliding_window_view(padded, _FRAME)[::_HOP] * _WINDOW)
    cepstra = fft.irfft(np.log(np.abs(spectra) + 1))[:, :_ENVELOPE_ORDER]
    log_gain = cepstra @ (_compute_cosine_basis(_BINS / ratio) - _compute_cosine_basis(_BINS))
    frames = fft.irfft(spectra * np.exp(log_gain.clip(-_MAX_LOG_GAIN, _MAX_LOG_GAIN))) * _WINDOW
    return np.asarray((frames[:-1, _HOP:] + frames[1:, :_HOP]).ravel()[: len(samples)])


def vary_delivery(rng: Generator, samples: Samples) -> Samples:
    """Change pitch and tempo by about 7% and the formants by about 1.5% (standard deviations)."""
    pitch_ratio = np.exp(np.clip(rng.normal(0, 0.07), -0.18, 0.18))
    formant_ratio = np.exp(rng.normal(0, 0.015))
    varied = scale_formants(change_speed(samples, pitch_ratio), formant_ratio / pitch_ratio)
    # Resampling ties the tempo to the pitch. A third of the deliveries get a tempo of their own.
    return change_tempo(varied, np.exp(rng.normal(0, 0.1))) if rng.random() < 1 / 3 else varied
