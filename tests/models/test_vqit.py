import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysv.native import codebook as native
from pysv.native._core import lib
from pysv.reference.models.codebook import compute_squared_distances, init_random_centroids
from pysv.reference.models.vqit import (
    SHARPNESS,
    compute_divergence,
    compute_gradient,
    compute_kernel_variance,
    run_vqit_step,
    train_vqit,
)
from tests.models.blobs import blob_strategy, make_blobs, seed_strategy


def compute_total_variance(rows):
    return int(rows.var(axis=0).sum()) + 1


@given(seed_strategy, st.sampled_from(SHARPNESS))
def test_gradient_matches_finite_differences(seed, sharpness):
    rows = make_blobs(seed, 60, 4).astype(float)
    centroids, variance = (
        init_random_centroids(rows, 5, seed),
        compute_kernel_variance(compute_total_variance(rows), sharpness),
    )
    nudges = 1e-4 * np.eye(centroids.size).reshape(-1, *centroids.shape)
    rises = [
        compute_divergence(rows, centroids + nudge, variance)
        - compute_divergence(rows, centroids - nudge, variance)
        for nudge in nudges
    ]
    slope = compute_gradient(rows, centroids, variance)[0]
    assert np.allclose(slope.ravel(), np.array(rises) / 2e-4, rtol=1e-5, atol=1e-9)


@given(seed_strategy, st.sampled_from(SHARPNESS))
def test_the_divergence_falls_at_every_step(seed, sharpness):
    rows = make_blobs(seed, 400, 12).astype(float)
    centroids, variance = (
        init_random_centroids(rows, 16, seed),
        compute_kernel_variance(compute_total_variance(rows), sharpness),
    )
    trail = [compute_divergence(rows, centroids, variance)]
    for _ in range(8):
        centroids = run_vqit_step(rows, centroids, variance)
        trail.append(compute_divergence(rows, centroids, variance))
    assert np.all(np.diff(trail) < 0)


@given(blob_strategy, st.integers(1, 40), seed_strategy, st.sampled_from(SHARPNESS))
def test_one_step_matches_the_reference(rows, size, seed, sharpness):
    job, exact = native.TrainingJob(rows, size, seed), rows.astype(float)
    lib.pysv_init_random_centroids(job.struct)
    before = job.centroids.astype(float)
    lib.pysv_run_vqit_step(job.struct, sharpness, compute_total_variance(rows))
    variance = compute_kernel_variance(compute_total_variance(rows), sharpness)
    expected = np.clip(run_vqit_step(exact, before, variance), -128, 127)

    def compute_weight_error(points):
        """A weight errs by 2^(1/128), and by 1.5 steps of Q12 or, if less, all of itself."""
        distances = np.maximum(compute_squared_distances(before, points), 0)
        weights = np.exp(-distances / (2 * variance))
        errors = weights / 128 + np.minimum(weights, 1.5 / 4096)
        reach = np.abs(points - before[:, None]).max(axis=2)
        return (errors * reach).sum(axis=1) / weights.sum(axis=1)

    # Each pull errs in its sum, its mass and the balance; then the result is rounded.
    bound = 3 * (compute_weight_error(exact) + compute_weight_error(before)) + 0.51
    assert np.all(np.abs(job.centroids - expected) <= bound[:, None])


@given(seed_strategy, st.sampled_from([10.0, 30.0, 300.0]))
def test_training_ends_near_the_reference(seed, scale):
    rows = make_blobs(seed, 400, 12, scale)
    exact, variance = (
        rows.astype(float),
        compute_kernel_variance(compute_total_variance(rows), SHARPNESS[-1]),
    )
    centroids, passes = native.train_codebook("vqit", rows, 16, seed)
    first, ideal, actual = (
        compute_divergence(exact, book.astype(float), variance)
        for book in (
            init_random_centroids(exact, 16, seed),
            train_vqit(exact, 16, seed).centroids,
            centroids,
        )
    )
    assert passes == len(SHARPNESS)
    assert first - actual > 0.9 * (first - ideal) > 0


@pytest.mark.parametrize("count", [1, 3, 50])
def test_identical_rows_keep_the_centroids_fixed(count):
    rows = np.full((count, 4), -128, np.int8)
    for centroids in (
        native.train_codebook("vqit", rows, 8)[0],
        train_vqit(rows.astype(float), 8).centroids,
    ):
        assert np.array_equal(centroids, rows[:8])
