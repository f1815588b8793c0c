"""Whether every word counts: the owner says another phrase, or omits the last word."""

import numpy as np
from numpy.random import Generator

from bench.corpus import Samples
from bench.report import format_table
from bench.trials import PHRASE_METHODS, Benchmark, format_rate, run_trials, transform_probes
from pysv.evaluation import Dataset
from pysv.simulation.signals import POWER_FRAME, compute_frame_power

WRONG_PHRASE_SETS = ("phrase", "field-off-axis", "field-poor-mic")


def remove_last_word(rng: Generator, samples: Samples) -> Samples:
    """Cuts a phrase of three words at the quietest 90 ms from 55% to 80% of its speech."""
    power = np.convolve(compute_frame_power(samples.astype(np.float32)), np.ones(9), "same")
    first, *_, last = np.flatnonzero(power > power.max() / 300)
    start, end = (round(first + fraction * (last - first)) for fraction in (0.55, 0.8))
    return samples[: (start + power[start:end].argmin()) * POWER_FRAME]


def select_label(dataset: Dataset, is_target: bool) -> Dataset:
    return dataset.select_trials(trial.is_target == is_target for trial in dataset.trials)


def build_table(benchmark: Benchmark) -> str:
    datasets = {
        f"Wrong phrase, `{name}`": select_label(
            benchmark.load_set(name, "trials_wrong_phrase"), False
        )
        for name in WRONG_PHRASE_SETS
    }
    targets = select_label(benchmark.load_set("phrase"), True)
    datasets["Last word missing, `phrase`"] = transform_probes(targets, remove_last_word)
    setups = [benchmark.make_setup(method) for method in PHRASE_METHODS]
    rows = [
        [label, len(dataset.trials)]
        + [format_rate(100 * run_trials(dataset, setup).accepted.mean()) for setup in setups]
        for label, dataset in datasets.items()
    ]
    return format_table(["Probe", "Trials", *(f"`{name}`" for name in PHRASE_METHODS)], rows)
