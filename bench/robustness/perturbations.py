"""Error rates when only the probe has padding, transients, an offset or an extreme level."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from bench.corpus import Samples, load_noises
from bench.report import format_table
from bench.trials import (
    PHRASE_METHODS,
    Benchmark,
    Metrics,
    format_errors,
    run_trials,
    subsample_nontargets,
    summarize_results,
    transform_probes,
)
from pysv.params import SAMPLE_RATE
from pysv.reference.types import Floats
from pysv.session import Setup
from pysv.simulation.noises import make_breaths
from pysv.simulation.signals import draw_log_uniform, draw_segment

type Perturbation = Callable[[Generator, Floats], Floats]  # In int16 units.
type NoiseSource = Callable[[Generator, int], np.ndarray]

FULL_SCALE = 32767

_PROBE_STRIDE = 2
_NONTARGET_FRACTION = 0.25
_MIN_ROOM_NOISE_SAMPLES = 25 * SAMPLE_RATE  # The longer noise recordings are the steady ones.


def scale_to_peak(samples: Floats, peak: float) -> Floats:
    return samples * (peak / max(np.abs(samples).max(), 1e-9))


def _draw_length(rng: Generator, min_seconds: float, max_seconds: float) -> int:
    return int(rng.uniform(min_seconds, max_seconds) * SAMPLE_RATE)


def _make_colored_noise(rng: Generator, length: int) -> Floats:
    """White, or low-pass filtered by one pole."""
    return lfilter([1], [1, -rng.choice([0, 0.9, 0.99])], rng.standard_normal(length))


def _pad_with_zeros(rng: Generator, speech: Floats) -> Floats:
    return np.pad(speech, (_draw_length(rng, 1, 5), _draw_length(rng, 1, 5)))


def _pad_with_noise(rng: Generator, speech: Floats, make_noise: NoiseSource) -> Floats:
    """The noise is 25 to 40 dB under the speech, and continues during it."""
    padded = _pad_with_zeros(rng, speech)
    noise = make_noise(rng, len(padded))
    return padded + noise * speech.std() / noise.std() * 10 ** (-rng.uniform(25, 40) / 20)


def _add_events(rng: Generator, speech: Floats, make_event: Callable[[], Floats]) -> Floats:
    """One event up to 0.5 s before the speech, and one up to 0.5 s after it."""
    gaps = _draw_length(rng, 0, 0.5), _draw_length(rng, 0, 0.5)
    return np.concatenate([make_event(), np.pad(speech, gaps), make_event()])


def _add_clicks(rng: Generator, speech: Floats) -> Floats:
    """Their peaks range from 10 dB under the peak of `speech` to full scale."""

    def make_click() -> Floats:
        peak = draw_log_uniform(rng, np.abs(speech).max() / 3, FULL_SCALE)
        envelope = np.exp(-np.arange(SAMPLE_RATE // 10) / _draw_length(rng, 0.0005, 0.008))
        return scale_to_peak(_make_colored_noise(rng, len(envelope)) * envelope, peak)

    return _add_events(rng, speech, make_click)


def _add_breaths(rng: Generator, speech: Floats) -> Floats:
    """They are 10 to 25 dB under `speech`."""

    def make_breath() -> Floats:
        breath = np.trim_zeros(make_breaths(rng, SAMPLE_RATE)[: int(0.4 * SAMPLE_RATE)])
        return breath * speech.std() / breath.std() * 10 ** (-rng.uniform(10, 25) / 20)

    return _add_events(rng, speech, make_breath)


def _add_dc_offset(rng: Generator, speech: Floats) -> Floats:
    """5 to 25% of full scale. The speech is attenuated if it would clip."""
    offset = rng.choice([-1, 1]) * rng.uniform(0.05, 0.25) * FULL_SCALE
    return scale_to_peak(speech, min(np.abs(speech).max(), FULL_SCALE - abs(offset))) + offset


def _set_peak_level(_: Generator, speech: Floats, dbfs: float) -> Floats:
    return scale_to_peak(speech, FULL_SCALE * 10 ** (dbfs / 20))


@cache
def _list_perturbations(noise_directory: Path) -> dict[str, Perturbation]:
    noises = load_noises(noise_directory).values()
    rooms = [noise for noise in noises if len(noise) > _MIN_ROOM_NOISE_SAMPLES]

    def draw_room_noise(rng: Generator, length: int) -> np.ndarray:
        return draw_segment(rng, rooms[rng.integers(len(rooms))], length)

    return {
        "Unchanged": lambda _, speech: speech,
        "Digital silence": _pad_with_zeros,
        "Hiss": partial(_pad_with_noise, make_noise=_make_colored_noise),
        "Room noise": partial(_pad_with_noise, make_noise=draw_room_noise),
        "Clicks": _add_clicks,
        "Breaths": _add_breaths,
        "DC offset": _add_dc_offset,
        "Inverted polarity": lambda _, speech: -speech,
        "Clipped by 6 dB": partial(_set_peak_level, dbfs=6),
        "Peak at -45 dBFS": partial(_set_peak_level, dbfs=-45),
    }


def _measure_perturbation(
    benchmark: Benchmark, method: str, name: str, perturb: Perturbation
) -> Metrics:
    def transform_samples(rng: Generator, samples: Samples) -> Floats:
        return perturb(rng, samples.astype(float))

    def compute_metrics(setup: Setup) -> Metrics:
        dataset = subsample_nontargets(benchmark.load_set("phrase"), _NONTARGET_FRACTION)
        probes = set(sorted({trial.utterance for trial in dataset.trials})[::_PROBE_STRIDE])
        dataset = dataset.select_trials(trial.utterance in probes for trial in dataset.trials)
        return summarize_results(run_trials(transform_probes(dataset, transform_samples), setup))

    return benchmark.get_metrics(method, "phrase", name, compute_metrics)


def build_table(benchmark: Benchmark) -> str:
    rows = [
        [name]
        + [
            format_errors(_measure_perturbation(benchmark, method, name, perturb))
            for method in PHRASE_METHODS
        ]
        for name, perturb in _list_perturbations(benchmark.corpus / "noise" / "test").items()
    ]
    return format_table(["Probe", *(f"`{method}`" for method in PHRASE_METHODS)], rows)
