"""Spherical K-means, for the teacher's phonetic units and the encoder's cohort."""

from torch import Tensor
from torch.nn.functional import normalize

_ITERATION_COUNT = 20


def cluster_directions(vectors: Tensor, count: int) -> Tensor:
    """At most `count` centroids of length 1. It starts from the first `vectors`, which must be in
    random order."""
    centroids = normalize(vectors[:count])
    for _ in range(_ITERATION_COUNT):
        centroids = normalize(centroids.index_add(0, (vectors @ centroids.T).argmax(1), vectors))
    return centroids
