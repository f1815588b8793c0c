import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from pysv.native import codebook as native
from pysv.native._core import lib
from pysv.reference.models import lloyd
from pysv.reference.models.codebook import compute_distortion, find_nearest, init_random_centroids
from pysv.reference.models.kmeans import train_kmeans
from pysv.reference.models.lbg import find_principal_axis, train_lbg
from tests.models.blobs import blob_strategy, make_blobs, seed_strategy

sizes = st.integers(1, 70)
REFERENCE = {"kmeans": train_kmeans, "lbg": train_lbg}


@given(blob_strategy, sizes, seed_strategy)
def test_search_is_exact_ties_included(rows, size, seed):
    centroids = rows[np.random.default_rng(seed).integers(len(rows), size=size)]
    labels, distances = find_nearest(rows.astype(float), centroids.astype(float))
    book, width = native.to_row_pointer(centroids), rows.shape[1]
    actual = [
        lib.pysv_find_nearest(native.to_row_pointer(row[None]), book, size, width) for row in rows
    ]
    assert [each.index for each in actual] == list(labels)
    assert native.compute_distortion(rows, centroids) == pytest.approx(distances.mean(), rel=1e-12)


@given(blob_strategy, sizes, seed_strategy)
def test_both_engines_start_from_the_same_rows(rows, size, seed):
    job = native.TrainingJob(rows, size, seed)
    lib.pysv_init_random_centroids(job.struct)
    assert np.array_equal(job.centroids, init_random_centroids(rows, size, seed))


def test_one_seed_gives_one_initialization_on_every_machine():
    assert list(init_random_centroids(np.arange(1000), 4, 0)) == [143, 309, 526, 824]


def make_full_scale_rows(width):
    return np.random.default_rng(0).choice(np.int8([-128, -128, 127]), (300, width))


@given(blob_strategy, sizes, seed_strategy, st.sampled_from([0, 2**-9, 2**-4]))
@example(make_full_scale_rows(4), 9, 0, 0)
@example(make_full_scale_rows(64), 40, 0, 0)
@example(make_full_scale_rows(68), 9, 0, 0)
def test_pruned_kmeans_is_the_plain_one_with_rounded_means(rows, size, seed, tolerance):
    exact = lloyd.update_centroids

    def update_rounded_centroids(*arguments):
        means = exact(*arguments)
        return np.trunc(means + np.copysign(0.5, means))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lloyd, "update_centroids", update_rounded_centroids)
        expected = train_kmeans(rows.astype(float), size, seed, tolerance)
    centroids, passes = native.train_codebook("kmeans", rows, size, seed, tolerance)
    assert np.array_equal(centroids, expected.centroids)
    assert passes == expected.passes


@pytest.mark.parametrize("trainer", REFERENCE)
@given(rows=blob_strategy, size=st.integers(1, 12))
def test_distortion_is_near_the_reference(trainer, rows, size):
    exact = compute_distortion(
        rows.astype(float), REFERENCE[trainer](rows.astype(float), size).centroids
    )
    actual = native.compute_distortion(rows, native.train_codebook(trainer, rows, size)[0])
    # Rounding a mean costs at most 1/4 a value. A near tie can lead to another local minimum, and
    # these differ more when clusters hold few rows.
    assert actual <= exact * (1.1 + 2 * size / len(rows)) + rows.shape[1] / 4


def test_kmeans_agrees_with_scikit_learn():
    rows = make_blobs(1, 1000, 12).astype(float)
    theirs = KMeans(16, init=init_random_centroids(rows, 16, 5), n_init=1, tol=0).fit(rows)
    ours = train_kmeans(rows, 16, 5, tolerance=0)
    assert np.allclose(ours.centroids, theirs.cluster_centers_)
    assert ours.passes == theirs.n_iter_


def test_lbg_splits_along_the_principal_axis():
    rng = np.random.default_rng(0)
    long = np.array([1, -1, 1, -1]) / 2
    rows = np.round(rng.normal(size=(500, 1)) * 40 * long + rng.normal(size=(500, 4)) * 12)
    directions = [find_principal_axis(rows - rows.mean(axis=0))]
    # At this tolerance, the Lloyd iterations cannot correct a wrong split.
    for pair in (
        train_lbg(rows, 2, 0.99)[0],
        native.train_codebook("lbg", rows.astype(np.int8), 2, 0, 0.99)[0],
    ):
        directions.append(pair[0].astype(float) - pair[1])
    for direction in directions:
        assert abs(direction @ long) > 0.99 * np.linalg.norm(direction)


@pytest.mark.parametrize("trainer", REFERENCE)
@pytest.mark.parametrize(("repeats", "size"), [(1, 8), (40, 5), (40, 8)])
def test_few_distinct_rows_each_get_a_centroid(trainer, repeats, size):
    distinct = make_blobs(2, 5, 8)
    rows = np.concatenate([np.repeat(distinct[:1], repeats, axis=0), distinct[1:]])
    exact = REFERENCE[trainer](rows.astype(float), size).centroids
    for centroids in exact, native.train_codebook(trainer, rows, size)[0]:
        assert len(centroids) == min(size, len(rows))
        assert compute_distortion(rows.astype(float), centroids.astype(float)) == 0
