import librosa
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pysv.native import distances as native
from pysv.params import BLOCK_FRAMES
from pysv.reference.models.distances import (
    compute_centroid_spacing,
    compute_dtw_distance,
    compute_vq_distance,
    compute_vq_dtw_distance,
    reorder_centroids,
)
from pysv.tables.paper_features import WIDTH

REFERENCES = {
    "vq": compute_vq_distance,
    "dtw": compute_dtw_distance,
    "vq-dtw": compute_vq_dtw_distance,
}


@st.composite
def draw_sequences(draw):
    limit = draw(st.sampled_from([1, 4, 128]))
    shape = draw(st.integers(1, BLOCK_FRAMES)), WIDTH
    return np.random.default_rng(draw(st.integers(0, 999))).integers(-limit, limit, shape, np.int8)


@pytest.mark.parametrize("method", REFERENCES)
@given(draw_sequences(), draw_sequences())
@example(*(np.full((BLOCK_FRAMES, WIDTH), value, np.int8) for value in (-128, 127)))
def test_core_is_within_rounding_of_the_reference(method, reference, probe):
    exact = REFERENCES[method](reference.astype(float), probe.astype(float))
    # Each root is rounded to Q4, and their mean to Q8.
    assert abs(native.compute_distance(method, reference, probe) - exact) <= 2**-4 + 2**-8


@given(draw_sequences())
@example(np.ones((1, WIDTH), np.int8))
def test_spacing_is_within_rounding_of_the_reference(codebook):
    assert (
        abs(
            native.compute_centroid_spacing(codebook)
            - compute_centroid_spacing(codebook.astype(float))
        )
        <= 2**-4 + 2**-8
    )


def test_dtw_agrees_with_librosa():
    a, b = (np.random.default_rng(count).normal(size=(count, WIDTH)) for count in (23, 40))
    steps = np.array([[1, 1], [0, 1], [1, 0]])
    costs = librosa.sequence.dtw(
        a.T, b.T, step_sizes_sigma=steps, weights_mul=np.array([2, 1, 1]), backtrack=False
    )
    first = np.linalg.norm(a[0] - b[0])  # The paper counts the first cell twice.
    assert compute_dtw_distance(a, b) == pytest.approx((costs[-1, -1] + first) / (23 + 40))


def test_reordering_gives_each_reference_centroid_its_nearest():
    reference = np.array([[0.0], [10], [11], [30]])
    assert reorder_centroids(reference, np.array([[29.0], [9]])).ravel().tolist() == [9, 9, 9, 29]
    longer = np.array([[50.0], [31], [12], [9.5], [1], [-7]])
    assert reorder_centroids(reference, longer).ravel().tolist() == [1, 9.5, 12, 31]
