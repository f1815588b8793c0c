"""The promised error rates, on the sets that are quick to run. bench.accuracy has them all."""

import pytest

from pysv.evaluation import evaluate, read_dataset
from pysv.session import Setup


def compute_figures(directory, method, trials="trials"):
    dataset = read_dataset(directory, directory / trials)
    return evaluate(dataset, Setup.of(method), workers=1).figures()


@pytest.mark.parametrize(
    ("method", "name", "eer", "frr"),
    [
        ("phrase", "phrase", 0.013, 0.04),
        ("phrase", "phrase-room", 0.06, 0.35),
        ("phrase-lite", "phrase", 0.022, 0.08),
        ("phrase-lite", "word", 0.045, 0.2),
    ],
)
def test_error_rates_at_the_default_threshold(corpus, method, name, eer, frr):
    actual = compute_figures(corpus / name, method)
    assert actual["eer"] <= eer
    assert actual["far"] <= 0.02
    assert actual["frr"] <= frr


def test_the_owner_saying_another_phrase_is_rejected(corpus):
    actual = compute_figures(corpus / "phrase", "phrase", "trials_wrong_phrase")
    assert actual["eer"] <= 0.037
    assert actual["far"] <= 0.03


@pytest.mark.parametrize("method", ["speech", "speech-lite"])
def test_free_speech_holds_its_rate_on_one_microphone(corpus, method):
    actual = compute_figures(corpus / "speech-one-mic", method)
    assert actual["far"] <= 0.02
    assert actual["frr"] <= 0.45
