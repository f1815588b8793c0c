"""Linear device families. Each function draws a gain in dB at RESPONSE_HZ."""

import numpy as np
from numpy.random import Generator

from pysv.simulation.signals import NYQUIST_HZ, RESPONSE_HZ, Floats, draw_log_uniform

_HZ = np.maximum(RESPONSE_HZ, 1)
_MEL_POSITION = np.log1p(_HZ / 700) / np.log1p(NYQUIST_HZ / 700)  # From 0 to 1.
_COSINE_ORDERS = np.arange(1, 33)
_COSINES = np.cos(np.pi * _COSINE_ORDERS[:, None] * _MEL_POSITION)


def _compute_butterworth_db(
    ratio: Floats, order: float | np.integer, stopband_db: float = 80
) -> Floats:
    """The gain of a Butterworth low-pass filter at `ratio` times its corner frequency."""
    loss_db = 10 / np.log(10) * np.logaddexp(0, 2 * order * np.log(ratio))
    return -np.minimum(loss_db, stopband_db)


def _compute_resonance(center_hz: float, quality_factor: float) -> Floats:
    """The power gain of a second-order band-pass filter: 1 at `center_hz`."""
    return 1 / (1 + (quality_factor * (_HZ / center_hz - center_hz / _HZ)) ** 2)


def draw_coloration(rng: Generator, deviation_db: float = 3) -> Floats:
    """A smooth response, whose first cosine has a standard deviation of `deviation_db`."""
    return (rng.normal(0, deviation_db, 16) / _COSINE_ORDERS[:16] ** 0.8) @ _COSINES[:16]


def draw_tilt(rng: Generator) -> Floats:
    """Up to 7 dB an octave either way, above a corner frequency."""
    octaves = np.log2(np.hypot(1, _HZ / draw_log_uniform(rng, 100, 1500)))
    return rng.uniform(-7, 7) * octaves + draw_coloration(rng)


def draw_ripple(rng: Generator) -> Floats:
    """Peaks and dips as narrow as one mel band, with a standard deviation of 2 to 7 dB."""
    ripple = (rng.standard_normal(len(_COSINES)) / _COSINE_ORDERS ** rng.uniform(0, 0.6)) @ _COSINES
    return ripple * rng.uniform(2, 7) / ripple.std()


def draw_enclosure(rng: Generator) -> Floats:
    """A case or a sound port: one to four resonances of 6 to 24 dB, and a loss of low band."""
    power = np.ones(len(_HZ))
    for _ in range(rng.integers(1, 5)):
        resonance = _compute_resonance(draw_log_uniform(rng, 300, 6500), rng.uniform(2, 14))
        power += 10 ** (rng.uniform(6, 24) / 10) * resonance
    high_pass_db = _compute_butterworth_db(draw_log_uniform(rng, 50, 400) / _HZ, rng.integers(1, 3))
    return 10 * np.log10(power) + high_pass_db


def draw_comb(rng: Generator) -> Floats:
    """One strong reflection after 0.2 to 8 ms, feed-forward or recursive."""
    delay = np.exp(-2j * np.pi * _HZ * draw_log_uniform(rng, 0.0002, 0.008))
    gain = rng.uniform(0.5, 0.9) * rng.choice([-1, 1])
    return rng.choice([20, 20, -20]) * np.log10(np.abs(1 + gain * delay))


def draw_high_pass(rng: Generator) -> Floats:
    return _compute_butterworth_db(draw_log_uniform(rng, 100, 900) / _HZ, rng.integers(1, 7))


def draw_low_pass(rng: Generator) -> Floats:
    corner_hz, order = draw_log_uniform(rng, 1500, 7000), draw_log_uniform(rng, 1, 20)
    return _compute_butterworth_db(_HZ / corner_hz, order, rng.uniform(35, 80))


def draw_narrowband(rng: Generator) -> Floats:
    """The anti-aliasing filter of 8 kHz sampling."""
    return _compute_butterworth_db(_HZ / rng.uniform(3500, 3900), rng.uniform(20, 50))


def draw_telephone(rng: Generator) -> Floats:
    """About 300 to 3400 Hz."""
    high_pass_db = _compute_butterworth_db(rng.uniform(200, 450) / _HZ, rng.integers(2, 9))
    low_pass_db = _compute_butterworth_db(_HZ / rng.uniform(2800, 3600), rng.integers(4, 12))
    return np.maximum(high_pass_db + low_pass_db + draw_narrowband(rng), -80)


def draw_notch(rng: Generator) -> Floats:
    """One to three stopbands, 15 to 50 dB deep and up to an octave wide."""
    gain_db = np.zeros(len(_HZ))
    for _ in range(rng.integers(1, 4)):
        octaves = np.log2(_HZ / draw_log_uniform(rng, 250, 6000))
        gain_db -= rng.uniform(15, 50) / (1 + (octaves / draw_log_uniform(rng, 0.05, 0.5)) ** 4)
    return np.maximum(gain_db, -80)


FAMILIES = {
    "tilt": draw_tilt,
    "ripple": draw_ripple,
    "enclosure": draw_enclosure,
    "comb": draw_comb,
    "high_pass": draw_high_pass,
    "low_pass": draw_low_pass,
    "narrowband": draw_narrowband,
    "telephone": draw_telephone,
    "notch": draw_notch,
}
