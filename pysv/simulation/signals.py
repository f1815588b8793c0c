"""Levels, filtering and time scaling of audio at SAMPLE_RATE, in int16 units."""

from fractions import Fraction

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy import signal

from pysv.params import SAMPLE_RATE

Samples = NDArray[np.float32]
Floats = NDArray[np.float64]

NYQUIST_HZ = SAMPLE_RATE / 2
SPEECH_RMS = 32768 * 10 ** (-26 / 20)  # The nominal speech level: -26 dBFS.
POWER_FRAME = SAMPLE_RATE // 100  # Samples in a frame of `compute_frame_power`.

_RESPONSE_FFT = 4096
RESPONSE_HZ = np.fft.rfftfreq(_RESPONSE_FFT, 1 / SAMPLE_RATE)
RESPONSE_TAPS = 1024

_WSOLA_HOP = 256
_WSOLA_SEARCH = 128  # Samples to each side: together one period at 62 Hz.


def draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def make_time_axis(length: int) -> Floats:
    """The time of each of `length` samples, in seconds."""
    return np.arange(length) / SAMPLE_RATE


def set_level(samples: ArrayLike, attenuation_db: float = 0) -> Samples:
    """Scale `samples` to `attenuation_db` under SPEECH_RMS. A constant signal becomes zeros."""
    values = np.asarray(samples, np.float32)
    rms = float(values.std())
    return values * np.float32(SPEECH_RMS * 10 ** (-attenuation_db / 20) / rms if rms else 0)


def round_to_int16(samples: ArrayLike) -> NDArray[np.int16]:
    return np.rint(samples).clip(-32768, 32767).astype(np.int16)


def apply_response(samples: ArrayLike, impulse_response: ArrayLike) -> Samples:
    """Convolve, keeping the length and the timing of `samples`."""
    dry = np.asarray(samples, np.float32)
    return np.asarray(signal.fftconvolve(dry, np.asarray(impulse_response, np.float32))[: len(dry)])


def design_minimum_phase(gain_db: Floats) -> Samples:
    """The impulse response, of RESPONSE_TAPS, whose gain at RESPONSE_HZ is `gain_db`."""
    cepstrum = np.fft.irfft(gain_db * np.log(10) / 20)
    cepstrum[1 : _RESPONSE_FFT // 2] *= 2
    cepstrum[_RESPONSE_FFT // 2 + 1 :] = 0
    response = np.fft.irfft(np.exp(np.fft.rfft(cepstrum)))[:RESPONSE_TAPS]
    fade_out = np.minimum(np.linspace(4, 0, RESPONSE_TAPS), 1)
    return np.asarray(response * fade_out, np.float32)


def draw_segment(rng: Generator, samples: ArrayLike, length: int) -> Samples:
    """`length` consecutive samples from a random offset, looping `samples` if it is short."""
    source = np.asarray(samples)
    indices = rng.integers(len(source)) + np.arange(length)
    return source.take(indices, mode="wrap").astype(np.float32)


def add_noise(rng: Generator, samples: ArrayLike, noise: ArrayLike, snr_db: float) -> Samples:
    """Add a random segment of `noise`, whose RMS is taken as at least 1, at `snr_db`."""
    clean = np.asarray(samples, np.float32)
    segment = draw_segment(rng, noise, len(clean))
    gain = 10 ** (-snr_db / 20) * clean.std() / np.maximum(segment.std(), 1)
    return np.asarray(clean + gain * segment, np.float32)


def change_speed(samples: ArrayLike, speed: float, max_denominator: int = 25) -> Samples:
    """Resample by the fraction nearest to `speed`, which scales tempo, pitch and formants."""
    ratio = Fraction(speed).limit_denominator(max_denominator)
    values = np.asarray(samples, np.float32)
    return np.asarray(signal.resample_poly(values, ratio.denominator, ratio.numerator))


def change_tempo(samples: ArrayLike, tempo: float) -> Samples:
    """Divide the duration by `tempo` at the same pitch, by waveform-similarity overlap-add."""
    values = np.asarray(samples, np.float32)
    length, frame_length = round(len(values) / tempo), 2 * _WSOLA_HOP
    padding = _WSOLA_HOP + _WSOLA_SEARCH
    padded = np.pad(values, (padding, int((3 + tempo) * frame_length)))
    window = np.hanning(frame_length + 1)[:-1].astype(np.float32)
    output = np.zeros(length + 2 * frame_length, np.float32)
    start = _WSOLA_SEARCH
    for offset in range(0, length + _WSOLA_HOP, _WSOLA_HOP):
        output[offset : offset + frame_length] += window * padded[start : start + frame_length]
        continuation = padded[start + _WSOLA_HOP : start + _WSOLA_HOP + frame_length]
        earliest = int((offset + _WSOLA_HOP) * tempo)
        candidates = padded[earliest : earliest + frame_length + 2 * _WSOLA_SEARCH]
        start = earliest + int(np.correlate(candidates, continuation).argmax())
    return output[_WSOLA_HOP : _WSOLA_HOP + length]


def compute_frame_power(samples: Samples) -> Samples:
    """The variance of each whole frame of POWER_FRAME samples."""
    frame_count = len(samples) // POWER_FRAME
    return samples[: frame_count * POWER_FRAME].reshape(frame_count, POWER_FRAME).var(axis=1)


def trim_silence(samples: ArrayLike, range_db: float = 30, margin_frames: int = 3) -> Samples:
    """Cut leading and trailing frames more than `range_db` under the peak, but for a margin."""
    values = np.asarray(samples, np.float32)
    power = compute_frame_power(values)
    active = np.flatnonzero(power > power.max(initial=0) * 10 ** (-range_db / 10))
    if not len(active):
        return values
    start, stop = max(active[0] - margin_frames, 0), active[-1] + 1 + margin_frames
    return values[start * POWER_FRAME : stop * POWER_FRAME]
