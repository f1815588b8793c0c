"""The outcome of every trial, and the metrics computed from them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pysv.evaluation.dataset import Dataset
from pysv.evaluation.metrics import (
    DetCurve,
    Floats,
    Ranking,
    bootstrap_trial_weights,
    compute_zero_error_bounds,
)
from pysv.formats.profile import Profile
from pysv.session import Quality
from pysv.status import PysvError


@dataclass(frozen=True, repr=False)
class Results:
    """The arrays follow dataset.trials. A refused trial scores -inf and has a reason."""

    dataset: Dataset
    scores: Floats
    thresholds: Floats
    accepted: NDArray[np.bool_]
    reasons: NDArray[np.object_]
    qualities: dict[str, Quality]  # Of the probes that were not refused.
    profiles: dict[str, Profile]  # Of the models that were enrolled.

    @classmethod
    def create_empty(cls, dataset: Dataset) -> Results:
        count = len(dataset.trials)
        columns = (np.full(count, value) for value in (-np.inf, np.nan, False, None))
        scores, thresholds, accepted, reasons = columns
        return cls(dataset, scores, thresholds, accepted, reasons, {}, {})

    @cached_property
    def is_target(self) -> NDArray[np.bool_]:
        return np.array([trial.is_target for trial in self.dataset.trials], bool)

    @cached_property
    def speaker_indices(self) -> NDArray[np.intp]:
        """For each trial, an index for the model's speaker and one for the probe's."""
        indices: dict[str, int] = {}
        names = (
            name for trial in self.dataset.trials for name in self.dataset.get_trial_speakers(trial)
        )
        flat = np.fromiter((indices.setdefault(name, len(indices)) for name in names), np.intp)
        return flat.reshape(-1, 2)

    @cached_property
    def ranking(self) -> Ranking:
        if self.is_target.all() or not self.is_target.any():
            raise PysvError("error rates need both target and non-target trials")
        return Ranking(self.scores, self.is_target)

    @property
    def refused(self) -> NDArray[np.bool_]:
        return np.isneginf(self.scores)

    def select_trials(self, keep: ArrayLike) -> Results:
        keep = np.asarray(keep, bool)
        columns = self.scores[keep], self.thresholds[keep], self.accepted[keep], self.reasons[keep]
        return Results(self.dataset.select_trials(keep), *columns, self.qualities, self.profiles)

    def select_speakers(self, speakers: list[str]) -> Results:
        return self.select_trials(self.dataset.make_speaker_mask(speakers))

    def figures(self, weights: Floats | None = None) -> dict[str, float]:
        """eer, min_dcf and cllr of the scores; far, frr and their geometric mean err of the
        decisions. Rates are fractions."""
        weights = np.ones(len(self.scores)) if weights is None else weights
        curve, targets = self.ranking.compute_curve(weights), self.is_target
        far = float(np.average(self.accepted[~targets], weights=weights[~targets]))
        frr = float(np.average(~self.accepted[targets], weights=weights[targets]))
        return _compute_metrics(curve, far, frr)

    def bootstrap_metrics(self) -> dict[str, Floats]:
        """Each metric in each bootstrap resample. The resamples depend only on the trials."""
        draws = [
            self.figures(w) for w in bootstrap_trial_weights(self.speaker_indices, self.is_target)
        ]
        return {name: np.array([draw[name] for draw in draws]) for name in draws[0]}

    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals of the figures.

        Resampling cannot find errors that did not occur, so each also reaches up to the figure of
        a system whose errors this many trials could have missed.
        """
        far, frr = compute_zero_error_bounds(self.is_target)
        upper_floor = _compute_metrics(
            DetCurve(np.array([1, far, 0]), np.array([0, frr, 1])), far, frr
        )
        intervals = {}
        for name, draws in self.bootstrap_metrics().items():
            low, high = np.percentile(draws, [2.5, 97.5]).tolist()
            intervals[name] = low, max(high, upper_floor[name])
        return intervals

    def count_refusals(self) -> list[tuple[str, int]]:
        """Each reason with its number of trials, the most frequent first."""
        return Counter(self.reasons[self.refused]).most_common()

    def format_score_lines(self) -> Iterator[str]:
        """`model utterance score decision`, with the score in full precision."""
        columns = self.scores.tolist(), self.accepted, self.reasons
        for trial, score, accepted, reason in zip(self.dataset.trials, *columns, strict=True):
            decision = "refused" if reason else "accept" if accepted else "reject"
            yield f"{trial.model} {trial.utterance} {score!r} {decision}\n"


def _compute_metrics(curve: DetCurve, far: float, frr: float) -> dict[str, float]:
    scored = {
        "eer": curve.compute_eer(),
        "min_dcf": curve.compute_min_dcf(),
        "cllr": curve.compute_cllr(),
    }
    return scored | {"far": far, "frr": frr, "err": (far * frr) ** 0.5}
