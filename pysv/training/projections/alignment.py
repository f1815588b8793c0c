"""Aligns the frames of two utterances of the same text."""

import numpy as np
from scipy.spatial.distance import cdist

from pysv.reference.types import Floats, Indices

_CONTEXT_FRAMES = 2  # On each side: distances are summed along the diagonal.
_POSITION_PENALTY = 12  # Per squared difference in relative position (0 to 1).


def align_frames(query: Floats, reference: Floats) -> Indices:
    """For each row of `query`, the index of the nearest row of `reference` (cosine distance) at a
    similar relative position."""
    padded = np.pad(cdist(query, reference, "cosine"), _CONTEXT_FRAMES, "edge")
    distances = sum(
        padded[shift : shift + len(query), shift : shift + len(reference)]
        for shift in range(2 * _CONTEXT_FRAMES + 1)
    )
    offsets = np.subtract.outer(np.linspace(0, 1, len(query)), np.linspace(0, 1, len(reference)))
    return np.argmin(distances + _POSITION_PENALTY * offsets**2, axis=1)
