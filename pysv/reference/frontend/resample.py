"""Converts audio at 8, 16, 32, 44.1 or 48 kHz to 16 kHz, in chunks of any size."""

import numpy as np
from numba import njit

from pysv.params import SAMPLE_RATE
from pysv.reference.types import Floats
from pysv.tables.resample import (
    INTERPOLATOR_DOWN,
    INTERPOLATOR_INPUT_HZ,
    INTERPOLATOR_INTERVALS,
    INTERPOLATOR_TAPS,
    INTERPOLATOR_UP,
    design_branches,
    design_interpolator,
)


class _Interpolator:
    """44.1 kHz to 48 kHz, by fractional-delay filters."""

    def __init__(self, first_sample: float) -> None:
        self._history = np.full(INTERPOLATOR_TAPS - 1, first_sample)
        self._phase = 0  # The last output's delay, in 1 / INTERPOLATOR_UP of a sample.

    def push(self, samples: Floats) -> Floats:
        padded = np.concatenate([self._history, samples])
        count, next_phase = divmod(self._phase + INTERPOLATOR_UP * len(samples), INTERPOLATOR_DOWN)
        times = INTERPOLATOR_DOWN * np.arange(1, count + 1) - self._phase
        negated_counts, phases = np.divmod(-times, INTERPOLATOR_UP)
        self._history, self._phase = padded[len(samples) :], next_phase

        rows, remainders = np.divmod(phases * INTERPOLATOR_INTERVALS, INTERPOLATOR_UP)
        table, weights = design_interpolator(), remainders[:, None] / INTERPOLATOR_UP
        taps = (1 - weights) * table[rows] + weights * table[rows + 1]
        windows = np.lib.stride_tricks.sliding_window_view(padded, INTERPOLATOR_TAPS)
        return np.sum(windows[-negated_counts - 1] * taps, axis=1)


class Resampler:
    """The filters of pysv.tables.resample. They start in the steady state for the first sample, so
    a DC offset causes no transient."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._factor = round(max(rate_hz, SAMPLE_RATE) / min(rate_hz, SAMPLE_RATE))
        self._interpolator: _Interpolator | None = None
        self._states: Floats | None = None
        self._pending = np.empty(0)

    def push(self, samples: Floats) -> Floats:
        """The outputs that `samples` complete. Both are in int16 units."""
        if self._factor == 1 or not len(samples):
            return samples
        branches = design_branches(self._factor)
        if self._states is None:
            self._states = np.full((self._factor, branches.shape[1] + 1), float(samples[0]))
            if self._rate_hz == INTERPOLATOR_INPUT_HZ:
                self._interpolator = _Interpolator(float(samples[0]))
        if self._interpolator:
            samples = self._interpolator.push(samples)
        inputs = np.concatenate([self._pending, samples])
        if self._rate_hz < SAMPLE_RATE:
            out = _run_branches(np.stack([inputs, inputs], axis=1), branches, self._states).ravel()
        else:
            inputs, self._pending = np.split(inputs, [len(inputs) - len(inputs) % self._factor])
            newest_first = inputs.reshape(-1, self._factor)[:, ::-1].copy()
            out = _run_branches(newest_first, branches, self._states).mean(axis=1)
        return np.clip(out, -32768, 32767)


@njit(cache=True)
def _run_branches(signals: Floats, branches: Floats, states: Floats) -> Floats:
    """Filters each column of `signals` in place by its all-pass branch. `states` holds the last
    value before and after each section."""
    for row in signals:
        for b in range(len(row)):
            for i, a in enumerate(branches[b]):
                states[b, i], row[b] = row[b], states[b, i] + a * (row[b] - states[b, i + 1])
            states[b, -1] = row[b]
    return signals
