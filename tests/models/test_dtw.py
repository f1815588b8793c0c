import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysv.native import dtw as core
from pysv.reference.models.dtw import WINDOW_STEPS, run_dtw


@st.composite
def draw_pairs(draw, max_count=70):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    width, peak = draw(st.sampled_from([4, 20, 24, 64])), draw(st.sampled_from([0, 1, 20, 128]))
    counts = draw(st.integers(1, max_count)), draw(st.integers(1, max_count))
    return [rng.integers(-peak, max(peak, 1), (count, width)).astype(np.int8) for count in counts]


@given(draw_pairs(), st.integers(0, 12), st.integers(0, 1))
def test_squared_distances_give_exactly_the_reference_total(pair, band, stretch):
    total, _ = core.run_dtw(*pair, band, window_prior=stretch)
    assert total / sum(map(len, pair)) == run_dtw(*pair, band).mean


@given(draw_pairs(), st.integers(0, 12))
def test_euclidean_distances_are_within_one_step_of_q4(pair, band):
    total, _ = core.run_dtw(*pair, band, euclidean=True)
    # Each root is rounded down, and so is every path's mean.
    assert (
        -1e-9
        <= run_dtw(*pair, band, euclidean=True).mean - total / 16 / sum(map(len, pair))
        < 1 / 16
    )


@given(draw_pairs(), st.integers(0, 12), st.integers(1, 65535))
def test_the_max_window_mean_is_within_rounding(pair, band, usual):
    a, b = (rows // 8 for rows in pair)  # Keeps d under the 65535 that a cell holds.
    _, worst = core.run_dtw(a, b, band, window_prior=usual)
    # Each step rounds down by under 1, and that error decays over WINDOW_STEPS.
    assert -1e-9 <= run_dtw(a, b, band, window_prior=usual).max_window_mean - worst < WINDOW_STEPS


def test_the_reference_agrees_with_librosa():
    a, b = np.split(np.random.default_rng(0).normal(size=(70, 13)), [30])
    steps = np.array([[1, 1], [0, 1], [1, 0]])
    matrix = librosa.sequence.dtw(
        a.T, b.T, step_sizes_sigma=steps, weights_mul=np.array([2.0, 1, 1]), backtrack=False
    )
    first = np.linalg.norm(a[0] - b[0])  # librosa counts the first cell once, and we twice.
    assert run_dtw(a, b, euclidean=True).mean == pytest.approx((matrix[-1, -1] + first) / 70)


def test_one_changed_word_shows_in_the_max_window_mean_more_than_in_the_mean():
    rng = np.random.default_rng(0)
    phrase = rng.normal(size=(200, 8))
    changed = np.concatenate([phrase[:100], rng.normal(size=(20, 8)), phrase[120:]])
    warped = run_dtw(phrase, changed)
    assert warped.max_window_mean > 5 * warped.mean > 0


def test_a_changed_first_word_counts_as_much_as_a_later_one():
    phrase, first, later = np.tile(np.arange(100.0)[:, None] * [1000, 0], (3, 1, 1))
    first[:, 1] = later[:, 1] = 1
    first[:10, 1] = later[50:60, 1] = 2
    assert run_dtw(phrase, first, window_prior=1).max_window_mean == pytest.approx(
        run_dtw(phrase, later, window_prior=1).max_window_mean
    )


def test_a_band_forbids_a_path_that_leaves_it():
    early, late = (np.repeat([[0.0], [1.0]], counts, axis=0) for counts in ([10, 50], [50, 10]))
    assert run_dtw(early, late).mean == run_dtw(early, late, band=45).mean == 0
    assert run_dtw(early, late, band=10).mean > 0


@pytest.mark.parametrize("engine", [run_dtw, core.run_dtw])
def test_an_empty_side_is_refused(engine):
    with pytest.raises(ValueError, match=r"a is \(0, 4\) and b is \(3, 4\); expected"):
        engine(np.zeros((0, 4), np.int8), np.zeros((3, 4), np.int8))
