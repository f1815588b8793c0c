"""Fits thresholds to non-target scores."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysv.evaluation.metrics import Floats, bootstrap_trial_weights
from pysv.evaluation.results import Results
from pysv.params import DEFAULT_FAR_PPM, FAR_GRID_PPM, SCORE_ONE
from pysv.session import Calibration
from pysv.status import PysvError

CONFIDENCE = 0.95


def fit_calibration(*conditions: ArrayLike, confidence: float = CONFIDENCE) -> Calibration:
    """Thresholds that hold each rate in every condition, each an array of non-target scores.

    The rates stop at the lowest that the trials can show with that confidence: at 95%, 1% takes
    300 trials. Refused trials (-inf) are left out, since they say nothing about a threshold.
    """
    arrays = [np.asarray(scores, float) for scores in conditions]
    sorted_scores = [np.sort(scores[np.isfinite(scores)])[::-1] for scores in arrays]
    thresholds = []
    for ppm in FAR_GRID_PPM:
        max_accepts = [
            compute_max_accepts(len(scores), ppm / 1e6, confidence) for scores in sorted_scores
        ]
        if min(max_accepts) < 0:
            break
        highest_rejected = max(
            scores[n] for scores, n in zip(sorted_scores, max_accepts, strict=True)
        )
        thresholds.append(_get_next_q16(highest_rejected))
    if not thresholds:
        raise PysvError(
            f"{min(map(len, sorted_scores))} impostor trials are too few to set a threshold"
        )
    return Calibration(tuple(thresholds))


def compute_max_accepts(trial_count: int, rate: float, confidence: float = CONFIDENCE) -> int:
    """The most accepts that bound the true rate by `rate`; -1 if there are too few trials."""
    counts = np.arange(math.ceil(trial_count * rate) + 1)
    # The binomial distribution, each term from the one before.
    ratios = np.log((trial_count - counts[:-1]) / counts[1:] * rate / (1 - rate))
    terms = np.exp(trial_count * math.log1p(-rate) + np.concatenate([[0], ratios.cumsum()]))
    return int(np.searchsorted(terms.cumsum(), 1 - confidence, side="right")) - 1


def fit_to_results(results: Results) -> Calibration:
    """As fit_calibration, and higher where a few pairs of speakers cause most of the accepts.

    Trials that share a speaker are not independent, so each threshold must also hold its rate in
    95% of the bootstrap resamples of the speakers.
    """
    impostors = results.select_trials(~results.is_target & ~results.refused)
    thresholds = np.array(fit_calibration(impostors.scores).thresholds)
    rates = np.array(FAR_GRID_PPM[: len(thresholds)]) / 1e6
    order = np.argsort(-impostors.scores)
    draws = []
    for weights in bootstrap_trial_weights(impostors.speaker_indices[order], impostors.is_target):
        accepted = weights.cumsum() / weights.sum()
        draws.append(impostors.scores[order[np.searchsorted(accepted, rates, side="right")]])
    resampled = np.quantile(draws, CONFIDENCE, axis=0)
    return Calibration(tuple(np.maximum(thresholds, [*map(_get_next_q16, resampled)]).tolist()))


def compute_operating_points(
    results: Results, calibration: Calibration, default: Calibration
) -> list[dict[str, Any]]:
    """The error rates of each threshold on these trials, beside those of the `default` one.

    `results` must have been decided with `default`, at DEFAULT_FAR_PPM.
    """
    points = []
    for index, threshold in enumerate(calibration.thresholds):
        far, frr = _measure_error_rates(results, threshold)
        default_far = default_frr = None
        if index < len(default.thresholds):
            default_thresholds = _rescale_thresholds(results, default, index)
            default_far, default_frr = _measure_error_rates(results, default_thresholds)
        points.append(
            {
                "far": FAR_GRID_PPM[index] / 1e6,
                "threshold": threshold,
                "measured_far": far,
                "frr": frr,
                "default_measured_far": default_far,
                "default_frr": default_frr,
            }
        )
    return points


def is_default_better(point: Mapping[str, Any]) -> bool:
    """Whether the default threshold holds the point's rate here, and rejects fewer owners."""
    if point["default_frr"] is None:
        return False
    return bool(
        point["default_measured_far"] <= point["far"] and point["default_frr"] < point["frr"]
    )


def _rescale_thresholds(results: Results, default: Calibration, index: int) -> Floats:
    """Each trial's default threshold at FAR_GRID_PPM[index]. Some methods scale it per profile."""
    applied = default.thresholds[FAR_GRID_PPM.index(DEFAULT_FAR_PPM)]
    scales = results.thresholds / applied if applied else np.ones(len(results.thresholds))
    return scales * default.thresholds[index]


def _measure_error_rates(
    results: Results, thresholds: Floats | float
) -> tuple[float, float | None]:
    """FAR and FRR. The FRR is None without target trials."""
    accepted, is_target = results.scores >= thresholds, results.is_target
    frr = float(np.mean(~accepted[is_target])) if is_target.any() else None
    return float(np.mean(accepted[~is_target])), frr


def _get_next_q16(score: float) -> float:
    return (math.floor(score * SCORE_ONE) + 1) / SCORE_ONE
