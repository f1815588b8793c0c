"""The rows of features that every published method uses."""

import numpy as np

from pysv.reference.frontend.frames import apply_window
from pysv.reference.frontend.lpc import compute_autocorrelation, compute_lpcc, solve_levinson
from pysv.reference.frontend.mfcc import compute_mfcc
from pysv.reference.methods.base import Method
from pysv.reference.types import Floats
from pysv.tables.paper_features import COEFFICIENTS, SCALE, WIDTH


def compute_paper_features(kind: str, frames: Floats, mel_db: Floats) -> Floats:
    """(n, WIDTH) in the units and the range of the core's int8 rows, but not rounded."""
    if kind == "mfcc":
        values = compute_mfcc(mel_db, 1 + COEFFICIENTS[kind])[:, 1:]  # c0 is only the level.
    else:
        predictor = solve_levinson(compute_autocorrelation(apply_window(frames)))
        values = compute_lpcc(predictor) if kind == "lpcc" else predictor
    scaled = np.clip(values * SCALE[kind], -128, 127)
    return np.pad(scaled, [(0, 0), (0, WIDTH - COEFFICIENTS[kind])])


class PaperMethod[Probe](Method[Probe]):
    def extract_features(self, frames: Floats, mel_db: Floats) -> Floats:
        return compute_paper_features(self.setup.options.features, frames, mel_db)
