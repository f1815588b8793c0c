"""The method `challenge`, on the demo's word lists."""

from functools import cache

import numpy as np
import pytest

import pysv
from pysv.audio.word_list import find_words
from pysv.params import SAMPLE_RATE
from pysv.status import PysvError, Refusal, Status
from tests import clips
from tests.command import run_pysv

LISTS = [clips.get_path(f"owner-words-{number}") for number in (1, 2, 3)]
PROMPT = (3, 0, 7, 1)

each_engine = pytest.mark.parametrize("engine", ["c", "float"])


@cache
def load_words(clip):
    samples = clips.read_samples(clip)
    return [samples[start:end] for start, end in find_words(samples, SAMPLE_RATE, 10)]


def join_words(indices, clip="owner-words-4"):
    return np.concatenate([load_words(clip)[index] for index in indices]), SAMPLE_RATE


@cache
def enroll_owner(engine="c"):
    return pysv.enroll(LISTS, "challenge", engine=engine)


@each_engine
def test_only_the_owner_with_the_prompted_words_is_accepted(engine):
    def is_accepted(*arguments):
        return bool(pysv.verify(enroll_owner(engine), join_words(*arguments), prompt=PROMPT))

    assert is_accepted(PROMPT)
    assert not is_accepted(PROMPT, "stranger-words")
    changed, reordered, missing = (3, 0, 8, 1), (3, 7, 0, 1), (3, 0, 7)
    inserted, appended = (3, 0, 5, 7, 1), (3, 0, 7, 1, 2)
    wrong_answers = changed, reordered, missing, inserted, appended, range(10), (9, 4, *PROMPT)
    assert [answer for answer in wrong_answers if is_accepted(answer)] == []


def test_the_engines_agree():
    c, reference = (
        pysv.verify(enroll_owner(engine), join_words(PROMPT), prompt=PROMPT)
        for engine in ("c", "float")
    )
    # A path can differ by one step in 60, and the weights are about 25 for each unit of a feature.
    assert c.score == pytest.approx(reference.score, abs=1)
    on_chip = pysv.verify(enroll_owner(), join_words(PROMPT), prompt=PROMPT, engine="sim")
    assert on_chip.score == c.score
    assert len(enroll_owner().data) <= 48_000


def test_a_missing_or_invalid_prompt_is_refused():
    with pytest.raises(Refusal) as refusal:
        pysv.verify(enroll_owner(), join_words(PROMPT))
    assert refusal.value.status is Status.NO_PROMPT
    for prompt, cause in ((1, 2), "length is 2"), ((1, 2, 3, 10), "has 10"):
        with pytest.raises(PysvError, match=cause):
            pysv.verify(enroll_owner(), join_words(PROMPT), prompt=prompt)


@pytest.mark.parametrize("indices", [range(9), (*range(10), 4)])
def test_a_list_with_another_word_count_is_refused(indices):
    with pytest.raises(PysvError, match=f"found {len(indices)} words; expected 10"):
        pysv.enroll([*LISTS[:2], join_words(indices)], "challenge")


def test_a_repeated_word_or_another_order_is_refused():
    repeated = [
        (
            np.concatenate(
                [*load_words(f"owner-words-{i}")[:9], load_words(f"owner-words-{j}")[2]]
            ),
            SAMPLE_RATE,
        )
        for i, j in ((1, 4), (2, 3), (3, 2))
    ]
    with pytest.raises(PysvError, match="too like another"):
        pysv.enroll(repeated, "challenge")
    with pytest.raises(PysvError, match="disagrees"):
        pysv.enroll([*LISTS[:2], join_words(range(9, -1, -1))], "challenge")


def test_the_commands_draw_a_prompt_and_require_it(tmp_path):
    path = tmp_path / "owner.psv"
    run_pysv("enroll", path, *LISTS, "--method", "challenge")
    assert pysv.load_profile(path).data == enroll_owner().data
    assert len(set(run_pysv("prompt", path, "--length", "5").stdout.strip().split(","))) == 5
