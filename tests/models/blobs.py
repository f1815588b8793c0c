"""Rows for the codebook and mixture tests."""

import numpy as np
from hypothesis import strategies as st


def make_blobs(seed, count, width, spread=30.0, clusters=6):
    """Overlapping blobs of int8 rows. A spread of 0 is silence; 300 is nearly all full scale."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(clusters, width))
    rows = centers[rng.integers(clusters, size=count)] + 0.6 * rng.normal(size=(count, width))
    return np.clip(np.round(rows * spread), -128, 127).astype(np.int8)


seed_strategy = st.integers(0, 2**32 - 1)
blob_strategy = st.builds(
    make_blobs,
    seed_strategy,
    st.integers(1, 300),
    st.sampled_from([4, 12, 16, 20, 256]),
    st.sampled_from([0.0, 0.4, 3.0, 30.0, 300.0]),
)
