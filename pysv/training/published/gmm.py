"""Fits the universal background model and the default thresholds of the gmm-* methods."""

import math
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator
from pydantic import PositiveInt

from pysv.audio import from_array
from pysv.engines import Engine
from pysv.evaluation import evaluate
from pysv.formats.weights import Weights, get_calibration_tag
from pysv.methods import METHODS
from pysv.native.gmm import quantize_mixture
from pysv.params import HOP, SAMPLE_RATE
from pysv.reference.capture import Capture
from pysv.reference.frontend.lynch_vad import LynchVad
from pysv.reference.methods.gmm import Background
from pysv.reference.methods.paper_features import compute_paper_features
from pysv.reference.models.em import init_mixture, train_em
from pysv.reference.models.gmm import compute_log_likelihoods, compute_variance_floor
from pysv.reference.types import Floats
from pysv.session import Calibration, Setup
from pysv.simulation.signals import round_to_int16
from pysv.status import PysvError, Refusal
from pysv.tables.paper_features import COEFFICIENTS, WIDTH
from pysv.training.data.selection import draw_audio, draw_subset, group_by_speaker
from pysv.training.data.store import SpeechStore
from pysv.training.published.conditions import (
    DEFAULT_FAR_INDEX,
    Condition,
    fit_thresholds,
    limit_bandwidth,
)

TAG = "BACK"

_SPEAKER_HOPS = 3 * SAMPLE_RATE // HOP  # Of speech, from each speaker.
_NARROWBAND_INTERVAL = 4  # One speaker in this many is added at 8 kHz bandwidth too.
_FRAME_STRIDE = 3
_FLOOR_PERCENTILE = 0.5  # Of the training frames' log likelihoods.


@dataclass(frozen=True)
class GmmSettings:
    component_count: PositiveInt = 64
    max_iterations: PositiveInt = 25
    max_speaker_count: PositiveInt = 2000


def fit_gmm_background(
    rng: Generator,
    store: SpeechStore,
    speakers: Collection[str],
    features: str,
    settings: GmmSettings,
    progress: Callable[[int, int], None],
) -> bytes:
    """The record TAG, with no narrowband margin."""
    all_utterances = list(group_by_speaker(store, speakers).values())
    selected = draw_subset(rng, all_utterances, settings.max_speaker_count)
    extract_features, blocks = partial(compute_paper_features, features), []
    for speaker_index, indices in enumerate(selected):
        clips = [draw_audio(rng, store, indices, _SPEAKER_HOPS)]
        if speaker_index % _NARROWBAND_INTERVAL == 0:  # Or all narrowband voices would score high.
            clips.append(round_to_int16(limit_bandwidth(clips[0])))
        for clip in clips:
            with suppress(Refusal):
                audio = from_array(clip, SAMPLE_RATE)
                blocks += list(Capture().iterate_blocks(audio, extract_features, LynchVad()))
        progress(speaker_index + 1, len(selected))
    if not blocks:
        raise PysvError(
            f"the VAD found no speech in the audio of {len(selected)} training speakers"
        )
    rows = np.concatenate(blocks)[::_FRAME_STRIDE, : COEFFICIENTS[features]]
    variance_floor = compute_variance_floor(rows)
    initial = init_mixture(rows, settings.component_count, variance_floor)
    mixture = train_em(rows, initial, variance_floor, max_passes=settings.max_iterations)[0]
    floor_nats = np.percentile(compute_log_likelihoods(rows, mixture), _FLOOR_PERCENTILE)
    components = quantize_mixture(mixture, WIDTH)
    return Background(features, floor_nats / math.log(2), 0, components).pack()


def fit_gmm_thresholds(
    methods: Collection[str], background_record: bytes, conditions: Iterable[Condition]
) -> dict[str, bytes]:
    """The background with its narrowband margin, and each method's thresholds."""
    background = Background.unpack(background_record)
    tags = {name: get_calibration_tag(METHODS[name].id) for name in methods}
    placeholders = dict.fromkeys(
        tags.values(), Calibration((0.0,) * (DEFAULT_FAR_INDEX + 1)).pack()
    )
    weights = Weights.from_records({TAG: background_record} | placeholders)
    wideband: dict[str, list[Floats]] = {name: [] for name in methods}
    narrowband: dict[str, list[Floats]] = {name: [] for name in methods}
    for dataset, is_narrowband in conditions:
        for name in methods:
            setup = Setup.of(name, weights, features=background.features)
            engine = Engine("c" if setup.method.has_fixed_point else "float")
            scores = evaluate(dataset, setup, engine, workers=1).scores
            (narrowband if is_narrowband else wideband)[name].append(scores)

    def fit_default_threshold(score_sets: list[Floats]) -> float:
        return fit_thresholds(score_sets).thresholds[DEFAULT_FAR_INDEX]

    gaps = [fit_default_threshold(narrowband[n]) - fit_default_threshold(wideband[n]) for n in tags]
    margin = max(0, *gaps)
    records = {TAG: background._replace(narrow_margin=margin).pack()}
    for name, tag in tags.items():
        penalized = [scores - margin for scores in narrowband[name]]
        records[tag] = fit_thresholds(wideband[name] + penalized).pack()
    return records
