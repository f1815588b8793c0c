"""Samples from silence to full scale, and the C front end on arrays."""

import numpy as np
from hypothesis import strategies as st

from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.params import BANDS, FRAME, HOP

SHAPES = {
    "noise": lambda rng, n: rng.normal(0, 0.4, n),
    "rumble": lambda rng, n: np.cumsum(rng.normal(0, 0.05, n)),
    "tone": lambda rng, n: np.sin(rng.uniform(0, np.pi) * np.arange(n) + rng.uniform(0, 7)),
    "square": lambda rng, n: (-1.0) ** (np.arange(n) // rng.choice([1, 2, 4, 8, 64, 256])),
    "click": lambda rng, n: np.arange(n) == rng.choice([0, n - 1, rng.integers(n)]),
    "onset": lambda rng, n: rng.normal(0, 1, n) * np.exp(np.linspace(-20, 0, n)),
    "signs": lambda rng, n: rng.choice([-1, 1], n),
}


def make_signal(shape, length, amplitude, offset=0, seed=0):
    values = SHAPES[shape](np.random.default_rng(seed), length) * amplitude + offset
    return np.clip(np.round(values), -32768, 32767).astype(np.int16)


def make_signal_strategy(length):
    return st.builds(
        make_signal,
        st.sampled_from(list(SHAPES)),
        st.just(length),
        st.sampled_from([0, 1, 32768, -32768]) | st.floats(0, 16).map(lambda bits: 2**bits),
        st.just(0) | st.integers(-32768, 32767),
        st.integers(0, 2**16),
    )


def make_extreme_signals(length):
    """Every shape, from silence to full scale."""
    return [make_signal(shape, length, level) for shape in SHAPES for level in (0, 2, -300, 32768)]


def apply_window(frame):
    """The windowed values, and their number of fraction bits."""
    out = np.zeros(FRAME, np.int16)
    return out, lib.pysv_apply_window(
        to_pointer(frame, np.int16, FRAME), to_pointer(out, np.int16, FRAME)
    )


def compute_mel_q7(frame):
    out, scratch = np.zeros(BANDS, np.int16), allocate_scratch(lib.PYSV_MEL_SCRATCH)
    lib.pysv_compute_mel(
        to_pointer(frame, np.int16, FRAME), to_pointer(out, np.int16, BANDS), scratch
    )
    return out


def compute_mfcc_q7(samples, count):
    out = np.zeros(((len(samples) - FRAME) // HOP + 1, count), np.int32)
    pointers = to_pointer(out, np.int32, None, count), allocate_scratch(lib.PYSV_MEL_SCRATCH)
    lib.pysv_compute_mfcc_frames(to_pointer(samples, np.int16, None), len(out), count, *pointers)
    return out


def resample(samples, rate, chunk_size=2**20, capacity=2**12):
    state, out, parts = ffi.new("pysv_resampler_t *"), np.zeros(capacity, np.int16), []
    assert lib.pysv_resampler_init(state, rate)
    first = to_pointer(samples, np.int16, None)
    for start in range(0, len(samples), chunk_size):
        cursor = ffi.new("int16_t **", first + start)
        remaining = ffi.new("size_t *", min(chunk_size, len(samples) - start))
        while remaining[0]:
            output_count = lib.pysv_resampler_process(
                state, cursor, remaining, to_pointer(out, np.int16, capacity), capacity
            )
            parts.append(out[:output_count].copy())
    return np.concatenate(parts)
