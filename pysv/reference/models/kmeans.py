"""K-means: random rows, then Lloyd's iteration."""

from pysv.reference.models.codebook import Codebook, init_random_centroids
from pysv.reference.models.lloyd import run_lloyd
from pysv.reference.types import Floats
from pysv.tables.codebook import TOLERANCE


def train_kmeans(rows: Floats, size: int, seed: int = 0, tolerance: float = TOLERANCE) -> Codebook:
    """A tolerance of 0 iterates until no row changes cluster."""
    centroids, _, passes = run_lloyd(rows, init_random_centroids(rows, size, seed), tolerance)
    return Codebook(centroids, passes)
