import numpy as np
import pytest

from pysv.native.spotter import match_template
from pysv.reference import bounds
from pysv.reference.models import matcher as reference
from pysv.reference.models.spotter import normalize_rows
from pysv.tables.matcher import EDGE_ROWS, MAX_ROWS, MatchFeatures, Trigger
from pysv.tables.spotter import WIDTH

SPEECH_LOGIT_Q3, SILENCE_LOGIT_Q3 = 24, -24
COST_STEP = 1 / 256  # The core rounds each distance and each skip cost down to this.


def draw_template(rng, row_count):
    rows = rng.normal(size=(row_count, WIDTH))
    rows[:, 0] = 0
    return np.round(normalize_rows(rows)).astype(np.int8)


def set_logit(rows, logit_q3):
    rows = rows.copy()
    rows[:, 0] = logit_q3
    return rows


def embed_in_speech(rng, *parts):
    before, after = (set_logit(draw_template(rng, 20), SPEECH_LOGIT_Q3) for _ in range(2))
    return np.concatenate([before, *parts, after])


@pytest.mark.parametrize("row_count", [1, 5, 17, 60, MAX_ROWS])
@pytest.mark.parametrize("tempo", [0.7, 1.0, 1.4])
def test_the_match_agrees_with_the_reference(row_count, tempo):
    rng = np.random.default_rng(row_count)
    template = draw_template(rng, row_count)
    warped = template[np.arange(0, row_count, tempo).astype(int)]
    noisy = np.round(normalize_rows(warped + rng.normal(0, 12, warped.shape))).astype(np.int8)
    rows = embed_in_speech(rng, set_logit(noisy, rng.integers(-12, 13, len(noisy))))
    path, features = match_template(template, rows)

    template, rows = template.astype(float), rows.astype(float)
    best = reference.describe_path(template, rows, reference.align_template(template, rows))
    same_path = reference.describe_path(template, rows, path.astype(int))
    assert features == pytest.approx(same_path, abs=bounds.MATCH_COST_BOUND)
    assert 0 <= same_path.match_mean_cost - best.match_mean_cost + 1e-9 <= 2 * COST_STEP


def test_the_recurrence_gives_the_cost_of_its_path_when_stream_rows_repeat():
    template = draw_template(np.random.default_rng(0), 30).astype(float)
    rows = set_logit(template[np.arange(0, 30, 1.4).astype(int)], SPEECH_LOGIT_Q3)
    column = None
    for row in rows:
        column = reference.advance_column(template, row, column)
    path = reference.align_template(template, rows, len(rows) - 1)
    expected = reference.describe_path(template, rows, path).match_mean_cost
    assert column.mean_cost == pytest.approx(expected)


def test_a_pause_inside_the_phrase_costs_almost_nothing():
    rng = np.random.default_rng(0)
    template = draw_template(rng, 40)
    spoken = set_logit(template, SPEECH_LOGIT_Q3)
    pause = set_logit(draw_template(rng, 25), SILENCE_LOGIT_Q3)
    path, features = match_template(template, embed_in_speech(rng, spoken[:20], pause, spoken[20:]))
    assert path.tolist() == [*range(20, 40), *range(65, 85)]
    assert features.match_mean_cost < 0.01
    assert features.match_skipped_speech == 0


def test_an_inserted_word_shows_in_the_worst_window():
    rng = np.random.default_rng(0)
    template = draw_template(rng, 40)
    spoken = set_logit(template, SPEECH_LOGIT_Q3)
    word = set_logit(draw_template(rng, 10), SPEECH_LOGIT_Q3)
    _, features = match_template(template, embed_in_speech(rng, spoken[:20], word, spoken[20:]))
    assert features.match_worst_cost > 0.2
    assert features.match_skipped_speech == 10 / 40


def test_a_missing_last_word_shows_in_the_last_rows():
    template = draw_template(np.random.default_rng(0), 40)
    _, features = match_template(template, set_logit(template[:-EDGE_ROWS], SPEECH_LOGIT_Q3))
    assert features.match_first_cost < 0.01 < 0.8 < features.match_last_cost


def test_the_worst_possible_match_does_not_overflow():
    template = np.repeat(draw_template(np.random.default_rng(0), 1), MAX_ROWS, axis=0)
    path, features = match_template(template, set_logit(-template, SPEECH_LOGIT_Q3))
    assert np.all(np.diff(path.astype(int)) >= 0)
    assert features.match_mean_cost == pytest.approx(1.5, abs=COST_STEP)


def test_a_trigger_needs_every_constraint():
    constraints = np.zeros((2, 1 + len(MatchFeatures._fields)))
    constraints[:, :3] = [[0.5, -1, 0], [0.75, 0, -1]]
    trigger = Trigger.unpack(Trigger(0.625, constraints).pack())
    assert trigger.max_mean_cost == 0.625
    assert reference.is_triggered(trigger, MatchFeatures(0.5, 0.75))
    assert not reference.is_triggered(trigger, MatchFeatures(0.51, 0.75))
    assert not reference.is_triggered(trigger, MatchFeatures(0.5, 0.76))
