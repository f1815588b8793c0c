from pathlib import Path

import numpy as np
import pytest

from bench.papers.intervals import classify_claim
from bench.papers.threshold_rules import evaluate_rules, list_cohorts
from pysv.evaluation import evaluate
from pysv.evaluation.dataset import Dataset, Trial, Utterance
from pysv.session import Setup
from pysv.training.published.codebook_scorer import CodebookScorer, extract_rows
from tests import clips

MODELS = {speaker: tuple(f"{speaker}-{n}" for n in (1, 2, 3)) for speaker in ("owner", "other")}
PROBES = {"owner-4": "owner", "stranger": "other"}  # The true speaker does not matter here.
NAMES = [*MODELS["owner"], *MODELS["other"], *PROBES]


@pytest.mark.parametrize(
    ("method", "sizes"),
    [("vq", {"size": 16}), ("dtw", {}), ("vq-dtw", {"size": 16, "probe_size": 8})],
)
def test_cached_scoring_matches_evaluate(method, sizes):
    trials = [Trial(model, probe, PROBES[probe] == model) for model in MODELS for probe in PROBES]
    utterances = {name: Utterance(Path(name), name.split("-")[0]) for name in NAMES}
    samples = {name: clips.read_samples(name) for name in NAMES}
    dataset = Dataset(utterances, MODELS, trials, samples)

    def load_cohort(model):
        return map(clips.load_audio, list_cohorts(dataset)[model])

    scorer = CodebookScorer(extract_rows(dataset, "lpcc"))
    for rule, actual in evaluate_rules(scorer, dataset, method, **sizes).items():
        setup = Setup.of(method, features="lpcc", rule=rule, **sizes)
        expected = evaluate(dataset, setup, others=load_cohort, workers=1)
        np.testing.assert_array_equal(actual.scores, expected.scores)
        # The core rounds Th1's standard deviations, which are a fraction of a step, to Q8.
        tolerance = 0.2 if rule == "th1" else 2**-8
        np.testing.assert_allclose(actual.thresholds, expected.thresholds, atol=tolerance)


def test_a_claim_needs_the_whole_interval_on_one_side():
    verdicts = [classify_claim(*interval) for interval in [(1, 2), (-2, -1), (-1, 1), (0, 0)]]
    assert verdicts == ["holds", "fails", "inconclusive", "inconclusive"]
