"""Frames to mel spectra."""

import numpy as np

from pysv.reference.frontend.frames import apply_window
from pysv.reference.types import Floats
from pysv.tables.spectrum import make_mel_bank


def compute_mel(frames: Floats) -> Floats:
    """(n, BANDS) band powers in dB over one squared sample unit: 0 (the floor) to at most 147."""
    spectrum = np.fft.rfft(apply_window(frames))
    power = spectrum.real**2 + spectrum.imag**2
    return 10 * np.log10(np.maximum(power @ make_mel_bank().T, 1.0))
