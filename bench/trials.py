"""Runs trials on the C core at the default threshold, and caches the resulting metrics."""

import hashlib
import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from bench.corpus import Samples, compute_audio_key, get_cache_directory, load_dataset
from bench.report import ROOT
from pysv.evaluation import Dataset, Results, evaluate, read_dataset
from pysv.evaluation.runner import Transform
from pysv.formats.weights import Weights
from pysv.native import _core
from pysv.session import Setup
from pysv.simulation.signals import round_to_int16

PHRASE_METHODS = ("phrase", "phrase-lite")
SPEECH_METHODS = ("speech", "speech-lite")
MAIN_METHODS = PHRASE_METHODS + SPEECH_METHODS

type Metrics = dict[str, Any]  # JSON values. Rates are in percent.

_load_dataset = lru_cache(3)(load_dataset)


@dataclass(frozen=True)
class Benchmark:
    corpus: Path
    weights: Mapping[str, Weights] = field(default_factory=dict)  # By method; else the built-in.
    model_stride: int = 1  # Uses every n-th model of each set, for a quick run.

    def make_setup(self, method: str) -> Setup:
        return Setup.of(method, self.weights.get(method))

    def load_set(self, name: str, trials_name: str = "trials") -> Dataset:
        dataset = _load_dataset(self.corpus / name, trials_name)
        models = dict(list(dataset.models.items())[:: self.model_stride])
        selected = dataset.select_trials(trial.model in models for trial in dataset.trials)
        return replace(selected, models=models)

    def get_metrics(
        self, method: str, set_name: str, condition: str, measure: Callable[[Setup], Metrics]
    ) -> Metrics:
        """The cached result of `measure`. The key covers the weights, the compiled core, the
        audio, the simulation and the source file of `measure`."""
        setup = self.make_setup(method)
        key = hashlib.sha256(setup.weights.runtime_data)
        source_path = Path(measure.__code__.co_filename)
        key.update(_hash_code(source_path) + _get_audio_key(self.corpus / set_name))
        key.update(repr((method, set_name, condition, self.model_stride)).encode())
        path = get_cache_directory() / "metrics" / f"{key.hexdigest()[:24]}.json"
        if not path.exists():
            metrics = measure(setup)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(metrics))
        return json.loads(path.read_text())


def run_trials(dataset: Dataset, setup: Setup, transform: Transform | None = None) -> Results:
    return evaluate(dataset, setup, transform=transform, workers=1)


def summarize_results(results: Results) -> Metrics:
    """FAR and FRR if there are such trials, and the EER if there are both."""
    accepted, is_target = results.accepted, results.is_target
    model_count = len({trial.model for trial in results.dataset.trials})
    rates = {"failed_enrollments": 1 - len(results.profiles) / model_count}
    if is_target.any():
        rates |= {
            "frr": 1 - accepted[is_target].mean(),
            "refused": results.refused[is_target].mean(),
        }
    if not is_target.all():
        rates["far"] = accepted[~is_target].mean()
    if "frr" in rates and "far" in rates:
        rates["eer"] = results.figures()["eer"]
    return {name: 100 * float(rate) for name, rate in rates.items()}


def format_rate(percent: float) -> str:
    return f"{percent:.{0 if percent >= 20 else 1}f}"


def format_errors(metrics: Metrics) -> str:
    """FAR/FRR, or the one of them that was measured."""
    return "/".join(format_rate(metrics[name]) for name in ("far", "frr") if name in metrics)


def make_rng(name: str) -> Generator:
    """A generator seeded by `name`, so that a draw does not depend on the order of the trials."""
    return np.random.default_rng(zlib.crc32(name.encode()))


def get_samples(dataset: Dataset, name: str) -> Samples:
    assert dataset.samples is not None
    return dataset.samples[name]


def transform_probes(
    dataset: Dataset, transform: Callable[[Generator, Samples], np.ndarray]
) -> Dataset:
    """Replaces each probe by a transformed copy, and leaves the enrollment utterances."""
    utterances, samples = dict(dataset.utterances), dict(dataset.samples or {})
    copies = {trial.utterance: f"{trial.utterance}-transformed" for trial in dataset.trials}
    for name, copy in copies.items():
        utterances[copy] = utterances[name]
        samples[copy] = round_to_int16(transform(make_rng(name), samples[name]))
    trials = [trial._replace(utterance=copies[trial.utterance]) for trial in dataset.trials]
    return Dataset(utterances, dataset.models, trials, samples)


def subsample_nontargets(dataset: Dataset, fraction: float) -> Dataset:
    draws = make_rng("trials").random(len(dataset.trials)) < fraction
    pairs = zip(dataset.trials, draws, strict=True)
    return dataset.select_trials(trial.is_target or is_drawn for trial, is_drawn in pairs)


@cache
def _get_audio_key(directory: Path) -> bytes:
    lists = b"".join(path.read_bytes() for path in sorted(directory.iterdir()) if path.is_file())
    return compute_audio_key(read_dataset(directory)).encode() + hashlib.sha256(lists).digest()


@cache
def _hash_code(source_path: Path) -> bytes:
    simulation = sorted((ROOT / "pysv" / "simulation").rglob("*.py"))
    paths = Path(_core.__file__), Path(__file__), source_path, *simulation
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()
