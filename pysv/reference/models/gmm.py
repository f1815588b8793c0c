"""Mixtures of diagonal Gaussians: scoring, and making one from a codebook."""

import math
from typing import NamedTuple

import numpy as np

from pysv.reference.models.codebook import find_nearest
from pysv.reference.models.lloyd import sum_clusters
from pysv.reference.types import Floats
from pysv.tables.mixture import MIN_VARIANCE, VARIANCE_SMOOTHING_DIVISOR


class Mixture(NamedTuple):
    weights: Floats  # (components,)
    means: Floats  # (components, values)
    variances: Floats

    @classmethod
    def from_fixed(cls, data: bytes, width: int) -> Mixture:
        """Decodes the C core's components (csrc/models/gmm.h), without their padding."""
        layout = np.dtype([("bias", "<i4"), ("shift", "<u4"), ("terms", "<i2", (width, 2))])
        stored = np.frombuffer(data, layout)
        p, b = stored["terms"][:, stored["terms"][0, :, 0] > 0].astype(float).transpose(2, 0, 1)
        means = -128 * b / p
        precisions = p * math.log(2) / 2.0 ** (stored["shift"][:, None] + 5)
        peaks = stored["bias"] / 64 * math.log(2) + (precisions * means**2).sum(axis=1) / 2
        weights = np.exp(peaks - np.log(precisions / (2 * math.pi)).sum(axis=1) / 2)
        return cls(weights, means, 1 / precisions)

    def is_valid(self, feature_count: int) -> bool:
        """Whether it has components, and gives every row of that width a finite score."""
        finite = all(np.isfinite(part).all() for part in self)
        positive = (self.weights > 0).all() and (self.variances > 0).all()
        return bool(
            finite and positive and len(self.weights) and self.means.shape[1] == feature_count
        )


def compute_variance_floor(rows: Floats, min_variance: float = MIN_VARIANCE) -> Floats:
    """The floor that every trainer adds to each variance."""
    return ((rows - rows.mean(axis=0)) ** 2).mean(
        axis=0
    ) / VARIANCE_SMOOTHING_DIVISOR + min_variance


def compute_relative_densities(rows: Floats, mixture: Mixture) -> tuple[Floats, Floats]:
    """Each component's density at each row over the largest one; and the log of the largest."""
    weights, means, variances = mixture
    precisions = 1 / variances
    scaled = means * precisions
    bias = np.log(weights) - (np.log(2 * math.pi * variances) + means * scaled).sum(axis=1) / 2
    logs = (rows * rows) @ (-0.5 * precisions.T) + rows @ scaled.T + bias
    best = logs.max(axis=1)
    return np.exp(logs - best[:, None]), best


def compute_log_likelihoods(rows: Floats, mixture: Mixture) -> Floats:
    """The natural log of the density at each row."""
    densities, best = compute_relative_densities(rows, mixture)
    return best + np.log(densities.sum(axis=1))


def build_from_codebook(rows: Floats, centroids: Floats, floor: Floats | float) -> Mixture:
    """A component for each non-empty cluster: its fraction of the rows, mean and variance."""
    labels, size = find_nearest(rows, centroids)[0], len(centroids)
    counts = np.bincount(labels, minlength=size)
    used, divisors = counts > 0, np.maximum(counts, 1)[:, None]
    means = sum_clusters(rows, labels, size) / divisors
    variances = sum_clusters((rows - means[labels]) ** 2, labels, size) / divisors
    return Mixture(counts[used] / len(rows), means[used], variances[used] + floor)
