import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pysv import estimators
from pysv.estimators import LBG, VQIT, GaussianMixture, KMeans, dtw_distance

TRUTH = np.repeat(np.arange(4), 100)
CORNERS = np.array([[60, 40, 0], [60, -40, 0], [-60, 0, 40], [-60, 0, -40]])
BLOBS = np.round(CORNERS[TRUTH] + np.random.default_rng(0).normal(size=(400, 3)) * 5)
MODELS = [
    *(
        estimator_type(4, engine=engine)
        for estimator_type in (KMeans, LBG, VQIT)
        for engine in ("float", "c")
    ),
    *(GaussianMixture(4, trainer) for trainer in ("em", "kmeans", "lbg", "vqit")),
    *(GaussianMixture(4, trainer, engine="c") for trainer in ("kmeans", "lbg", "vqit")),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_finds_the_blobs_and_survives_pickling(model):
    fitted = pickle.loads(pickle.dumps(clone(model).fit(BLOBS)))
    assert adjusted_rand_score(TRUTH, fitted.predict(BLOBS)) == 1
    assert fitted.score(BLOBS) > fitted.score(BLOBS + 10)


@pytest.mark.parametrize("model", [m for m in MODELS if m.engine == "float"], ids=repr)
def test_data_far_from_the_origin_keeps_its_precision(model):
    far = BLOBS + 1e12
    assert clone(model).fit(far).score(far) == pytest.approx(
        clone(model).fit(BLOBS).score(BLOBS), rel=1e-4
    )


def test_transform_and_score_are_distances():
    model = LBG(4).fit(BLOBS)
    distances = cdist(BLOBS, model.cluster_centers_)
    assert np.allclose(model.transform(BLOBS), distances)
    assert model.score(BLOBS) == pytest.approx(-(distances.min(axis=1) ** 2).sum())


def test_the_engines_give_the_same_mixture():
    exact, fixed = (GaussianMixture(4, engine=engine).fit(BLOBS) for engine in ("float", "c"))
    assert np.allclose(fixed.means_, exact.means_, atol=0.1)
    assert np.allclose(fixed.score_samples(BLOBS), exact.score_samples(BLOBS), atol=0.05)
    assert np.allclose(fixed.predict_proba(BLOBS).sum(axis=1), 1)


def test_works_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), GaussianMixture(trainer="lbg"))
    search = GridSearchCV(pipeline, {"gaussianmixture__n_components": [1, 4]}, cv=2)
    shuffled = np.random.default_rng(0).permutation(BLOBS)
    assert search.fit(shuffled).best_params_ == {"gaussianmixture__n_components": 4}
    assert make_pipeline(KMeans(8), KMeans(2)).fit(BLOBS).predict(BLOBS).max() == 1


@pytest.mark.parametrize(
    ("model", "x", "cause"),
    [
        (KMeans(), [1, 2, 3], "shape"),
        (KMeans(), np.empty((0, 3)), "shape"),
        (KMeans(), [["a"]], "real numbers"),
        (KMeans(), [[np.nan]], "finite"),
        (KMeans(), [[1e200]], "finite"),
        (KMeans(0), BLOBS, "n_clusters"),
        (KMeans(2.5), BLOBS, "n_clusters"),
        (KMeans(tol=-1), BLOBS, "tol"),
        (VQIT(random_state=None), BLOBS, "random_state"),
        (LBG(engine="sim"), BLOBS, "engine"),
        (LBG(engine="c"), BLOBS + 0.5, "integers"),
        (LBG(engine="c"), BLOBS * 3, "integers"),
        (LBG(engine="c"), np.ones((2, 257)), "256 values"),
        (LBG(256), np.ones((estimators.MAX_PAIRS // 256 + 1, 1)), "fewer rows"),
        (GaussianMixture(trainer="em", engine="c"), BLOBS, "trainer"),
        (GaussianMixture(engine="c"), np.ones((2, 65)), "feature_count is 65"),
    ],
)
def test_bad_input_is_refused_with_the_cause(model, x, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(x)


@pytest.mark.parametrize("model", [KMeans(4), GaussianMixture(4, engine="c")], ids=repr)
def test_scoring_needs_a_fit_of_the_same_width(model):
    with pytest.raises(ValueError, match="not fitted"):
        model.score(BLOBS)
    with pytest.raises(ValueError, match="expected 3 features"):
        clone(model).fit(BLOBS).score(BLOBS[:, :2])


@pytest.mark.parametrize("engine", ["float", "c"])
def test_dtw_ignores_tempo_unless_a_band_forbids_it(engine):
    rising = np.arange(40)[:, None] * [1, 0, 2]
    late = np.concatenate([rising[:1].repeat(20, axis=0), rising])
    assert dtw_distance(rising, late, engine=engine) == 0
    assert dtw_distance(rising, late, band=2, engine=engine) > 1
    assert dtw_distance([[0, 0]], [[3, 4]] * 3, engine=engine) == 5
    assert dtw_distance([[0, 0]], [[3, 4]] * 3, squared=True, engine=engine) == 25
    with pytest.raises(ValueError, match="expected 3 features"):
        dtw_distance(rising, late[:, :2], engine=engine)
    with pytest.raises(ValueError, match="at most"):
        dtw_distance(np.ones((40_000, 1)), np.ones((40_000, 1)), engine=engine)
