"""Pop and Lupu's three distances from a reference to a probe: means of Euclidean distances."""

import numpy as np

from pysv.reference.models.codebook import find_nearest
from pysv.reference.models.dtw import run_dtw
from pysv.reference.types import Floats


def compute_vq_distance(reference: Floats, probe: Floats) -> float:
    """From each of the probe's frames to its nearest centroid."""
    return float(np.sqrt(find_nearest(probe, reference)[1]).mean())


def compute_centroid_spacing(codebook: Floats) -> float:
    """The mean distance from a centroid to the nearest other; 0 if there is only one."""
    distances = np.sort(np.linalg.norm(codebook[:, None] - codebook, axis=2))
    return float(distances[:, :2].max(axis=1).mean())


def compute_dtw_distance(reference: Floats, probe: Floats) -> float:
    return run_dtw(reference, probe, euclidean=True).mean


def reorder_centroids(reference: Floats, probe: Floats) -> Floats:
    """Position i gets the probe centroid nearest to reference centroid i, so some may repeat."""
    return probe[find_nearest(reference, probe)[0]]


def compute_vq_dtw_distance(reference: Floats, probe: Floats) -> float:
    return compute_dtw_distance(reference, reorder_centroids(reference, probe))
