import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

from pysv.native import gmm as native
from pysv.reference.models import em
from pysv.reference.models.codebook import init_random_centroids
from pysv.reference.models.gmm import (
    Mixture,
    build_from_codebook,
    compute_log_likelihoods,
    compute_variance_floor,
)
from tests.models.blobs import blob_strategy, make_blobs, seed_strategy

narrow = blob_strategy.map(lambda rows: rows[:, :64].copy())
sizes = st.integers(1, 40)


@given(narrow, sizes, seed_strategy, st.integers(0, 3))
def test_a_codebook_gives_the_reference_mixture(rows, size, seed, padding):
    width = rows.shape[1]
    rows[:, width - padding :] = 0
    centroids, exact = (
        init_random_centroids(rows, size, seed),
        rows[:, : width - padding].astype(float),
    )
    data = native.build_from_codebook(rows, centroids, width - padding)
    actual = Mixture.from_fixed(data, width)
    expected = build_from_codebook(
        exact, centroids[:, : width - padding] * 1.0, compute_variance_floor(exact)
    )

    # A component's p add up to 2^14 or more, and each is rounded, or raised to 1. So is each b.
    precisions = 1 / expected.variances
    step = precisions.sum(axis=1, keepdims=True) / (2**14 - 64)
    assert np.all(np.abs(1 / actual.variances - precisions) <= step + precisions / 100)
    assert np.all(np.abs(actual.means - expected.means) <= 64 * step * actual.variances + 2**-8)
    assert np.allclose(np.log2(actual.weights), np.log2(expected.weights), rtol=0, atol=2 / 64)


@given(narrow, sizes, seed_strategy, st.sampled_from([0.0, 30.0, 300.0]))
def test_scores_match_the_reference_near_and_far(rows, size, seed, spread):
    width = rows.shape[1]
    data = native.build_from_codebook(rows, init_random_centroids(rows, size, seed), width)
    probe = np.concatenate([rows, make_blobs(seed, 20, width, spread)])
    expected = compute_log_likelihoods(probe * 1.0, Mixture.from_fixed(data, width)) / math.log(2)
    # A truncated and a rounded Q6, and 1.5 steps of Q12 twice for each term of the sum.
    bound = 1.5 / 64 + size * 3 / 4096 / math.log(2)
    assert np.abs(native.compute_log2_likelihoods(probe, data) - expected).max() <= bound


def test_256_equal_components_do_not_overflow_the_sum():
    many = Mixture(np.full(256, 1 / 256), np.zeros((256, 4)), np.ones((256, 4)))
    actual = native.compute_log2_likelihoods(
        np.zeros((1, 4), np.int8), native.quantize_mixture(many, 4)
    )
    assert actual[0] == pytest.approx(-2 * math.log2(2 * math.pi), abs=2 / 64)


@pytest.mark.parametrize(
    ("index", "value"), [(1, 2**14), (1, -(2**15)), (2, 25), (4, -1), (4, 2**15 - 1), (5, 2**14)]
)
def test_components_that_could_overflow_are_refused(index, value):
    rows = make_blobs(0, 50, 4)
    words = np.frombuffer(native.build_from_codebook(rows, rows[:2], 4), np.int16).copy()
    words[index] = value
    with pytest.raises(ValueError, match="not a mixture"):
        native.compute_log2_likelihoods(rows, words.tobytes())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("size", "stops_early"), [(2, True), (16, False)])
def test_em_agrees_with_scikit_learn(size, stops_early):
    rows = make_blobs(3, 1000, 8, clusters=2).astype(float)
    first = em.init_mixture(rows, size, 0.25, seed=1)
    ours, passes = em.train_em(rows, first, 0.25)
    theirs = GaussianMixture(
        size,
        covariance_type="diag",
        reg_covar=0.25,
        max_iter=em.MAX_PASSES,
        weights_init=first.weights,
        means_init=first.means,
        precisions_init=1 / first.variances,
    ).fit(rows)
    assert (passes, passes < em.MAX_PASSES) == (theirs.n_iter_, stops_early)
    for mine, other in zip(
        ours, (theirs.weights_, theirs.means_, theirs.covariances_), strict=True
    ):
        assert np.allclose(mine, other)
    assert np.allclose(compute_log_likelihoods(rows, ours), theirs.score_samples(rows))
