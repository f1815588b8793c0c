"""Lloyd's iteration, which K-means and LBG share."""

import numpy as np

from pysv.reference.models.codebook import find_nearest
from pysv.reference.types import Floats, Indices
from pysv.tables.codebook import MAX_PASSES


def sum_clusters(values: Floats, labels: Indices, size: int) -> Floats:
    """The sum of the rows of `values` in each cluster."""
    return np.stack([np.bincount(labels, column, size) for column in values.T], axis=1)


def update_centroids(rows: Floats, labels: Indices, centroids: Floats) -> Floats:
    """The mean of each cluster; an empty one keeps its centroid."""
    counts = np.bincount(labels, minlength=len(centroids))[:, None]
    return np.where(
        counts, sum_clusters(rows, labels, len(centroids)) / np.maximum(counts, 1), centroids
    )


def _fill_empty_clusters(labels: Indices, distances: Floats, size: int) -> None:
    """Moves the row farthest from its centroid, in a cluster of two or more, to each empty one."""
    for empty in np.flatnonzero(np.bincount(labels, minlength=size) == 0):
        candidate_distances = np.where(np.bincount(labels)[labels] > 1, distances, 0)
        if candidate_distances.any():
            labels[candidate_distances.argmax()] = empty


def run_lloyd(rows: Floats, centroids: Floats, tolerance: float) -> tuple[Floats, Indices, int]:
    """Centroids, labels and passes, once D[m-1] - D[m] <= tolerance D[m] or no label changes."""
    previous_distortion, labels, passes = np.inf, np.full(len(rows), -1), 0
    while True:
        previous_labels, (labels, distances) = labels, find_nearest(rows, centroids)
        distortion, passes = distances.sum(), passes + 1
        has_converged = (
            previous_distortion - distortion <= tolerance * distortion
            or np.array_equal(labels, previous_labels)
        )
        _fill_empty_clusters(labels, distances, len(centroids))
        centroids, previous_distortion = update_centroids(rows, labels, centroids), distortion
        if has_converged or passes == MAX_PASSES:
            return centroids, labels, passes
