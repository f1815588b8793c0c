"""Counts the non-speech sounds that are accepted as a probe or as an enrollment."""

from functools import cache
from pathlib import Path

import numpy as np

from bench.corpus import Samples, load_noises
from bench.report import format_table
from bench.robustness.enrollment import try_enrollment
from bench.robustness.perturbations import FULL_SCALE, scale_to_peak
from bench.trials import MAIN_METHODS, Benchmark, Metrics, make_rng, run_trials
from pysv.evaluation import Dataset, Trial
from pysv.evaluation.dataset import Utterance
from pysv.methods import METHODS
from pysv.params import SAMPLE_RATE
from pysv.session import Setup
from pysv.simulation.noises import NOISE_GENERATORS, make_disconnected_input
from pysv.simulation.signals import round_to_int16

_METHODS = (*MAIN_METHODS, "vq", "dtw", "vq-dtw", "gmm-kmeans")
_DRAW_COUNT = 40  # From each generator.
_PROFILE_COUNT = 20


@cache
def _synthesize_sounds() -> dict[str, Samples]:
    """1 to 3.5 s at a random level. Every second sound starts and ends in near silence."""
    sounds = {f"constant {x}": np.full(2 * SAMPLE_RATE, x, np.int16) for x in (0, -1, FULL_SCALE)}
    for generator in NOISE_GENERATORS:
        rng = make_rng(generator.__name__)
        for index in range(_DRAW_COUNT):
            sound = generator(rng, int(rng.uniform(1, 3.5) * SAMPLE_RATE))
            if generator is not make_disconnected_input:
                sound = scale_to_peak(sound, FULL_SCALE * 10 ** (rng.uniform(-45, 0) / 20))
            if index % 2:
                sound = np.pad(sound, SAMPLE_RATE // 2)
                sound = sound + rng.normal(0, np.abs(sound).max() / 1000, len(sound))
            sounds[f"{generator.__name__} {index}"] = round_to_int16(sound)
    return sounds


def _count_accepts(dataset: Dataset, setup: Setup, sounds: dict[str, Samples]) -> Metrics:
    models = list(dataset.models)[:: max(len(dataset.models) // _PROFILE_COUNT, 1)]
    trials = [Trial(model, name, False) for name in sounds for model in models[:_PROFILE_COUNT]]
    utterances = dataset.utterances | {name: Utterance(Path(name), name) for name in sounds}
    samples = {**(dataset.samples or {}), **sounds}
    results = run_trials(Dataset(utterances, dataset.models, trials, samples), setup)
    enrolled_count = sum(bool(try_enrollment(setup, [sound])) for sound in sounds.values())
    return {
        "accepted": f"{results.accepted.sum()}/{len(trials)}",
        "enrolled": f"{enrolled_count}/{len(sounds)}",
    }


def _measure_method(benchmark: Benchmark, method: str) -> list[str]:
    set_name = "phrase" if METHODS[method].is_phrase else "speech-one-mic"

    def compute_metrics(setup: Setup) -> Metrics:
        dataset, recorded = benchmark.load_set(set_name), benchmark.corpus / "noise" / "test"
        sound_sets = {"synthetic": _synthesize_sounds(), "recorded": load_noises(recorded)}
        return {kind: _count_accepts(dataset, setup, sounds) for kind, sounds in sound_sets.items()}

    metrics = benchmark.get_metrics(method, set_name, "non-speech", compute_metrics)
    return [cell for counts in metrics.values() for cell in counts.values()]


def build_table(benchmark: Benchmark) -> str:
    header = ["Method", "Synthetic: accepted", "enrolled", "Recorded: accepted", "enrolled"]
    return format_table(header, [[f"`{m}`", *_measure_method(benchmark, m)] for m in _METHODS])
