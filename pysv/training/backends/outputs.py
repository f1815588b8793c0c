"""Fits each output of the fusion, the spotter's trigger and the thresholds to a set of trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pysv.evaluation.calibration import fit_calibration
from pysv.params import DEFAULT_FAR_PPM, FAR_GRID_PPM
from pysv.session import Calibration
from pysv.tables.fusion import DEFAULT_THRESHOLD, Feature
from pysv.tables.matcher import Trigger
from pysv.training.backends.environments import NO_SCENE
from pysv.training.backends.episodes import (
    MISSING_WORD,
    MIXED_SPEAKERS,
    VALID,
)
from pysv.training.backends.gated_sum import GatedSum, GatedSumModel, Inputs, average_sums
from pysv.training.backends.inputs import (
    MATCH_CONTEXT,
    MATCH_FEATURES,
    MATCH_TOTALS,
    MATCH_WINDOW_COSTS,
)
from pysv.training.backends.phrase_output import (
    fit_phrase_log_odds,
    select_other_talk,
    select_wrong_phrases,
)
from pysv.training.backends.trials import Mask, Trials

_TAIL_RATE = 0.03  # The tail is equalized where it still has many pairs of speakers.
_SHORT_PHRASE_DEFICIT = 0.5  # Octaves under WORD_FRAMES: about a second of speech.
_SHORT_PHRASE_RATE_RATIO = 0.2  # Of honest takes refused: a word gives little evidence.
_MISMATCHED_IMPOSTOR_WEIGHT = 0.4
# Steady noise raises impostors' scores, unlike the other scenes that lower the probe's SNR.
_NOISY_IMPOSTOR_WEIGHT = 0.8
# What the owner's microphone would add to the log odds of an impostor who had another one.
_SHARED_MICROPHONE_OFFSET = 1.5
_SCENE_WEIGHT = 6.0  # For the trigger: of an owner in a scene, against anyone in quiet.
_INTERFERENCE_SCENES = ("talker", "music")
_SAME_SESSION_WEIGHT = 0.15  # Of a target trial, since owners usually come back on another day.


@dataclass(frozen=True)
class FitSettings:
    speaker_step_count: int = 700
    member_count: int = 1  # Fits of the speaker output, from different seeds, that are averaged.
    step_count: int = 200  # For each other output.
    # Prefixes of speakers who all used one microphone, and so set the thresholds. By default, all.
    shared_microphone_groups: Sequence[str] = ()
    impostor_cost: float = 2  # Of a false accept, against a miss.
    ideal_weight: float = 2  # Of a miss on an ideal device, against one on a faulty device.
    interference_weight: float = 1  # Of a miss over a talker or music, against one in quiet.
    group_miss_weights: Mapping[str, float] = field(default_factory=dict)  # By prefix; else 1.
    # The mean false accept rate over the simulated devices, as a multiple of the nominal rate.
    false_accept_ratio: float = 1.0
    # If not 0, that multiple for a phrase of about one word, where a low rate rejects many owners.
    word_false_accept_ratio: float = 0
    wrong_phrase_rate: float = 0.04  # The owner's wrong phrases that pass the default threshold,
    max_phrase_miss_rate: float = 0.03  # unless that rejects more of the owner's right phrases.
    # Of the words output around the default threshold. It caps the score, so it must leave room for
    # the stricter thresholds.
    phrase_scale: float = 1
    disagreement_rate: float = 0.008  # Honest takes that are refused as another speaker,
    phrase_disagreement_rate: float = 0.005  # and as other words.
    other_talk_rate: float = 0.007  # Other talk that counts as the phrase, without a spotter.
    trigger_miss_rate: float = 0.02  # Impostors' phrases that the spotter misses,
    attempt_miss_rate: float = 0.13  # and of the rest, those that are not taken for the phrase.


def _get_target_weights(trials: Trials, settings: FitSettings) -> NDArray[np.float64]:
    weights = np.where(trials.is_varied, 1.0, _SAME_SESSION_WEIGHT)
    has_interference = np.isin(trials.scene, _INTERFERENCE_SCENES)
    weights[has_interference] = settings.interference_weight
    for group, weight in settings.group_miss_weights.items():
        weights[trials.group == group] *= weight
    return weights * trials.is_target


def fit_speaker_output(
    trials: Trials, inputs: Inputs, settings: FitSettings, seed: int
) -> tuple[GatedSum, Calibration]:
    """About the log odds of the speaker, offset so that no device has many false accepts."""
    is_reference = np.isin(trials.group, settings.shared_microphone_groups)
    if not is_reference.any():
        is_reference = ~is_reference
    is_matched = ~trials.is_varied & (trials.scene == NO_SCENE)
    masks = is_reference, is_matched
    output = average_sums(
        [
            _fit_detector(trials, *masks, inputs.select_for_member(index), settings, seed + index)
            for index in range(settings.member_count)
        ]
    )

    # An impostor can always use the owner's position and microphone, so such trials count.
    selected = trials.is_impostor & is_matched & is_reference
    scores = output.evaluate(trials.features[selected])
    thresholds = _fit_thresholds(scores, settings.false_accept_ratio)
    default_index = min(FAR_GRID_PPM.index(DEFAULT_FAR_PPM), len(thresholds) - 1)
    shift = DEFAULT_THRESHOLD - thresholds[default_index]
    deficits = trials.features[selected, Feature.PROBE_WORD_DURATION_DEFICIT]
    is_short = deficits > _SHORT_PHRASE_DEFICIT
    if settings.word_false_accept_ratio and is_short.any():
        rate = settings.word_false_accept_ratio * DEFAULT_FAR_PPM / 1e6
        allowance = thresholds[default_index] - np.quantile(scores[is_short], 1 - rate)
        output.linear[Feature.PROBE_WORD_DURATION_DEFICIT] += allowance / deficits[is_short].mean()
    return output.shift(shift), Calibration(tuple((thresholds + shift).tolist()))


def _fit_detector(
    trials: Trials,
    is_reference: Mask,
    is_matched: Mask,
    inputs: Inputs,
    settings: FitSettings,
    seed: int,
) -> GatedSum:
    """`is_reference` marks the speakers who shared a microphone, and `is_matched` the probes that
    have the enrollment's session and surroundings."""
    target_weights = _get_target_weights(trials, settings)
    target_weights[trials.device == ""] *= settings.ideal_weight
    impostor_weights = trials.is_impostor * np.select(
        [is_matched, trials.scene == "noise"],
        [1, _NOISY_IMPOSTOR_WEIGHT],
        _MISMATCHED_IMPOSTOR_WEIGHT,
    )
    octaves = np.round(trials.features[:, Feature.PROBE_DURATION_DEFICIT]).astype(int)
    kinds = np.where(trials.content == MIXED_SPEAKERS, 0, 1 + octaves)
    labels = np.strings.partition(trials.device, " ")[0], trials.scene
    conditions = [trials.episode, kinds, *(np.unique_inverse(each)[1] for each in labels)]
    offsets = _SHARED_MICROPHONE_OFFSET * (trials.is_impostor & ~is_reference)
    model = GatedSumModel(trials.features, inputs, seed, offsets)
    model.fit_detection(
        target_weights,
        impostor_weights,
        conditions,
        settings.impostor_cost,
        settings.speaker_step_count,
    )
    return model.to_gated_sum()


def _fit_thresholds(scores: NDArray[np.float64], ratio: float) -> NDArray[np.float64]:
    """A threshold for each rate that the impostors' `scores` can show, at `ratio` times it."""
    count = len(fit_calibration(scores, confidence=0.7).thresholds)
    return np.quantile(scores, 1 - ratio * np.array(FAR_GRID_PPM[:count]) / 1e6)


def fit_phrase_output(trials: Trials, is_speaker_accepted: Mask, settings: FitSettings) -> GatedSum:
    output = fit_phrase_log_odds(trials, _get_target_weights(trials, settings), is_speaker_accepted)
    scores = output.evaluate(trials.features)
    wrong_scores = np.where(is_speaker_accepted, scores, scores.min())[select_wrong_phrases(trials)]
    threshold = min(
        np.quantile(wrong_scores, 1 - settings.wrong_phrase_rate),
        np.quantile(scores[trials.is_target & is_speaker_accepted], settings.max_phrase_miss_rate),
    )
    return output.shift(-threshold).scale(settings.phrase_scale).shift(DEFAULT_THRESHOLD)


def fit_agreement_output(
    trials: Trials,
    inputs: Inputs,
    is_stray: Mask,
    rate: float,
    is_phrase: bool,
    settings: FitSettings,
    seed: int,
) -> GatedSum:
    """At least 0 for all but `rate` of honest takes, in any mood."""
    # A take is usually compared with one or two earlier takes, in the same surroundings.
    weights = trials.features[:, Feature.ENROLLMENT_COUNT_RECIPROCAL] * (trials.scene == NO_SCENE)
    is_honest = trials.is_target & (weights > 0)
    model = GatedSumModel(trials.features, inputs, seed)
    model.fit_log_odds(weights * is_honest, weights * is_stray, 0.2, settings.step_count)
    selected = is_honest & ~trials.is_varied
    if not is_phrase:  # A short take scores lower, and must not be refused more often.
        model.fit_quantile(weights * selected, 1 - _TAIL_RATE, settings.step_count)
    output = model.to_gated_sum()
    scores, weights = output.evaluate(trials.features[selected]), weights[selected]

    def find_threshold(rows: Mask, rate: float) -> float:
        return float(np.quantile(scores[rows], rate, weights=weights[rows], method="inverted_cdf"))

    # One threshold would refuse single words, whose scores are low, and pass any long phrase.
    deficits = trials.features[selected, Feature.PROBE_WORD_DURATION_DEFICIT]
    is_short = deficits > _SHORT_PHRASE_DEFICIT
    if not is_phrase or is_short.all() or not is_short.any():
        return output.shift(-find_threshold(np.ones_like(is_short), rate))
    line = np.polynomial.polynomial.polyfit(
        [deficits[rows].mean() for rows in (is_short, ~is_short)],
        [
            find_threshold(is_short, _SHORT_PHRASE_RATE_RATIO * rate),
            find_threshold(~is_short, rate),
        ],
        1,
    )
    linear = output.linear.copy()
    linear[[Feature.BIAS, Feature.PROBE_WORD_DURATION_DEFICIT]] -= line
    return output._replace(linear=linear)


def fit_any_speaker_output(
    trials: Trials, inputs: Inputs, settings: FitSettings, seed: int
) -> GatedSum:
    """Without a spotter: at least 0 for the phrase, and for `other_talk_rate` of other talk."""
    is_other_talk = select_other_talk(trials)
    model = GatedSumModel(trials.features, inputs, seed)
    model.fit_log_odds((trials.content == VALID) * 1.0, is_other_talk * 1.0, 8, settings.step_count)
    model.fit_quantile(is_other_talk * 1.0, _TAIL_RATE, settings.step_count // 2)
    output = model.to_gated_sum()
    scores = output.evaluate(trials.features[is_other_talk])
    return output.shift(-np.quantile(scores, 1 - settings.other_talk_rate))


def fit_trigger(trials: Trials, settings: FitSettings, seed: int) -> Trigger:
    """One constraint against other talk, and one against a phrase that lacks a word."""
    is_phrase = (trials.content == VALID) & (trials.scene == NO_SCENE)
    positive_weights = is_phrase + _SCENE_WEIGHT * (trials.is_target & (trials.scene != NO_SCENE))
    mean_cost, *tempo = MATCH_TOTALS
    talk_inputs = Inputs({mean_cost: -1}, (*tempo, *MATCH_CONTEXT))
    word_inputs = Inputs(dict.fromkeys(MATCH_WINDOW_COSTS, -1), (*MATCH_TOTALS, *MATCH_CONTEXT))
    constraints, passes = [], trials.content == VALID
    for inputs, is_negative, miss_rate in (
        (talk_inputs, select_other_talk(trials), 0.6 * settings.trigger_miss_rate),
        (word_inputs, trials.content == MISSING_WORD, 0.4 * settings.trigger_miss_rate),
    ):
        model = GatedSumModel(trials.features, inputs, seed)
        model.fit_log_odds(positive_weights, is_negative * 1.0, 4, settings.step_count)
        model.fit_quantile(is_phrase * 1.0, 1 - _TAIL_RATE, settings.step_count // 2)
        output = model.to_gated_sum()
        scores = output.evaluate(trials.features)
        threshold = np.quantile(scores[is_phrase], miss_rate)
        constraints.append(output.shift(-threshold).linear[[Feature.BIAS, *MATCH_FEATURES]])
        passes &= scores >= threshold
    max_mean_cost = np.quantile(trials.features[passes, Feature.MATCH_MEAN_COST], 0.999)
    return Trigger(float(max_mean_cost), np.array(constraints))
