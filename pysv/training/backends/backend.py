"""From an extractor and held-out speakers to the records of a back end."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pysv.formats.setup import Setup
from pysv.formats.weights import get_calibration_tag
from pysv.methods import Method
from pysv.reference.methods.fusion import compute_logits
from pysv.status import PysvError
from pysv.tables import encoder, fusion, matcher, spotter
from pysv.tables.fusion import DEFAULT_THRESHOLD, Output
from pysv.tables.fusion_weights import FusionWeights
from pysv.training.backends import outputs
from pysv.training.backends.assembly import assemble_weights
from pysv.training.backends.cache import load_or_collect_trials, load_or_render_episodes
from pysv.training.backends.episodes import (
    VALID,
    Episode,
    EpisodeSampler,
    EpisodeSettings,
)
from pysv.training.backends.inputs import get_inputs, select_triggered
from pysv.training.backends.outputs import FitSettings
from pysv.training.backends.phrase_output import fit_spotted_phrase_output
from pysv.training.backends.summary import summarize_trials
from pysv.training.backends.trials import Trials, collect_trials, make_permissive_setup
from pysv.training.data.store import SpeechStore

type Records = dict[str, bytes]

_TRANSFER_EPISODE_COUNT = 200
_TRANSFER_SECONDS = 2.5  # Free speech of about the length of a phrase.
_TRANSFER_QUANTILE = 0.97


@dataclass(frozen=True)
class BackendSettings:
    episodes: EpisodeSettings = field(default_factory=EpisodeSettings)
    fit: FitSettings = field(default_factory=FitSettings)
    # With fewer usable held-out speakers, the built-in fusion is kept and its thresholds shifted.
    min_speaker_count: int = 40


def fit_backend(
    method: Method,
    extractor: Mapping[str, bytes],
    store: SpeechStore,
    speakers: Collection[str],
    noises: SpeechStore,
    settings: BackendSettings,
    *,
    seed: int,
    directory: Path,
    progress: Callable[[int, int], None],
) -> tuple[Records, dict[str, Any]]:
    """The back end's records and a summary for the report. The extractor must not have been
    trained on `speakers`. `directory` caches episodes and trials, for any extractor."""
    torch.set_num_threads(1)  # The same sums in the same order, on any number of cores.
    sampler = EpisodeSampler(store, speakers, noises, settings.episodes)
    speaker_count = sampler.phrase_speaker_count if method.is_phrase else len(sampler.speakers)
    has_enough_speakers = speaker_count >= settings.min_speaker_count
    count = settings.episodes.count
    if not has_enough_speakers:
        count = min(count, _TRANSFER_EPISODE_COUNT)
    draw_episode: Callable[[np.random.Generator], Episode]
    if not method.is_phrase:
        kind, draw_episode = "speech", sampler.draw_speech_episode
    elif has_enough_speakers:
        kind, draw_episode = "phrase", sampler.draw_phrase_episode
    else:
        kind = "short speech"
        draw_episode = partial(sampler.draw_speech_episode, max_seconds=_TRANSFER_SECONDS)

    key = f"{kind} {sampler.describe()}"

    def iterate_episodes() -> Iterator[Episode]:
        episodes = load_or_render_episodes(draw_episode, count, seed, directory, key)
        for index, episode in enumerate(episodes):
            yield episode
            progress(index + 1, count)

    def get_trials(records: Mapping[str, bytes]) -> Trials:
        setup = make_permissive_setup(method, records)
        trials_key = f"{key} {seed} {count} {fusion.FEATURE_COUNT} {setup.weights.data!r}"
        return load_or_collect_trials(
            lambda: collect_trials(setup, iterate_episodes()), directory, trials_key
        )

    trials = get_trials(extractor)
    if not (len(trials.features) and trials.is_impostor.any()):
        raise PysvError(
            f"{method.name} enrolled none of the {len(sampler.speakers)} held-out speakers, or "
            "refused all their probes; each needs two utterances with 2 s of speech or more"
        )
    if has_enough_speakers:
        records = fit_records(method, extractor, trials, settings.fit, seed)
    else:
        built_in = Setup.of(method.name).weights.records
        records = transfer_records(method, built_in, get_trials(built_in), trials)
    return records, {
        "fusion": "fitted" if has_enough_speakers else "built-in, with shifted thresholds",
        "usable speakers": speaker_count,
        "episodes": count,
        **(summarize_trials(method, records, trials) if has_enough_speakers else {}),
    }


def fit_records(
    method: Method, extractor: Collection[str], trials: Trials, settings: FitSettings, seed: int
) -> Records:
    """Fits every output, the thresholds and, if the tags in `extractor` have one, the spotter's
    trigger."""
    inputs = get_inputs(method, is_lite=encoder.TAG not in extractor)
    speaker, calibration = outputs.fit_speaker_output(
        trials, inputs[Output.SPEAKER], settings, seed
    )
    sums, records = {Output.SPEAKER: speaker}, {get_calibration_tag(method.id): calibration.pack()}
    negative_masks = {Output.SPEAKER_AGREEMENT: trials.is_impostor & (trials.content == VALID)}
    if method.is_phrase:
        is_accepted = speaker.evaluate(trials.features) >= DEFAULT_THRESHOLD
        sums[Output.PHRASE] = outputs.fit_phrase_output(trials, is_accepted, settings)
        if spotter.TAG in extractor:
            trigger = outputs.fit_trigger(trials, settings, seed)
            records[matcher.TRIGGER_TAG] = trigger.pack()
            is_triggered = select_triggered(trigger, trials.features)
            sums[Output.PHRASE_ANY_SPEAKER] = fit_spotted_phrase_output(
                trials, is_triggered, is_accepted, settings.attempt_miss_rate
            )
        else:
            sums[Output.PHRASE_ANY_SPEAKER] = outputs.fit_any_speaker_output(
                trials, inputs[Output.PHRASE_ANY_SPEAKER], settings, seed
            )
        negative_masks[Output.PHRASE_AGREEMENT] = trials.is_same_speaker & (trials.content != VALID)
    for output, is_negative in negative_masks.items():
        is_speaker = output is Output.SPEAKER_AGREEMENT
        rate = settings.disagreement_rate if is_speaker else settings.phrase_disagreement_rate
        sums[output] = outputs.fit_agreement_output(
            trials, inputs[output], is_negative, rate, method.is_phrase, settings, seed
        )
    return records | assemble_weights(sums).pack(method)


def transfer_records(
    method: Method, built_in: Mapping[str, bytes], built_in_trials: Trials, trials: Trials
) -> Records:
    """The built-in back end, offset for another extractor. The trials are from the same episodes.

    The speaker output gives the same impostors the same upper tail as with the built-in extractor.
    Each agreement output gives genuine utterances the same lower tail.
    """
    weights = FusionWeights.unpack(built_in, method)

    def compute_tail(each: Trials, output: Output) -> float:
        scores = compute_logits(weights, each.features.astype(float))[output]
        if output == Output.SPEAKER or not each.is_target.any():
            return float(np.quantile(scores[each.is_impostor], _TRANSFER_QUANTILE))
        return float(np.quantile(scores[each.is_target], 1 - _TRANSFER_QUANTILE))

    dense = weights.dense.copy()
    for output in Output.SPEAKER, Output.SPEAKER_AGREEMENT:
        offset = compute_tail(built_in_trials, output) - compute_tail(trials, output)
        dense[output, fusion.Feature.BIAS] += offset
    tags = get_calibration_tag(method.id), matcher.TRIGGER_TAG
    copied = {tag: built_in[tag] for tag in tags if tag in built_in}
    return copied | weights._replace(dense=dense).pack(method)
