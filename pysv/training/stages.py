"""The stages between the prepared data and the weights file, in the order in which they run."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pysv.methods import ALL_METHODS
from pysv.tables import encoder, map_adaptation, phonetic_projection, spotter, template
from pysv.training.backends.backend import fit_backend
from pysv.training.backends.challenge import fit_challenge_backend
from pysv.training.config import RecipeConfig
from pysv.training.data.split import SpeakerSplit
from pysv.training.data.store import SpeechStore
from pysv.training.networks.encoder_batches import BatchSource
from pysv.training.networks.neural_vad import train_neural_vad
from pysv.training.networks.signal_check import fit_speed_classifiers
from pysv.training.networks.stages import build_encoder_records, build_spotter_records
from pysv.training.projections.codebook import train_codebook
from pysv.training.projections.codebook_cohort import refit_cohort
from pysv.training.projections.phonetic import fit_phonetic_projection
from pysv.training.projections.templates import train_templates
from pysv.training.published import gmm, vq_dtw
from pysv.training.published.conditions import Condition, iterate_conditions
from pysv.training.runner import Progress, StageResult

NEURAL_VAD_TAG = "NVAD"  # JSON for pysv/data. It is compiled into the core, not into weights.
SIGNAL_CHECK_TAG = "SIGC"  # The same.


@dataclass(frozen=True)
class StageContext:
    config: RecipeConfig
    speech: SpeechStore
    noise: SpeechStore
    split: SpeakerSplit
    records: Mapping[str, bytes]  # The reused records and those of earlier stages.
    directory: Path  # For this stage's checkpoints and caches.
    data_directory: Path  # For caches that depend only on the data, which all models share.
    rng: Generator  # Seeded by the configuration's seed and the stage's name.
    progress: Progress

    @property
    def run_options(self) -> dict[str, Any]:
        return {"seed": self.config.seed, "directory": self.directory, "progress": self.progress}

    def list_noises(self) -> list[NDArray[np.int16]]:
        return [self.noise.get_samples(index) for index in range(len(self.noise))]


class Stage(NamedTuple):
    name: str
    # The fields of RecipeConfig that it reads. It runs if the first, its settings, is present.
    config_keys: tuple[str, ...]
    run: Callable[[StageContext, Any], StageResult]  # Receives its settings too.
    output_tags: tuple[str, ...] = ()  # It is skipped if the configuration reuses all of these.
    required_tags: tuple[str, ...] = ()  # The records that it needs.
    optional_tags: tuple[str, ...] | None = ()  # Those that it reads if present; None means all.


def _run_neural_vad(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.training, context.list_noises()
    layers = train_neural_vad(context.rng, *data, settings, context.progress)
    return StageResult({NEURAL_VAD_TAG: json.dumps(layers).encode() + b"\n"})


def _run_signal_check(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.training
    classifiers = fit_speed_classifiers(context.rng, *data, settings, context.progress)
    return StageResult({SIGNAL_CHECK_TAG: json.dumps(classifiers).encode() + b"\n"})


def _run_spotter(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.training, context.noise
    return StageResult(build_spotter_records(*data, settings, **context.run_options))


def _run_encoder(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.training, context.noise, context.records.get(spotter.TAG)
    return StageResult(build_encoder_records(*data, settings, **context.run_options))


def _run_templates(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.training, context.list_noises()
    record = train_templates(context.rng, *data, settings, context.progress)
    return StageResult({template.TAG: record})


def _run_phonetic(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.training, context.records[template.TAG]
    record = fit_phonetic_projection(context.rng, *data, settings, context.progress)
    return StageResult({phonetic_projection.TAG: record})


def _run_codebook(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.training, context.list_noises()
    record = train_codebook(context.rng, *data, settings, context.progress)
    return StageResult({map_adaptation.TAG: record})


def _run_codebook_cohort(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.training, context.noise
    source = BatchSource(*data, settings.batches, context.config.seed, context.progress)
    record = context.records[map_adaptation.TAG]
    record = refit_cohort(context.rng, record, source, settings, context.progress)
    return StageResult({map_adaptation.TAG: record})


def _run_backend(context: StageContext, settings: Any) -> StageResult:
    extractor = {tag: record for tag, record in context.records.items() if tag != NEURAL_VAD_TAG}
    data = context.speech, context.split.held_out, context.noise
    options: dict[str, Any] = context.run_options
    options["directory"] = context.data_directory / "episodes"
    options["directory"].mkdir(exist_ok=True)
    records: dict[str, bytes] = {}
    summaries = {}
    for name in context.config.methods:
        method = ALL_METHODS[name]
        fitted, summaries[name] = fit_backend(method, extractor, *data, settings, **options)
        records |= fitted
    return StageResult(records, summaries)


def _run_challenge(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.held_out, context.noise
    options = context.run_options
    options["directory"] = context.data_directory / "episodes"
    return StageResult(*fit_challenge_backend(context.records, *data, settings, **options))


def _run_gmm_background(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.training, context.config.features
    record = gmm.fit_gmm_background(context.rng, *data, settings, context.progress)
    return StageResult({gmm.TAG: record})


def _run_gmm_thresholds(context: StageContext, _settings: Any) -> StageResult:
    methods, background = context.config.methods, context.records[gmm.TAG]
    conditions = _iterate_conditions(context, is_text_dependent=False)
    return StageResult(gmm.fit_gmm_thresholds(methods, background, conditions))


def _run_cohort(context: StageContext, settings: Any) -> StageResult:
    data = context.speech, context.split.training, context.config.features
    return StageResult(vq_dtw.build_cohort(context.rng, *data, settings.cohort_size))


def _run_vq_dtw_thresholds(context: StageContext, settings: Any) -> StageResult:
    phrase_sets, free_speech_sets = (
        [
            vq_dtw.build_trial_set(context.rng, condition.dataset, context.config.features)
            for condition in _iterate_conditions(context, is_text_dependent)
        ]
        for is_text_dependent in (True, False)
    )
    records: dict[str, bytes] = {}
    for method in context.config.methods:
        trial_sets = (
            phrase_sets if ALL_METHODS[method].is_phrase else free_speech_sets + phrase_sets
        )
        records |= vq_dtw.fit_vq_dtw_thresholds(method, trial_sets, settings)
    return StageResult(records)


def _iterate_conditions(context: StageContext, is_text_dependent: bool) -> Iterator[Condition]:
    data = context.speech, context.split.held_out, context.list_noises()
    conditions = iterate_conditions(
        context.rng, *data, context.config.conditions, is_text_dependent
    )
    for index, condition in enumerate(conditions):
        context.progress(index, 0)  # The number of conditions is not known in advance.
        yield condition


_PUBLISHED_KEYS = "features", "methods", "conditions"

STAGES = (
    Stage("neural-vad", ("neural_vad",), _run_neural_vad),
    Stage("signal-check", ("signal_check",), _run_signal_check),
    Stage("spotter", ("spotter",), _run_spotter, (spotter.TAG,)),
    Stage("encoder", ("encoder",), _run_encoder, (encoder.TAG,), (), (spotter.TAG,)),
    Stage("templates", ("templates",), _run_templates, (template.TAG,)),
    Stage("phonetic", ("phonetic",), _run_phonetic, (phonetic_projection.TAG,), (template.TAG,)),
    Stage("codebook", ("codebook",), _run_codebook, (map_adaptation.TAG,)),
    Stage("codebook-cohort", ("codebook_cohort",), _run_codebook_cohort, (), (map_adaptation.TAG,)),
    Stage("backend", ("backend", "methods"), _run_backend, optional_tags=None),
    Stage(
        "challenge", ("challenge",), _run_challenge, (), (encoder.TAG, spotter.TAG, template.TAG)
    ),
    Stage("gmm-background", ("gmm", "features"), _run_gmm_background, (gmm.TAG,)),
    Stage("gmm-thresholds", ("gmm", *_PUBLISHED_KEYS), _run_gmm_thresholds, (), (gmm.TAG,)),
    Stage("cohort", ("vq_dtw", "features"), _run_cohort, ("FEAT", "COHO")),
    Stage("vq-dtw-thresholds", ("vq_dtw", *_PUBLISHED_KEYS), _run_vq_dtw_thresholds),
)
