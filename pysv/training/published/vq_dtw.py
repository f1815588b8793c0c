"""Fits the cohort and the default thresholds of vq, dtw and vq-dtw.

A threshold is a multiple of the enrollment's centroid spacing. The scale record holds the maximum
spacing that counts, and a factor for each pair of codebook sizes.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import PositiveInt

from pysv.evaluation import Dataset
from pysv.formats.weights import get_calibration_tag
from pysv.methods import FEATURES, METHODS
from pysv.native.codebook import Rows, train_codebook
from pysv.native.distances import compute_centroid_spacing
from pysv.params import HOP, SAMPLE_RATE, SCORE_ONE
from pysv.reference.capture import extract_speech_rows
from pysv.reference.methods.paper_features import compute_paper_features
from pysv.reference.methods.threshold_rules import get_scale_tag, subsample_rows
from pysv.reference.types import Floats
from pysv.status import PysvError, Refusal
from pysv.tables.paper_features import COHORT_FRAMES, SIZE_STEPS, SPACING_SIZE
from pysv.training.data.selection import draw_audio, draw_subset, group_by_speaker
from pysv.training.data.store import SpeechStore
from pysv.training.published.codebook_scorer import CodebookScorer
from pysv.training.published.conditions import DEFAULT_FAR_INDEX, fit_thresholds

_MAX_SPACING_QUANTILE = 0.9  # Of the enrollments. A larger spacing does not raise the threshold.
_SIZES = [2**step for step in range(SIZE_STEPS)]
_COHORT_HOPS = 2 * SAMPLE_RATE // HOP  # Of speech, from which COHORT_FRAMES are cut.


@dataclass(frozen=True)
class VqDtwSettings:
    cohort_size: PositiveInt = 16
    # The factors for other sizes are estimated on a sample of the conditions and their trials.
    sampled_condition_count: PositiveInt = 6
    sampled_trial_count: PositiveInt = 600


class TrialSet(NamedTuple):
    scorer: CodebookScorer
    trials: list[tuple[tuple[str, ...], str]]  # Enrollment utterances and a probe, shuffled.


def build_cohort(
    rng: Generator, store: SpeechStore, speakers: Collection[str], features: str, size: int
) -> dict[str, bytes]:
    """The records FEAT and COHO: COHORT_FRAMES rows from each of `size` random speakers."""
    utterances = list(group_by_speaker(store, speakers).values())
    cohort: list[Rows] = []
    for indices in draw_subset(rng, utterances, 4 * size):
        with suppress(Refusal):
            rows = _extract_rows(draw_audio(rng, store, indices, _COHORT_HOPS), features)
            if len(rows) >= COHORT_FRAMES and len(cohort) < size:
                cohort.append(rows[(len(rows) - COHORT_FRAMES) // 2 :][:COHORT_FRAMES])
    if len(cohort) < 2:
        raise PysvError(f"{len(cohort)} training speakers are usable; the cohort needs at least 2")
    return {"FEAT": bytes([FEATURES.index(features)]), "COHO": np.concatenate(cohort).tobytes()}


def build_trial_set(rng: Generator, dataset: Dataset, features: str) -> TrialSet:
    """Leaves out the trials with an utterance that the front end refuses."""
    rows = {}
    for name, samples in (dataset.samples or {}).items():
        with suppress(Refusal):
            rows[name] = _extract_rows(samples, features)
    trials = [(dataset.models[model], probe) for model, probe, _ in dataset.trials]
    usable = [(names, probe) for names, probe in trials if rows.keys() >= {*names, probe}]
    return TrialSet(CodebookScorer(rows), draw_subset(rng, usable, len(usable)))


def fit_vq_dtw_thresholds(
    method: str, trial_sets: Sequence[TrialSet], settings: VqDtwSettings
) -> dict[str, bytes]:
    """The method's thresholds at its default sizes, and its scale record."""
    spacings = [
        {names: _compute_spacing(scorer, method, names) for names in dict(trials)}
        for scorer, trials in trial_sets
    ]
    all_spacings = [spacing for by_model in spacings for spacing in by_model.values()]
    max_spacing = np.quantile(all_spacings or [0], _MAX_SPACING_QUANTILE)

    def compute_scores(size: int, probe_size: int, is_sampled: bool) -> list[Floats]:
        set_count = settings.sampled_condition_count if is_sampled else None
        trial_count = settings.sampled_trial_count if is_sampled else None
        score_sets = []
        for (scorer, trials), by_model in zip(trial_sets[:set_count], spacings, strict=False):
            sample = trials[:trial_count]
            distances = [scorer.compute_distance(method, size, probe_size, *t) for t in sample]
            scales = np.minimum([by_model[names] for names, _ in sample], max_spacing)
            score_sets.append(-np.array(distances) / scales)
        return score_sets

    def fit_sampled_thresholds(size: int, probe_size: int) -> Floats:
        thresholds = fit_thresholds(compute_scores(size, probe_size, True)).thresholds
        return np.array(thresholds[: DEFAULT_FAR_INDEX + 1])

    defaults, method_id = METHODS[method].defaults, METHODS[method].id
    calibration = fit_thresholds(compute_scores(defaults.size, defaults.probe_size, False))
    baseline = fit_sampled_thresholds(defaults.size, defaults.probe_size)
    size_pairs = product(_SIZES if defaults.probe_size else [0], _SIZES if defaults.size else [0])
    factors = [
        (fit_sampled_thresholds(size, probe_size) / baseline).min()
        for probe_size, size in size_pairs
    ]
    scales_q16 = np.round(np.array([max_spacing, *factors]) * SCORE_ONE).astype("<u4")
    return {
        get_scale_tag(method_id): scales_q16.tobytes(),
        get_calibration_tag(method_id): calibration.pack(),
    }


def _extract_rows(samples: np.ndarray, features: str) -> Rows:
    rows = extract_speech_rows(samples, partial(compute_paper_features, features))
    return np.round(rows).astype(np.int8)


def _compute_spacing(scorer: CodebookScorer, method: str, enrollment: tuple[str, ...]) -> float:
    if method != "dtw":
        return compute_centroid_spacing(scorer.get_codebook(enrollment, SPACING_SIZE))
    rows = subsample_rows(np.concatenate([scorer.rows[name] for name in enrollment]))
    return compute_centroid_spacing(train_codebook("lbg", rows, SPACING_SIZE)[0])
