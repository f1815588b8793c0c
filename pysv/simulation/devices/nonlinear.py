"""Non-linear and time-varying device families. Each function draws a distortion.

A distortion expects speech at about SPEECH_RMS. Only a clock error changes the length.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import signal

from pysv.params import SAMPLE_RATE
from pysv.simulation.signals import SPEECH_RMS, Samples, change_speed, draw_log_uniform

Distortion = Callable[[Generator, Samples], np.ndarray]


def _compute_envelope(samples: Samples, time_constant_seconds: float) -> np.ndarray:
    """The RMS under an exponential window, as a ratio to SPEECH_RMS."""
    pole = np.exp(-1 / (time_constant_seconds * SAMPLE_RATE))
    return np.sqrt(signal.lfilter([1 - pole], [1, -pole], np.square(samples / SPEECH_RMS)))


def draw_clipping(rng: Generator) -> Distortion:
    """Hard limits at 0.4 to 3 times the speech RMS, which may be asymmetric."""
    upper_limit = SPEECH_RMS * draw_log_uniform(rng, 0.4, 3)
    lower_limit = -upper_limit * rng.choice([1, 1, draw_log_uniform(rng, 0.2, 4)])
    return lambda _, samples: samples.clip(lower_limit, upper_limit)


def draw_saturation(rng: Generator) -> Distortion:
    """A hyperbolic tangent, with a bias that adds even harmonics."""
    scale = SPEECH_RMS * draw_log_uniform(rng, 0.3, 3)
    bias = rng.choice([0, rng.uniform(0, 1.2)])
    return lambda _, samples: scale * (np.tanh(samples / scale + bias) - np.tanh(bias))


def draw_crossover(rng: Generator) -> Distortion:
    """A dead zone around zero."""
    limit = SPEECH_RMS * draw_log_uniform(rng, 0.03, 0.4)
    return lambda _, samples: samples - samples.clip(-limit, limit)


def draw_quantization(rng: Generator) -> Distortion:
    """A converter of 5 to 10 bits, with an offset and with or without dither."""
    step, offset = 2 ** rng.uniform(6, 11), rng.uniform(-0.5, 0.5)
    dither = rng.choice([0, 0.3, 0.6])

    def distort_samples(rng: Generator, samples: Samples) -> np.ndarray:
        noise = dither * rng.standard_normal(len(samples), np.float32)
        return step * np.rint(samples / step + offset + noise)

    return distort_samples


def draw_companding(rng: Generator) -> Distortion:
    """A mu-law codec of 4 to 8 bits. In one device of four, the expander is missing."""
    level_count, has_expander = 2 ** rng.integers(3, 8), rng.random() < 0.75
    mu = 255 if has_expander else draw_log_uniform(rng, 10, 255)

    def distort_samples(_: Generator, samples: Samples) -> np.ndarray:
        compressed = np.log1p(mu / 32768 * np.abs(samples)) / np.log1p(mu)
        code = np.rint(compressed * level_count) / level_count
        magnitude = np.expm1(code * np.log1p(mu)) * 32768 / mu if has_expander else code * 6000
        return np.sign(samples) * magnitude

    return distort_samples


def draw_agc(rng: Generator) -> Distortion:
    """Automatic gain control, with 10 to 30 dB of gain in silence."""
    time_constant_seconds, exponent = draw_log_uniform(rng, 0.005, 0.3), rng.uniform(0.5, 1)
    min_envelope = 10 ** (-rng.uniform(10, 30) / 20 / exponent)

    def distort_samples(_: Generator, samples: Samples) -> np.ndarray:
        envelope = _compute_envelope(samples, time_constant_seconds)
        return samples / np.maximum(envelope, min_envelope) ** exponent

    return distort_samples


def draw_noise_gate(rng: Generator) -> Distortion:
    """A downward expander whose threshold is 6 to 25 dB under the speech."""
    time_constant_seconds, exponent = draw_log_uniform(rng, 0.003, 0.04), rng.uniform(1, 6)
    threshold = 10 ** (-rng.uniform(6, 25) / 20)

    def distort_samples(_: Generator, samples: Samples) -> np.ndarray:
        envelope = _compute_envelope(samples, time_constant_seconds)
        return samples * np.minimum(envelope / threshold, 1) ** exponent

    return distort_samples


def draw_aliasing(rng: Generator) -> Distortion:
    """Sampling at 5 to 14 kHz with no anti-aliasing filter, then a hold or linear interpolation."""
    period = rng.choice([2, rng.uniform(1.15, 3.2)], p=[0.25, 0.75])
    interpolates = rng.random() < 0.5

    def distort_samples(_: Generator, samples: Samples) -> np.ndarray:
        indices = np.arange(len(samples))
        instants = np.arange(0, len(samples) + period, period)
        values = np.interp(instants, indices, samples)
        if interpolates:
            return np.interp(indices, instants, values)
        return values[(indices / period).astype(int)]

    return distort_samples


def draw_mirroring(rng: Generator) -> Distortion:
    """A periodic gain error, as from interleaved converters, which adds images of the spectrum."""
    period = int(rng.choice([2, 2, 2, 3, 4, 8]))
    error = rng.permutation(np.linspace(-1, 1, period)) * draw_log_uniform(rng, 0.03, 1)
    return lambda _, samples: samples * (1 + error[np.arange(len(samples)) % period])


def draw_dropouts(rng: Generator) -> Distortion:
    """Buffers of 1 to 20 ms, of which 1 to 12% are replaced by zeros."""
    buffer_length, probability = int(draw_log_uniform(rng, 16, 320)), rng.uniform(0.01, 0.12)

    def distort_samples(rng: Generator, samples: Samples) -> np.ndarray:
        is_kept = rng.random(len(samples) // buffer_length + 1) > probability
        return samples * np.repeat(is_kept, buffer_length)[: len(samples)]

    return distort_samples


def draw_clock_error(rng: Generator) -> Distortion:
    """A sample clock that is 4 to 20% fast or slow."""
    speed = rng.uniform(1.04, 1.2) ** rng.choice([-1, 1])
    return lambda _, samples: change_speed(samples, speed)


FAMILIES = {
    "clipping": draw_clipping,
    "saturation": draw_saturation,
    "crossover": draw_crossover,
    "quantization": draw_quantization,
    "companding": draw_companding,
    "agc": draw_agc,
    "noise_gate": draw_noise_gate,
    "aliasing": draw_aliasing,
    "mirroring": draw_mirroring,
    "dropouts": draw_dropouts,
    "clock_error": draw_clock_error,
}
