"""Pop and Lupu's thresholds Th1 and Th2, for many codebook sizes from cached features.

The decisions equal those of `pysv evaluate` when each model's cohort is the other speakers'
enrollment utterances of its phrase.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from pysv.evaluation import Dataset, Results
from pysv.reference.models.thresholds import compute_th1, compute_th2
from pysv.training.published.codebook_scorer import CodebookScorer

RULES = ("th1", "th2")


def list_cohorts(dataset: Dataset) -> dict[str, tuple[str, ...]]:
    """For each model, the enrollment utterances of its impostors' own models."""
    target_models = {trial.utterance: trial.model for trial in dataset.trials if trial.is_target}
    cohorts: dict[str, dict[str, None]] = defaultdict(dict)
    for model, probe, is_target in dataset.trials:
        if not is_target and probe in target_models:
            cohorts[model].update(dict.fromkeys(dataset.models[target_models[probe]]))
    return {model: tuple(names) for model, names in cohorts.items()}


def evaluate_rules(
    scorer: CodebookScorer, dataset: Dataset, method: str, size: int = 0, probe_size: int = 0
) -> dict[str, Results]:
    """The results under each of RULES. A score is the negated distance."""
    compute_distance = partial(scorer.compute_distance, method, size, probe_size)
    max_distances = {}
    for model, names in list_cohorts(dataset).items():
        enrollment, cohort = dataset.models[model], [name for name in names if name in scorer.rows]
        if len(enrollment) < 2 or len(cohort) < 2 or not scorer.rows.keys() >= set(enrollment):
            continue
        intra_distances = {
            reference: [compute_distance((reference,), n) for n in enrollment if n != reference]
            for reference in enrollment
        }
        _, medoid = min((sum(distances), name) for name, distances in intra_distances.items())
        max_distances[model] = (
            compute_th1(
                *([compute_distance(enrollment, n) for n in g] for g in (enrollment, cohort))
            ),
            compute_th2(intra_distances[medoid], [compute_distance((medoid,), n) for n in cohort]),
        )

    results = Results.create_empty(dataset)
    thresholds = np.full((len(dataset.trials), len(RULES)), np.nan)
    for index, (model, probe, _) in enumerate(dataset.trials):
        if model in max_distances and probe in scorer.rows:
            results.scores[index] = -compute_distance(dataset.models[model], probe)
            thresholds[index] = np.negative(max_distances[model])
    return {
        rule: replace(results, thresholds=column, accepted=results.scores >= column)
        for rule, column in zip(RULES, thresholds.T, strict=True)
    }
