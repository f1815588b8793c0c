"""VQIT (Lehn-Schiøler, Hegde, Erdogmus and Principe, 2005), with kernels of equal width.

`variance` is that of the Gaussian between any two points: twice one Parzen kernel's.
"""

import math
from collections.abc import Sequence

import numpy as np

from pysv.reference.models.codebook import (
    Codebook,
    compute_squared_distances,
    init_random_centroids,
)
from pysv.reference.types import Floats
from pysv.tables.codebook import VQIT_FIRST_SHARPNESS, VQIT_LAST_SHARPNESS

SHARPNESS = range(VQIT_FIRST_SHARPNESS, VQIT_LAST_SHARPNESS + 1)


def _compute_kernel_sums(
    centroids: Floats, points: Floats, variance: float
) -> tuple[Floats, Floats]:
    """For each centroid w: the sum of G(w - x) (x - w), and of G(w - x), over the points x."""
    kernel = np.exp(compute_squared_distances(centroids, points) * (-0.5 / variance))
    kernel_sums = kernel.sum(axis=1, keepdims=True)
    return kernel @ points - kernel_sums * centroids, kernel_sums


def compute_divergence(rows: Floats, centroids: Floats, variance: float) -> float:
    """The Cauchy-Schwarz divergence, log V - 2 log C, less a term that only the rows set."""
    cross_potential, centroid_potential = (
        _compute_kernel_sums(centroids, points, variance)[1].sum() for points in (rows, centroids)
    )
    return math.log(centroid_potential) - 2 * math.log(cross_potential)


def compute_gradient(rows: Floats, centroids: Floats, variance: float) -> tuple[Floats, Floats]:
    """dV/V - 2 dC/C, and each centroid's eta.

    That eta is the one that solves `gradient = 0` for the centroid. It is made smaller where the
    other centroids weigh more than the rows do, so that no step diverges.
    """
    row_shifts, row_sums = _compute_kernel_sums(centroids, rows, variance)
    centroid_shifts, centroid_sums = _compute_kernel_sums(centroids, centroids, variance)
    cross_potential, centroid_potential = row_sums.sum(), centroid_sums.sum()
    eta = variance / 2 / np.maximum(row_sums / cross_potential, centroid_sums / centroid_potential)
    return (centroid_shifts / centroid_potential - row_shifts / cross_potential) * (
        2 / variance
    ), eta


def run_vqit_step(rows: Floats, centroids: Floats, variance: float) -> Floats:
    gradient, eta = compute_gradient(rows, centroids, variance)
    return centroids - eta * gradient


def compute_kernel_variance(total_variance: float, sharpness: float) -> float:
    """Of the kernel 2^(-sharpness * squared distance / total_variance)."""
    return total_variance / (2 * math.log(2) * sharpness)


def train_vqit(
    rows: Floats, size: int, seed: int = 0, schedule: Sequence[float] = SHARPNESS
) -> Codebook:
    """A pass for each sharpness. The kernel scales with the rows' total variance."""
    centroids = init_random_centroids(rows, size, seed)
    total_variance = float(((rows - rows.mean(axis=0)) ** 2).sum()) / len(rows)
    for sharpness in schedule:
        centroids = run_vqit_step(
            rows, centroids, compute_kernel_variance(total_variance or 1, sharpness)
        )
    return Codebook(centroids, len(schedule))
