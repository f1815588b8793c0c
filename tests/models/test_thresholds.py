import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pysv.native._core import ffi, lib
from pysv.reference.models.thresholds import compute_th1, compute_th2

MAX_DISTANCE = 2**18 - 1
distances = st.lists(st.integers(0, MAX_DISTANCE), min_size=1, max_size=30)


def make_stats(values):
    state = ffi.new("pysv_distance_stats_t *")
    for value in values:
        lib.pysv_distance_stats_add(state, value)
    return state


def test_the_formulas_on_a_worked_example():
    targets, impostors = [1, 3], [9, 15]  # Means 2 and 12, deviations 1 and 3.
    assert compute_th1(targets, impostors) == pytest.approx(4.5)
    assert compute_th2(targets, impostors) == 6
    assert (
        compute_th1([2, 2], [8, 8])
        == lib.pysv_compute_th1(make_stats([2, 2]), make_stats([8, 8]))
        == 5
    )


@given(distances, distances)
@example([0, MAX_DISTANCE], [MAX_DISTANCE] * 30)
@example([MAX_DISTANCE - 100, MAX_DISTANCE], [MAX_DISTANCE - 300, MAX_DISTANCE])
def test_core_is_within_rounding_of_the_reference(targets, impostors):
    assert (
        0
        <= compute_th2(targets, impostors)
        - lib.pysv_compute_th2(make_stats(targets), make_stats(impostors))
        <= 0.5
    )
    # The means and the result lose under 1. A deviation loses under 4, which moves the weights.
    mean_difference, deviation_sum = (
        abs(np.mean(targets) - np.mean(impostors)),
        np.std(targets) + np.std(impostors),
    )
    bound = 2 + mean_difference * 4 / max(deviation_sum - 8, 4)
    assert (
        abs(
            lib.pysv_compute_th1(make_stats(targets), make_stats(impostors))
            - compute_th1(targets, impostors)
        )
        <= bound
    )
