"""A back end's error rates on a set of trials, for the recipe's report."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from pysv.methods import Method
from pysv.reference.methods.fusion import compute_logits, is_phrase_in_any_voice
from pysv.tables import matcher
from pysv.tables.fusion import DEFAULT_THRESHOLD, Output
from pysv.tables.fusion_weights import FusionWeights
from pysv.training.backends.environments import NO_SCENE
from pysv.training.backends.episodes import MIXED_SPEAKERS, OTHER_TALK, VALID, WRONG_PHRASES
from pysv.training.backends.inputs import select_triggered
from pysv.training.backends.trials import Mask, Trials


def compute_decisions(
    method: Method, records: Mapping[str, bytes], features: NDArray[np.float32]
) -> tuple[Mask, Mask, Mask]:
    """Whether each trial is accepted by default, counts as an attempt, and agrees as a take."""
    logits = compute_logits(FusionWeights.unpack(records, method), features.astype(float))
    agrees = np.minimum(logits[Output.SPEAKER_AGREEMENT], logits[Output.PHRASE_AGREEMENT]) >= 0
    if not method.is_phrase:
        return logits[Output.SPEAKER] >= DEFAULT_THRESHOLD, np.ones(len(features), bool), agrees
    scores = np.minimum(logits[Output.SPEAKER], logits[Output.PHRASE])
    is_attempt = is_phrase_in_any_voice(logits)
    if matcher.TRIGGER_TAG in records:
        trigger = matcher.Trigger.unpack(records[matcher.TRIGGER_TAG])
        is_attempt &= select_triggered(trigger, features)
    else:
        is_attempt |= scores >= 0
    return is_attempt & (scores >= DEFAULT_THRESHOLD), is_attempt, agrees


def summarize_trials(
    method: Method, records: Mapping[str, bytes], trials: Trials
) -> dict[str, dict[str, float]]:
    """Percentages by condition. On the trials that were fitted, they are optimistic."""
    is_accepted, is_attempt, agrees = compute_decisions(method, records, trials.features)

    def tabulate_rates(
        outcome: Mask, rows: Mask, conditions: Mapping[str, Mask]
    ) -> dict[str, float]:
        return {
            name: round(100 * float(outcome[rows & each].mean()), 2)
            for name, each in conditions.items()
            if (rows & each).any()
        }

    is_matched = ~trials.is_varied & (trials.scene == NO_SCENE)
    groups = {f"speakers {name}*": trials.group == name for name in np.unique(trials.group)}
    shared = trials.select_by_family() | groups
    scenes = {str(name): trials.scene == name for name in np.unique(trials.scene)}
    contents = {
        name: trials.content == name for name in (VALID, MIXED_SPEAKERS, OTHER_TALK, *WRONG_PHRASES)
    }
    is_same, is_other = trials.is_same_speaker, ~trials.is_same_speaker
    return {
        "false accepts": tabulate_rates(is_accepted, trials.is_impostor & is_matched, shared),
        "false rejects": tabulate_rates(~is_accepted, trials.is_target & is_matched, shared),
        "false rejects by scene": tabulate_rates(~is_accepted, trials.is_target, scenes),
        "owners accepted": tabulate_rates(is_accepted, is_same, contents),
        "others accepted": tabulate_rates(is_accepted, is_other, contents),
        "owners counted": tabulate_rates(is_attempt, is_same, contents),
        "others counted": tabulate_rates(is_attempt, is_other & is_matched, contents),
        "owners' takes refused": tabulate_rates(~agrees, is_same & is_matched, contents),
        "others' takes refused": tabulate_rates(~agrees, is_other & is_matched, contents),
    }
