"""Error rates when every recording, enrollment included, passes through one simulated device."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from numpy.random import Generator
from scipy import signal

from bench.corpus import Samples as Int16Samples
from bench.report import format_table
from bench.trials import (
    Benchmark,
    Metrics,
    format_errors,
    make_rng,
    run_trials,
    subsample_nontargets,
    summarize_results,
)
from pysv.evaluation.runner import Transform
from pysv.params import SAMPLE_RATE
from pysv.session import Setup
from pysv.simulation.devices import HELD_OUT_FAMILIES, make_device
from pysv.simulation.noises import make_music
from pysv.simulation.scenes import add_background
from pysv.simulation.signals import Samples, make_time_axis, round_to_int16, set_level

type Recorder = Callable[[Generator, Samples], np.ndarray]

# In all but `phrase`, the speakers shared a real microphone too, which is the harder case.
COLUMNS = (
    ("phrase", "phrase"),
    ("phrase-lite", "phrase"),
    ("phrase", "field-same-session"),
    ("speech", "speech-one-mic"),
    ("speech-lite", "speech-one-mic"),
)
_NONTARGET_FRACTIONS = {"phrase": 0.25}
_DRAW_COUNT = 2  # Devices from each held-out family.
_FLOOR_DB = 50  # Of the white noise floor, under the speech.
_NARROWBAND_RATE = 8000
_MU = 255


def _record_telephone(_: Generator, samples: Samples) -> np.ndarray:
    """300 to 3400 Hz, at 8 kHz, in 8-bit mu-law."""
    bandpass = signal.butter(6, (300, 3400), "bandpass", fs=SAMPLE_RATE, output="sos")
    linear = np.clip(signal.sosfilt(bandpass, samples)[::2] / 32768, -1, 1)
    codes = np.round(127 * np.log1p(_MU * np.abs(linear)) / np.log1p(_MU))
    return 32768 * np.sign(linear) * np.expm1(codes / 127 * np.log1p(_MU)) / _MU


def _add_tone(_: Generator, samples: Samples) -> Samples:
    return samples + set_level(np.sin(2 * np.pi * 3000 * make_time_axis(len(samples))), 20)


@cache
def _get_music() -> np.ndarray:
    return make_music(make_rng("music"), 120 * SAMPLE_RATE)


def swap_sample_pairs(_: Generator, samples: Samples) -> Samples:
    return samples[np.arange(len(samples) // 2 * 2) ^ 1]


def double_samples(_: Generator, samples: Samples) -> Samples:
    return samples[np.arange(len(samples)) & ~1]


# Each recorder with its output sample rate. A number is a level in dB under the speech.
DEVICES: dict[str, tuple[Recorder, int]] = {
    "clean": (lambda _, samples: samples, SAMPLE_RATE),
    "8k": (lambda _, samples: signal.resample_poly(samples, 1, 2), _NARROWBAND_RATE),
    "telephone": (_record_telephone, _NARROWBAND_RATE),
    "tone-20": (_add_tone, SAMPLE_RATE),
    "hiss-10": (lambda rng, x: x + set_level(rng.standard_normal(len(x)), 10), SAMPLE_RATE),
    "music-10": (lambda rng, x: add_background(rng, x, _get_music(), 10), SAMPLE_RATE),
    "swapped-pairs": (swap_sample_pairs, SAMPLE_RATE),
    "doubled-samples": (double_samples, SAMPLE_RATE),
} | {
    f"{family}-{letter}": (make_device(make_rng(family + letter), [family]).record, SAMPLE_RATE)
    for family in HELD_OUT_FAMILIES
    for letter in "abcdefgh"[:_DRAW_COUNT]
}


@lru_cache(1)
def _make_transform(device: str, set_name: str) -> Transform:
    """Keeps its outputs, so that the methods that use `set_name` share one simulation."""
    record, output_rate = DEVICES[device]
    outputs: dict[str, Int16Samples] = {}

    def transform_utterance(
        name: str, samples: Int16Samples, _rate: int
    ) -> tuple[Int16Samples, int]:
        if name not in outputs:
            rng, padded = make_rng(name), np.pad(set_level(samples), SAMPLE_RATE // 2)
            floor = set_level(rng.standard_normal(len(padded), np.float32), _FLOOR_DB)
            outputs[name] = round_to_int16(record(rng, padded + floor))
        return outputs[name], output_rate

    return transform_utterance


def measure_device(benchmark: Benchmark, method: str, set_name: str, device: str) -> Metrics:
    def compute_metrics(setup: Setup) -> Metrics:
        fraction = _NONTARGET_FRACTIONS.get(set_name, 1)
        dataset = subsample_nontargets(benchmark.load_set(set_name), fraction)
        return summarize_results(run_trials(dataset, setup, _make_transform(device, set_name)))

    return benchmark.get_metrics(method, set_name, device, compute_metrics)


def build_table(benchmark: Benchmark) -> str:
    header = ["Device", *(f"`{method}` on `{set_name}`" for method, set_name in COLUMNS)]
    rows = [
        [device, *(_format_cell(measure_device(benchmark, *column, device)) for column in COLUMNS)]
        for device in DEVICES
    ]
    return format_table(header, rows)


def _format_cell(metrics: Metrics) -> str:
    return "refused" if metrics["failed_enrollments"] == 100 else format_errors(metrics)
