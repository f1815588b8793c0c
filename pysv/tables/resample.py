"""The filters that convert 8, 32, 44.1 and 48 kHz audio to 16 kHz.

For an integer factor N, H(z) is the mean over N branches b of z^-b A_b(z^N), where each A_b is a
cascade of all-pass sections (a + z^-1) / (1 + a z^-1). The branches are in phase below the cut-off
and cancel above it. One output costs one product per section.

44.1 kHz audio is first interpolated to 48 kHz. The interpolator is short, because it has to reject
only the images that alias into the passband; the factor-3 filter removes the others.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pysv.params import MEL_HIGH_HZ

_SECTION_COUNTS = {2: 4, 3: 3}  # Per branch, by N.
_PASSBAND_EDGES = {2: 0.475, 3: 0.465}  # As a fraction of the lower rate, by N.

INTERPOLATOR_INPUT_HZ = 44100
INTERPOLATOR_UP, INTERPOLATOR_DOWN = 160, 147  # 48000 / 44100.
INTERPOLATOR_TAPS = 6
INTERPOLATOR_INTERVALS = 10  # Per sample; the kernel is linear within each.


@cache
def design_branches(factor: int) -> NDArray[np.float64]:
    """(factor, sections): the coefficients a, rounded to Q15, that minimize stopband energy."""
    edge = _PASSBAND_EDGES[factor]
    stopband = 1 + edge * np.cos(np.linspace(0, np.pi, 400))[:, None]  # Aliases to the passband.
    delay = np.exp(-2j * np.pi * stopband)[..., None]  # z^-N
    delays = np.exp(-2j * np.pi * stopband * np.arange(factor) / factor)  # z^-b

    count = factor * _SECTION_COUNTS[factor]
    a = np.sin(np.pi / 2 * np.arange(1, count + 1) / (count + 1)).reshape(-1, factor).T ** 2
    for _ in range(40):  # Gauss-Newton.
        responses = delays * np.prod((a + delay) / (1 + a * delay), axis=2)
        jacobian = responses[..., None] * (1 / (a + delay) - delay / (1 + a * delay))
        jacobian, residual = jacobian.reshape(-1, count), responses.sum(axis=1)
        adjoint = jacobian.conj().T
        step = np.linalg.solve((adjoint @ jacobian).real, (adjoint @ residual).real)
        a = a - step.reshape(a.shape) * min(1, 0.02 / np.abs(step).max())
    return np.round(a * 2**15) / 2**15


@cache
def design_interpolator() -> NDArray[np.float64]:
    """(INTERVALS + 1, TAPS), rounded to Q14: row r delays by TAPS / 2 - 1 + r / INTERVALS samples.

    The kernel is the least-squares fit to a gain of 1 in the passband, and of 0 at the frequencies
    that alias into it at 48 kHz. Taps are ordered oldest sample first, and each row sums to 1.
    """
    taps, intervals = INTERPOLATOR_TAPS, INTERPOLATOR_INTERVALS
    output_hz = INTERPOLATOR_INPUT_HZ * INTERPOLATOR_UP / INTERPOLATOR_DOWN
    passband_hz = np.linspace(-MEL_HIGH_HZ, MEL_HIGH_HZ, 61)
    stopbands_hz = output_hz * np.arange(1, 12)[:, None] + np.linspace(-8400, 8400, 61)
    # A heavy weight on DC and its images gives every row the same sum.
    dc_images_hz = np.repeat(INTERPOLATOR_INPUT_HZ * np.arange(intervals // 2 + 1), 2000)
    frequencies_hz = np.concatenate([passband_hz, stopbands_hz.ravel(), dc_images_hz])
    cycles = frequencies_hz[:, None] / (INTERPOLATOR_INPUT_HZ * intervals)  # Per interval.
    knots = np.arange(taps * intervals // 2)
    basis = (
        np.cos(2 * np.pi * cycles * knots) * np.sinc(cycles) ** 2 * (1 + (knots > 0)) / intervals
    )
    gains = np.abs(frequencies_hz) <= MEL_HIGH_HZ
    ridge = 1e-7 * np.eye(len(knots))  # Limits the gain between the bands.
    kernel = np.linalg.solve(basis.T @ basis + ridge, basis.T @ gains)
    distances = (taps // 2 - np.arange(taps)) * intervals - np.arange(intervals + 1)[:, None]
    rows = np.append(kernel, 0)[np.abs(distances)]
    rows_q14 = np.round(rows * 2**14)
    largest_taps = np.where(np.arange(intervals + 1) <= intervals // 2, taps // 2, taps // 2 - 1)
    rows_q14[np.arange(len(rows)), largest_taps] += 2**14 - rows_q14.sum(axis=1)
    return rows_q14 / 2**14


def make_c_tables() -> dict[str, Any]:
    return {
        "PYSV_INTERPOLATOR_UP": INTERPOLATOR_UP,
        "PYSV_INTERPOLATOR_DOWN": INTERPOLATOR_DOWN,
        "PYSV_INTERPOLATOR_TAPS": INTERPOLATOR_TAPS,
        "PYSV_INTERPOLATOR_INTERVALS": INTERPOLATOR_INTERVALS,
        **{f"by_{n}_q15": (design_branches(n) * 2**15).astype(np.uint16) for n in _SECTION_COUNTS},
        "interpolator_q14": (design_interpolator() * 2**14).astype(np.int16),
    }
