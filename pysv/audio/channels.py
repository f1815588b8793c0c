"""Downmixing that does not cancel a channel wired with the opposite polarity."""

import math
from collections.abc import Sequence
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray

MAX_CHANNELS = 64
_INVERSION_CORRELATION = -0.7  # A channel below this correlation with the loudest is inverted.
_MAX_PROBE_SAMPLES = 512  # Per channel and block: the statistics need no more.


class PolarityTracker:
    """Estimates each channel's polarity from all the blocks of one recording so far."""

    def __init__(self, channel_count: int) -> None:
        self.signs = [1] * channel_count
        self._energies = [0.0] * channel_count
        self._covariances = [0.0] * channel_count  # With the loudest channel, times its sign.
        self._reference_energy = 0.0

    def update(self, interleaved: memoryview[Any]) -> None:
        """Takes a block of interleaved samples. It needs no numpy, whose import is slow."""
        count = len(self.signs)
        step = count * (len(interleaved) // count // _MAX_PROBE_SAMPLES | 1)
        channels = [interleaved[index::step].tolist() for index in range(count)]
        energies = [_compute_covariance(channel, channel) for channel in channels]
        self._energies = [a + b for a, b in zip(self._energies, energies, strict=True)]
        loudest = self._energies.index(max(self._energies))
        reference, reference_sign = channels[loudest], self.signs[loudest]
        self._reference_energy += energies[loudest]
        for index, channel in enumerate(channels):
            self._covariances[index] += reference_sign * _compute_covariance(channel, reference)
            scale = math.sqrt(max(self._energies[index] * self._reference_energy, 0))
            self.signs[index] = (
                -1 if self._covariances[index] < _INVERSION_CORRELATION * scale else 1
            )

    def downmix(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """The mean of (samples, channels), with the current signs applied."""
        return samples @ np.array(self.signs, np.float32) / np.float32(len(self.signs))


def downmix(samples: NDArray, tracker: PolarityTracker | None = None) -> NDArray[np.float32]:
    """(samples, channels) to mono. Pass one `tracker` for all the blocks of a recording."""
    samples = np.ascontiguousarray(samples, np.float32)
    tracker = tracker or PolarityTracker(samples.shape[1])
    if len(samples) and samples.shape[1] > 1:
        tracker.update(samples.ravel().data)
    return tracker.downmix(samples)


def _compute_covariance(a: Sequence[float], b: Sequence[float]) -> float:
    """Summed over the samples, not averaged."""
    return math.sumprod(a, b) - sum(a) * sum(b) / len(a)
