"""The method challenge in pysv demo, listen and evaluate."""

import json

import numpy as np
import pytest
import soundfile

import pysv
from tests import clips
from tests.command import run_pysv

LISTS = [clips.get_path(f"owner-words-{number}") for number in (1, 2, 3)]
PROMPT = 3, 0, 7, 1


def test_the_demo_accepts_the_answer_but_not_its_replay():
    result = run_pysv("demo", "--method=challenge")
    assert result.exit_code == 0
    assert (result.stdout.count("accept:"), result.stdout.count("reject:")) == (1, 2)


def test_listen_draws_a_new_prompt_after_each_answer(tmp_path, monkeypatch):
    monkeypatch.setattr("pysv.listener.draw_prompt", lambda length: next(prompts))
    prompts = iter([PROMPT, (5, 2, 9, 4), (1, 2, 3, 4)])  # A repeated prompt is drawn again.
    pysv.save_profile(pysv.enroll(LISTS, "challenge"), tmp_path / "me.psv")
    answer = np.concatenate([clips.concatenate(), clips.join_answer(PROMPT)])
    soundfile.write(tmp_path / "room.wav", np.tile(answer, 2), 16000)
    arguments = tmp_path / "me.psv", tmp_path / "room.wav", "--prompt=3,0,7,1", "--json"
    result = run_pysv("listen", *arguments)
    decisions = [json.loads(line)["decision"] for line in result.stdout.splitlines()]
    assert decisions == ["accept", "reject"]
    assert result.stderr.splitlines()[:2] == ["Say the words 3,0,7,1.", "Say the words 5,2,9,4."]


@pytest.fixture
def directory(tmp_path):
    soundfile.write(tmp_path / "answer.wav", clips.join_answer(PROMPT), 16000)
    lists = "".join(f"list-{index} {path}\n" for index, path in enumerate(LISTS))
    (tmp_path / "wav.scp").write_text(lists + "answer answer.wav\nreplay answer.wav\n")
    (tmp_path / "enroll").write_text("owner list-0 list-1 list-2\nbad list-0 list-1 answer\n")
    trials = "owner answer target\nowner replay nontarget\nbad replay nontarget\n"
    (tmp_path / "trials").write_text(trials)
    return tmp_path


def test_evaluate_scores_each_probe_against_its_prompt(directory):
    (directory / "utt2prompt").write_text("answer 3,0,7,1\nreplay 5 2 9 4\n")
    result = run_pysv("evaluate", directory, "--method=challenge", "--scores=-")
    decisions = [line.split()[3] for line in result.stdout.splitlines()]
    assert decisions == ["accept", "reject", "refused"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("answer 3,0,7,1", "'replay'"), ("answer 3,0,7,x", "line 1"), ("answer 3,0,7,10", "line 1")],
)
def test_a_missing_or_bad_prompt_is_named(directory, text, cause):
    (directory / "utt2prompt").write_text(text)
    run_pysv("evaluate", directory, "--method=challenge").assert_refused("utt2prompt", cause)
