"""A fitted calibration's error rates, beside the default's."""

import numpy as np
import pytest

from pysv.evaluation import Dataset, Results, Trial
from pysv.evaluation.calibration import compute_operating_points, is_default_better
from pysv.session import Calibration

DEFAULT = Calibration((1.0, 2.0, 3.0, 4.0))


def make_results(impostor_scores, target_scores, scale):
    trials = [Trial("", "", False)] * len(impostor_scores) + [Trial("", "", True)] * 4
    results = Results.create_empty(Dataset({}, {}, trials))
    results.scores[:] = scale * np.r_[impostor_scores, target_scores]
    results.thresholds[:] = scale * 4.0
    return results


@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize(("impostor_count", "expected"), [(1, True), (2, False)])
def test_the_default_is_better_only_if_it_holds_the_rate(scale, impostor_count, expected):
    impostor_scores = np.where(np.arange(100) < impostor_count, 4.5, 0)
    results = make_results(impostor_scores, [2.5, 4.5, 6, 7], scale)
    points = compute_operating_points(results, Calibration((5.0 * scale,) * 5), DEFAULT)
    assert [point["default_frr"] for point in points] == [0, 0, 0.25, 0.25, None]
    assert (points[3]["frr"], points[3]["default_measured_far"]) == (0.5, impostor_count / 100)
    assert is_default_better(points[3]) is expected
    assert not is_default_better(points[4])
