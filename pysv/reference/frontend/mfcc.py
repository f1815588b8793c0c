"""Mel spectra to cepstra."""

from pysv.reference.types import Floats
from pysv.tables.spectrum import make_dct


def compute_mfcc(mel_db: Floats, count: int) -> Floats:
    """(n, count) coefficients from c0 up, in dB."""
    return mel_db @ make_dct(count).T
