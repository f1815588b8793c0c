import numpy as np
import pytest
from llreval.cllr import min_cllr
from llreval.pav_rocch import PAV, ROCCH
from scipy.special import logit
from scipy.stats import binom
from sklearn.metrics import roc_curve

from pysv.evaluation import fit_calibration
from pysv.evaluation.calibration import compute_max_accepts
from pysv.evaluation.metrics import Ranking, bootstrap_trial_weights, compute_eer
from pysv.status import PysvError


def make_trials(seed, step):
    rng = np.random.default_rng(seed)
    is_target = rng.random(4000) < 0.2
    scores = rng.normal(size=4000) + 2.5 * is_target
    return np.round(scores / step) * step, is_target


@pytest.mark.parametrize("step", [1e-9, 0.25])
@pytest.mark.parametrize("seed", range(3))
def test_metrics_agree_with_llreval_and_scikit_learn(seed, step):
    scores, is_target = make_trials(seed, step)
    curve = Ranking(scores, is_target).compute_curve()
    pav = PAV(scores, is_target.astype(int))
    hull = ROCCH(pav)
    assert curve.compute_cllr() == pytest.approx(min_cllr(pav))
    assert curve.compute_min_dcf() == pytest.approx(hull.Bayes_error_rate(logit(0.01)) / 0.01)
    assert hull.EER() - 1e-6 <= curve.compute_eer() <= hull.EER() + 0.005
    false_accepts, hits, _ = roc_curve(is_target, scores)
    assert curve.compute_eer() == pytest.approx(
        np.interp(0, false_accepts + hits - 1, false_accepts)
    )


def test_eer_of_perfect_inverted_and_refused_scores():
    assert compute_eer([1, 2, 3, 4], [0, 0, 1, 1]) == 0
    assert compute_eer([1, 2, 3, 4], [1, 1, 0, 0]) == 1
    assert compute_eer([-np.inf] * 4, [0, 1, 0, 1]) == 0.5
    assert compute_eer([0, 0, -np.inf, 1, 1, 1], [0, 0, 1, 1, 1, 1]) == 0.25


def test_weights_count_as_repeated_trials():
    scores, is_target = make_trials(0, 0.01)
    speakers = np.random.default_rng(1).integers(12, size=(len(scores), 2))
    weights = next(bootstrap_trial_weights(speakers, is_target))
    weighted = Ranking(scores, is_target).compute_curve(weights)
    repeated = Ranking(
        *(np.repeat(a, weights.astype(int)) for a in (scores, is_target))
    ).compute_curve()
    assert weights.min() == 0
    assert weighted.compute_eer() == pytest.approx(repeated.compute_eer())
    assert weighted.compute_cllr() == pytest.approx(repeated.compute_cllr())


@pytest.mark.parametrize("count", [0, 298, 299, 6000, 2_000_000])
def test_max_accepts_is_the_binomial_bound(count):
    max_accepts = compute_max_accepts(count, 0.01)
    assert binom.cdf(max_accepts, count, 0.01) <= 0.05 < binom.cdf(max_accepts + 1, count, 0.01)


def test_a_calibration_stops_at_the_lowest_measurable_rate_and_holds_in_every_condition():
    rng = np.random.default_rng(0)
    easy, hard = rng.normal(size=50_000), rng.normal(1, size=700)
    thresholds = fit_calibration(easy, [*hard, *[-np.inf] * 9000]).thresholds
    assert len(thresholds) == 5  # 700 trials can show 0.5%, and not 0.2%.
    for rate, threshold in zip((0.1, 0.05, 0.02, 0.01, 0.005), thresholds, strict=True):
        assert np.sum(hard >= threshold) == compute_max_accepts(700, rate)
    with pytest.raises(PysvError, match="too few"):
        fit_calibration(easy[:20])
