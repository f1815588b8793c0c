"""Dynamic time warping with the symmetric step."""

from typing import NamedTuple

import numpy as np
from numba import njit

from pysv.reference.types import Floats

WINDOW_STEPS = 32  # The running mean has a time constant of this many steps: 16 rows of each side.


class DtwCost(NamedTuple):
    mean: float  # g(I,J) / (I + J).
    max_window_mean: float  # The maximum of the running mean of d along the path.


def run_dtw(
    a: Floats, b: Floats, band: int = 0, euclidean: bool = False, window_prior: float = 0
) -> DtwCost:
    """g(i,j) = min(g(i-1,j-1) + 2d, g(i-1,j) + d, g(i,j-1) + d); a tie goes to the first.

    d is the squared distance, or the distance. With a `band`, the path deviates at most that many
    rows of b from the straight line. The running mean starts from `window_prior`.
    """
    a, b = np.ascontiguousarray(a, float), np.ascontiguousarray(b, float)
    if a.ndim != 2 or a.shape[1:] != b.shape[1:] or not len(a) or not len(b):
        raise ValueError(
            f"a is {a.shape} and b is {b.shape}; expected two non-empty matrices of one width"
        )
    total, max_window_mean = _accumulate_costs(a, b, band or len(b), euclidean, float(window_prior))
    return DtwCost(total / (len(a) + len(b)), max_window_mean)


@njit(cache=True, fastmath={"reassoc"})
def _accumulate_costs(
    a: Floats, b: Floats, band: int, euclidean: bool, window_prior: float
) -> tuple[float, float]:
    n, m = len(a), len(b)
    # Two rows of cells (g, running mean, its peak). Column 0 lies before b.
    above, row = np.zeros((m + 1, 3)), np.zeros((m + 1, 3))
    above[1:, 0], above[0, 1] = np.inf, window_prior
    for i in range(n):
        row[:, 0] = np.inf
        for j in range(max(i * m // n - band, 0), min(-(-(i + 1) * m // n) + band, m)):
            d = 0.0
            for k in range(a.shape[1]):
                d += (a[i, k] - b[j, k]) ** 2
            d = np.sqrt(d) if euclidean else d
            steps, g, mean, peak = 2, above[j, 0], above[j, 1], above[j, 2]
            if above[j + 1, 0] + d < g + steps * d:
                steps, g, mean, peak = 1, above[j + 1, 0], above[j + 1, 1], above[j + 1, 2]
            if row[j, 0] + d < g + steps * d:
                steps, g, mean, peak = 1, row[j, 0], row[j, 1], row[j, 2]
            mean += steps * (d - mean) / WINDOW_STEPS
            row[j + 1, 0], row[j + 1, 1], row[j + 1, 2] = g + steps * d, mean, max(peak, mean)
        above, row = row, above
    return above[m, 0], above[m, 2]
