"""Searching a codebook, and what its trainers share."""

from typing import NamedTuple

import numpy as np

from pysv.reference.types import Floats, Indices
from pysv.tables.codebook import GOLDEN_Q32


class Codebook(NamedTuple):
    """A trainer's result. With fewer rows than the requested size, each row is a centroid."""

    centroids: Floats
    passes: int  # Over the rows.


def compute_squared_distances(rows: Floats, centroids: Floats) -> Floats:
    """An array of shape (rows, centroids)."""
    distances = rows @ (-2 * centroids.T)
    distances += (centroids * centroids).sum(axis=1)
    distances += (rows * rows).sum(axis=1)[:, None]
    return distances


def find_nearest(rows: Floats, centroids: Floats) -> tuple[Indices, Floats]:
    """Each row's nearest centroid, the lowest on a tie, and its squared distance."""
    labels = compute_squared_distances(rows, centroids).argmin(axis=1)
    return labels, ((rows - centroids[labels]) ** 2).sum(axis=1)


def compute_distortion(rows: Floats, centroids: Floats) -> float:
    """The mean squared distance from a row to its nearest centroid."""
    return float(find_nearest(rows, centroids)[1].mean())


def _compute_hash(x: int) -> int:
    """MurmurHash3's finalizer."""
    x = (x ^ x >> 16) * 0x85EBCA6B % 2**32
    x = (x ^ x >> 13) * 0xC2B2AE35 % 2**32
    return x ^ x >> 16


def init_random_centroids(rows: Floats, size: int, seed: int) -> Floats:
    """One random row from each of `size` equal segments: the same ones on every machine."""
    size = min(size, len(rows))
    edges: Indices = np.arange(size + 1) * len(rows) // size
    random_values = [_compute_hash((seed + k * GOLDEN_Q32) % 2**32) for k in range(1, size + 1)]
    return rows[edges[:-1] + (np.diff(edges) * np.array(random_values) >> 32)]
