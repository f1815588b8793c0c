"""EM, the float baseline. It has no fixed-point twin."""

import numpy as np

from pysv.reference.models.codebook import init_random_centroids
from pysv.reference.models.gmm import Mixture, compute_relative_densities
from pysv.reference.types import Floats

TOLERANCE = 1e-3  # Of the mean log-likelihood: scikit-learn's default.
MAX_PASSES = 16
_MIN_COUNT = 10 * np.finfo(float).eps  # So that a component without rows stays defined.


def init_mixture(rows: Floats, size: int, floor: Floats | float, seed: int = 0) -> Mixture:
    """The rows that K-means starts from, with equal weights and the variance of all the rows."""
    means = init_random_centroids(rows, size, seed)
    variances = ((rows - rows.mean(axis=0)) ** 2).mean(axis=0) + floor
    return Mixture(np.full(len(means), 1 / len(means)), means, np.tile(variances, (len(means), 1)))


def train_em(
    rows: Floats,
    mixture: Mixture,
    floor: Floats | float,
    tolerance: float = TOLERANCE,
    max_passes: int = MAX_PASSES,
) -> tuple[Mixture, int]:
    """The mixture that EM reaches from this one, and the passes that it took."""
    previous, passes, squares = -np.inf, 0, rows * rows
    while passes < max_passes:
        densities, best = compute_relative_densities(rows, mixture)
        totals = densities.sum(axis=1)
        posteriors = densities * (1 / totals)[:, None]
        counts = posteriors.sum(axis=0) + _MIN_COUNT
        scale = (1 / counts)[:, None]
        means = posteriors.T @ rows * scale
        variances = np.maximum(posteriors.T @ squares * scale - means * means, 0) + floor
        mixture, passes = Mixture(counts / counts.sum(), means, variances), passes + 1
        log_likelihood = (best + np.log(totals)).mean()
        if abs(log_likelihood - previous) < tolerance:
            break
        previous = log_likelihood
    return mixture, passes
