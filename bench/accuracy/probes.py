"""Error rates with unusual probes and enrollments, derived from a test set."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from bench.corpus import Samples
from bench.report import format_table
from bench.trials import (
    MAIN_METHODS,
    PHRASE_METHODS,
    SPEECH_METHODS,
    Benchmark,
    Metrics,
    format_errors,
    get_samples,
    make_rng,
    run_trials,
    subsample_nontargets,
    summarize_results,
    transform_probes,
)
from pysv.evaluation import Dataset, Trial
from pysv.params import SAMPLE_RATE
from pysv.session import Setup
from pysv.simulation.noises import make_hiss
from pysv.simulation.scenes import join_segments
from pysv.simulation.signals import add_noise, round_to_int16, set_level, trim_silence

_SEQUENCE_SPEAKERS = 8
_SEQUENCE_COUNT = 120
_PHRASE_NONTARGET_FRACTION = 0.25


def make_impostor_sequences(dataset: Dataset) -> Dataset:
    """Probes in which _SEQUENCE_SPEAKERS impostors speak in turn. Each is scored against every
    model for which all of its parts are non-target trials."""
    models_by_probe, probes_by_model = defaultdict(set), defaultdict(list)
    for model, probe, is_target in dataset.trials:
        if not is_target:
            models_by_probe[probe].add(model)
            probes_by_model[model].append(probe)
    rng, trials = make_rng("sequences"), []
    utterances, samples = dict(dataset.utterances), dict(dataset.samples or {})
    for index, model in enumerate(rng.choice(sorted(probes_by_model), _SEQUENCE_COUNT)):
        shuffled = rng.permutation(probes_by_model[model]).tolist()
        parts = list({utterances[probe].speaker: probe for probe in shuffled}.values())
        parts = parts[:_SEQUENCE_SPEAKERS]
        name = f"sequence-{index}"
        segments = [trim_silence(set_level(get_samples(dataset, probe))) for probe in parts]
        utterances[name] = utterances[parts[0]]
        samples[name] = round_to_int16(join_segments(segments, 0.2))
        models = set.intersection(*(models_by_probe[probe] for probe in parts))
        trials += [Trial(model, name, False) for model in sorted(models)]
    return Dataset(utterances, dataset.models, trials, samples)


def _shorten_probes(seconds: float) -> Callable[[Dataset], Dataset]:
    def cut_middle(_: Generator, samples: Samples) -> np.ndarray:
        speech, length = trim_silence(samples), round(seconds * SAMPLE_RATE)
        return speech[max(len(speech) - length, 0) // 2 :][:length]

    return lambda dataset: transform_probes(dataset, cut_middle)


def _add_hiss_to_probes(min_snr_db: float, max_snr_db: float) -> Callable[[Dataset], Dataset]:
    def add_hiss(rng: Generator, samples: Samples) -> np.ndarray:
        hiss = set_level(make_hiss(rng, len(samples)))
        return add_noise(rng, set_level(samples), hiss, rng.uniform(min_snr_db, max_snr_db))

    return lambda dataset: transform_probes(dataset, add_hiss)


def _keep_first_enrollment_utterance(dataset: Dataset) -> Dataset:
    return replace(dataset, models={model: names[:1] for model, names in dataset.models.items()})


_CONDITIONS: dict[str, tuple[Callable[[Dataset], Dataset], tuple[str, ...]]] = {
    "Probe of 0.7 s": (_shorten_probes(0.7), SPEECH_METHODS),
    "Probe of 1.5 s": (_shorten_probes(1.5), SPEECH_METHODS),
    "Eight impostors in one probe": (make_impostor_sequences, MAIN_METHODS),
    "Probe in hiss, 10 to 30 dB SNR": (_add_hiss_to_probes(10, 30), MAIN_METHODS),
    "Probe in hiss, -5 to 10 dB SNR": (_add_hiss_to_probes(-5, 10), MAIN_METHODS),
    "One enrollment utterance": (_keep_first_enrollment_utterance, PHRASE_METHODS),
}


def measure_condition(benchmark: Benchmark, method: str, condition: str) -> Metrics:
    set_name = "phrase" if method in PHRASE_METHODS else "speech-one-mic"

    def compute_metrics(setup: Setup) -> Metrics:
        dataset = _CONDITIONS[condition][0](benchmark.load_set(set_name))
        if method in PHRASE_METHODS and any(trial.is_target for trial in dataset.trials):
            dataset = subsample_nontargets(dataset, _PHRASE_NONTARGET_FRACTION)
        return summarize_results(run_trials(dataset, setup))

    return benchmark.get_metrics(method, set_name, condition, compute_metrics)


def build_table(benchmark: Benchmark) -> str:
    rows = [
        [condition]
        + [
            format_errors(measure_condition(benchmark, method, condition))
            if method in methods
            else ""
            for method in MAIN_METHODS
        ]
        for condition, (_, methods) in _CONDITIONS.items()
    ]
    return format_table(["Condition", *(f"`{method}`" for method in MAIN_METHODS)], rows)
