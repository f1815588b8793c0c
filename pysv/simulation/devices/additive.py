"""Additive device families. Each function draws a noise source and its SNR in dB.

A source keeps its spectrum, and gives a new realization at every call.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pysv.params import SAMPLE_RATE
from pysv.simulation.devices.linear import draw_coloration
from pysv.simulation.noises import draw_click, draw_music_generator, draw_wavetable, play_wavetable
from pysv.simulation.signals import (
    RESPONSE_HZ,
    Floats,
    apply_response,
    design_minimum_phase,
    draw_log_uniform,
    make_time_axis,
)

NoiseSource = Callable[[Generator, int], np.ndarray]


def draw_tones(rng: Generator) -> tuple[NoiseSource, float]:
    """One to three steady sinusoids."""
    count = rng.choice([1, 1, 2, 3])
    # The square of a uniform variable is close to uniform on the mel scale.
    frequencies_hz = 150 + 7400 * rng.uniform(0, 1, (count, 1)) ** 2
    amplitudes = 10 ** rng.uniform(-0.5, 0, count)

    def make_noise(rng: Generator, length: int) -> Floats:
        cycles = frequencies_hz * make_time_axis(length) + rng.random((count, 1))
        return amplitudes @ np.sin(2 * np.pi * cycles)

    return make_noise, rng.uniform(8, 38)


def draw_whine(rng: Generator) -> tuple[NoiseSource, float]:
    """A switching regulator or a small motor: harmonics with frequency modulation."""
    hz, depth = draw_log_uniform(rng, 400, 5000), draw_log_uniform(rng, 0.002, 0.05)
    modulation_hz = draw_log_uniform(rng, 0.3, 30)
    wavetable = draw_wavetable(rng, hz * (1 + depth), int(rng.integers(1, 12)))

    def make_noise(rng: Generator, length: int) -> Floats:
        modulation = np.sin(2 * np.pi * (modulation_hz * make_time_axis(length) + rng.random()))
        return play_wavetable(wavetable, np.cumsum(hz * (1 + depth * modulation)) / SAMPLE_RATE)

    return make_noise, rng.uniform(12, 35)


def draw_hum(rng: Generator) -> tuple[NoiseSource, float]:
    """Mains hum, or the buzz of a motor or of a radio's time slots."""
    hz = float(rng.choice([50, 60, 100, 120, draw_log_uniform(rng, 40, 400)]))
    wavetable = draw_wavetable(rng, hz, int(draw_log_uniform(rng, 3, 150)))

    def make_noise(rng: Generator, length: int) -> Floats:
        return play_wavetable(wavetable, hz * make_time_axis(length) + rng.random())

    return make_noise, rng.uniform(8, 35)


def draw_hiss(rng: Generator) -> tuple[NoiseSource, float]:
    """Stationary noise, from brown to blue."""
    slope_db = rng.choice([0, rng.uniform(-7, 2)])  # Per octave.
    gain_db = slope_db * np.log2(RESPONSE_HZ + 80) + draw_coloration(rng, rng.uniform(0, 6))
    response = design_minimum_phase(gain_db - gain_db.max())

    def make_noise(rng: Generator, length: int) -> np.ndarray:
        return apply_response(rng.standard_normal(length, np.float32), response)

    return make_noise, rng.uniform(6, 35)


def draw_clicks(rng: Generator) -> tuple[NoiseSource, float]:
    """One transient, 2 to 60 times a second, periodically or with jitter."""
    click, period = draw_click(rng), SAMPLE_RATE / draw_log_uniform(rng, 2, 60)
    jitter = rng.choice([0, 0.9])

    def make_noise(rng: Generator, length: int) -> np.ndarray:
        intervals = period * (1 + jitter * rng.uniform(-1, 1, int(2 * length / period) + 2))
        offsets = (np.cumsum(intervals) - rng.random() * intervals[0]).astype(int)
        impulses = np.zeros(length, np.float32)
        impulses[offsets[offsets < length]] = 1
        return apply_response(impulses, click)

    return make_noise, rng.uniform(10, 30)


def draw_music(rng: Generator) -> tuple[NoiseSource, float]:
    """The device's own loudspeaker, or a radio beside it."""
    return draw_music_generator(rng), rng.uniform(7, 25)


FAMILIES = {
    "tones": draw_tones,
    "whine": draw_whine,
    "hum": draw_hum,
    "hiss": draw_hiss,
    "clicks": draw_clicks,
    "music": draw_music,
}
