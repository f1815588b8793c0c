"""Fits the outputs that check the words of a phrase."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pysv.tables.fusion import FEATURE_COUNT, Feature
from pysv.training.backends.environments import NO_SCENE
from pysv.training.backends.episodes import (
    CHANGED_WORD,
    MISSING_WORD,
    OTHER_TALK,
    OTHER_WORDS,
    WRONG_PHRASES,
)
from pysv.training.backends.gated_sum import GatedSum
from pysv.training.backends.inputs import PHRASE_INPUTS, SPOTTED_PHRASE_INPUTS
from pysv.training.backends.logistic import Weights, fit_logistic
from pysv.training.backends.trials import Mask, Trials

# With a spotter, a gate blends two sets of weights between these values of MATCH_LENGTH_DEFICIT.
# In a long phrase, a wrong word shows against the others; in one word, there are no others.
_LONG_PHRASE_DEFICIT, _TWO_WORD_DEFICIT, _ONE_WORD_DEFICIT = 1.6, 2.0, 2.8
_REJECTED_SPEAKER_WEIGHT = 0.2  # Trials that the speaker output rejects matter little here.
# The hardest wrong phrase differs from the enrollment in one word and in nothing else.
_VARIED_WRONG_WEIGHT, _CHANGED_WORD_WEIGHT = 0.05, 10
_SIMILAR_PHRASE_WEIGHT = 0.4  # Of a phrase with one word changed or missing, against other talk.


def fit_phrase_log_odds(
    trials: Trials, target_weights: NDArray[np.float64], is_speaker_accepted: Mask
) -> GatedSum:
    """Log odds that the enrolled speaker said the enrolled phrase and not another."""
    relevance = np.where(is_speaker_accepted, 1, _REJECTED_SPEAKER_WEIGHT)
    wrong_weights = relevance * select_wrong_phrases(trials)
    wrong_weights[trials.is_varied] *= _VARIED_WRONG_WEIGHT
    wrong_weights[trials.content == CHANGED_WORD] *= _CHANGED_WORD_WEIGHT
    return _fit_by_length(trials, PHRASE_INPUTS, relevance * target_weights, wrong_weights)


def fit_spotted_phrase_output(
    trials: Trials, is_triggered: Mask, is_speaker_accepted: Mask, miss_rate: float
) -> GatedSum:
    """At least 0 if a match that triggered is the phrase in any voice. Only then is it an attempt.

    It misses `miss_rate` of the long phrases that impostors say, on all the simulated devices.
    """
    is_impostor = trials.is_impostor & (trials.scene == NO_SCENE)
    is_owner = trials.is_target & is_speaker_accepted & (trials.scene != NO_SCENE)
    positive_weights = sum(each / max(each.sum(), 1) for each in (is_impostor, is_owner))
    negative_weights = select_other_talk(trials) + _SIMILAR_PHRASE_WEIGHT * np.isin(
        trials.content, (MISSING_WORD, CHANGED_WORD)
    )
    output = _fit_by_length(
        trials,
        SPOTTED_PHRASE_INPUTS,
        is_triggered * positive_weights,
        is_triggered * negative_weights,
    )
    features = trials.features[is_impostor & is_triggered]
    deficits = features[:, Feature.MATCH_LENGTH_DEFICIT]
    is_long = deficits <= max(_TWO_WORD_DEFICIT, deficits.min())
    return output.shift(-np.quantile(output.evaluate(features[is_long]), miss_rate))


def _fit_by_length(
    trials: Trials, inputs: Sequence[int], positive_weights: Weights, negative_weights: Weights
) -> GatedSum:
    gate = np.zeros(FEATURE_COUNT)
    gate[[Feature.BIAS, Feature.MATCH_LENGTH_DEFICIT]] = -_LONG_PHRASE_DEFICIT, 1
    gate /= _ONE_WORD_DEFICIT - _LONG_PHRASE_DEFICIT
    shares = (trials.features @ gate).clip(0, 1)[:, None]
    columns = trials.features[:, inputs]
    blended = np.hstack([(1 - shares) * columns, shares * columns])
    long, short = weights = np.zeros((2, FEATURE_COUNT))
    weights[:, inputs] = fit_logistic(blended, positive_weights, negative_weights).reshape(2, -1)
    gate_count = int(shares.any())
    return GatedSum(long, gate[None][:gate_count], (short - long)[None][:gate_count])


def select_other_talk(trials: Trials) -> Mask:
    return np.isin(trials.content, (OTHER_TALK, OTHER_WORDS))


def select_wrong_phrases(trials: Trials) -> Mask:
    return trials.is_same_speaker & np.isin(trials.content, WRONG_PHRASES)
