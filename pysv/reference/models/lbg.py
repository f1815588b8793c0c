"""LBG: from one centroid, split every cluster across its principal axis, refine, and repeat."""

import numpy as np

from pysv.reference.models.codebook import Codebook
from pysv.reference.models.lloyd import run_lloyd
from pysv.reference.types import Floats, Indices
from pysv.tables.codebook import POWER_STEPS, TOLERANCE


def find_principal_axis(offsets: Floats) -> Floats:
    """The direction of greatest distortion: the power method, from the farthest row."""
    axis = offsets[(offsets * offsets).sum(axis=1).argmax()]
    for _ in range(POWER_STEPS):
        axis = (offsets @ axis) @ offsets
        axis = axis / (np.abs(axis).max() or 1)
    return axis


def _split_cluster(rows: Floats, labels: Indices, centroids: Floats, cluster: int) -> Floats:
    """The rows beyond the centroid on the principal axis become a new, last cluster."""
    new_cluster = len(centroids)
    centroids = np.concatenate([centroids, centroids[cluster, None]])
    members = np.flatnonzero(labels == cluster)
    if len(members):
        offsets = rows[members] - centroids[cluster]
        labels[members[offsets @ find_principal_axis(offsets) > 0]] = new_cluster
    for half in (cluster, new_cluster):
        if len(half_members := members[labels[members] == half]):
            centroids[half] = rows[half_members].mean(axis=0)
    return centroids


def train_lbg(rows: Floats, size: int, tolerance: float = TOLERANCE) -> Codebook:
    """Where a whole doubling would exceed `size`, the largest clusters are split."""
    size = min(size, len(rows))
    centroids, labels, total = rows.mean(axis=0, keepdims=True), np.zeros(len(rows), np.intp), 0
    while (previous_size := len(centroids)) < size:
        for k in range(min(previous_size, size - previous_size)):
            cluster = k if 2 * previous_size <= size else int(np.bincount(labels).argmax())
            centroids = _split_cluster(rows, labels, centroids, cluster)
        centroids, labels, passes = run_lloyd(rows, centroids, tolerance)
        total += passes
    return Codebook(centroids, total)
