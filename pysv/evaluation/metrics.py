"""EER, minDCF and Cllr of scores, with intervals from resampling the speakers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

TARGET_PRIOR = 0.01  # Of minDCF, with equal costs.
RESAMPLE_COUNT = 400

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class DetCurve:
    """The error rates at every threshold, from accepting all to rejecting all."""

    false_accept_rates: Floats
    false_reject_rates: Floats

    def compute_eer(self) -> float:
        """Where the curve crosses the diagonal. Its convex hull would give a little less."""
        return float(
            np.interp(0, self.false_reject_rates - self.false_accept_rates, self.false_reject_rates)
        )

    def compute_min_dcf(self, prior: float = TARGET_PRIOR) -> float:
        """Relative to the better of always accepting and always rejecting."""
        costs = prior * self.false_reject_rates + (1 - prior) * self.false_accept_rates
        return float(costs.min() / min(prior, 1 - prior))

    def compute_cllr(self) -> float:
        """In bits, after the best monotonic map of the scores to likelihood ratios."""
        blocks: list[tuple[float, float]] = []
        steps = (
            np.diff(self.false_reject_rates).tolist(),
            (-np.diff(self.false_accept_rates)).tolist(),
        )
        for targets, nontargets in zip(*steps, strict=True):
            if targets or nontargets:
                while blocks and blocks[-1][0] * nontargets >= targets * blocks[-1][1]:
                    previous = blocks.pop()  # Its ratio is no lower than ours, so merge them (PAV).
                    targets, nontargets = targets + previous[0], nontargets + previous[1]
                blocks.append((targets, nontargets))
        masses = np.array(blocks)
        posteriors = np.where(masses > 0, masses / masses.sum(axis=1, keepdims=True), 1)
        return float(np.sum(masses * np.log2(1 / posteriors)) / 2)


class Ranking:
    """Trials sorted once, so that the curve under any weighting of them is cheap."""

    def __init__(self, scores: ArrayLike, is_target: ArrayLike) -> None:
        self._is_target = np.asarray(is_target, bool)
        _, ranks = np.unique(scores, return_inverse=True)
        # A run of scores of one class is a straight segment of the curve, and needs one step.
        has_target = np.bincount(ranks, self._is_target) > 0
        classes = has_target + 2 * (np.bincount(ranks, ~self._is_target) > 0)
        starts = (np.diff(classes, prepend=classes[0]) != 0) | (classes == 3)
        self._steps = np.cumsum(starts)[ranks] + 1

    def compute_curve(self, weights: Floats | float = 1.0) -> DetCurve:
        targets = np.bincount(self._steps, weights * self._is_target).cumsum()
        nontargets = np.bincount(self._steps, weights * ~self._is_target).cumsum()
        return DetCurve(1 - nontargets / nontargets[-1], targets / targets[-1])


def compute_eer(scores: ArrayLike, is_target: ArrayLike) -> float:
    """As a fraction."""
    return Ranking(scores, is_target).compute_curve().compute_eer()


def compute_zero_error_bounds(is_target: NDArray[np.bool_]) -> tuple[float, float]:
    """The false accept and reject rates at which so few trials show no error 5% of the time."""
    targets = int(is_target.sum())
    return 1 - 0.05 ** (1 / (len(is_target) - targets)), 1 - 0.05 ** (1 / targets)


def bootstrap_trial_weights(
    speakers: NDArray[np.intp], is_target: NDArray[np.bool_], resamples: int = RESAMPLE_COUNT
) -> Iterator[Floats]:
    """Yields the count of each trial in each bootstrap resample of the speakers.

    `speakers` indexes the model's and the probe's speaker of each trial. The seed is fixed, so two
    methods on the same trials get the same draws, and their differences can be paired.
    """
    rng = np.random.default_rng(0)
    model, probe = speakers.T
    count = speakers.max() + 1
    classes = [mask for mask in (is_target, ~is_target) if mask.any()]
    for _ in range(resamples):
        draw_counts = np.bincount(rng.integers(count, size=count), minlength=count).astype(float)
        weights = draw_counts[model] * np.where(model == probe, 1, draw_counts[probe])
        if all(weights[mask].any() for mask in classes):
            yield weights
