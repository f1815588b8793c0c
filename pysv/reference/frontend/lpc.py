"""Windowed frames to linear predictors and their cepstra."""

import numpy as np

from pysv.reference.types import Floats
from pysv.tables.paper_features import LPC_FLOOR_BITS, LPC_ORDER


def compute_autocorrelation(windowed: Floats) -> Floats:
    """(n, LPC_ORDER + 1) lags, normalized by lag 0, which includes a small noise floor."""
    length = windowed.shape[1]
    lags = [np.vecdot(windowed[:, k:], windowed[:, : length - k]) for k in range(LPC_ORDER + 1)]
    energy = lags[0] * (1 + 2.0**-LPC_FLOOR_BITS)
    r = np.stack(lags, axis=1) / np.where(energy > 0, energy, 1)[:, None]
    r[:, 0] = 1
    return r


def solve_levinson(r: Floats) -> Floats:
    """(n, LPC_ORDER): a[1] to a[p] of the filter 1 + sum a[k] z^-k, by Levinson-Durbin."""
    a = np.zeros_like(r)
    a[:, 0] = 1
    error = r[:, 0].copy()
    for m in range(1, r.shape[1]):
        reflection = -np.vecdot(a[:, :m], r[:, m:0:-1]) / error
        a[:, : m + 1] += reflection[:, None] * a[:, m::-1]
        error *= 1 - reflection**2
    return a[:, 1:]


def compute_lpcc(a: Floats) -> Floats:
    """c[1] to c[p]: c[m] = -a[m] - sum over k < m of (1 - k/m) c[m-k] a[k]."""
    c = np.zeros_like(a)
    for m in range(1, a.shape[1] + 1):
        k = np.arange(1, m)
        c[:, m - 1] = -a[:, m - 1] - (c[:, m - k - 1] * a[:, k - 1]) @ (1 - k / m)
    return c
