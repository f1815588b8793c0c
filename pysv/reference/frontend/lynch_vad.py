"""Silence removal after Lynch, Josenhans and Crochiere: sample by sample, with no delay."""

import numba
import numpy as np

from pysv.params import PRE_EMPHASIS
from pysv.reference.types import Flags, Floats
from pysv.tables.lynch_vad import (
    FLOOR_RATE,
    MIN_LEVEL,
    NOISE_RATE,
    SILENCE_RATIO,
    SPEECH_RATE,
    SPEECH_RATIO,
)


class LynchVad:
    """Compares a slow peak tracker with the floor of a fast one. Use one per utterance."""

    def __init__(self) -> None:
        # The previous sample; the speech, noise and floor metrics; whether it is speech.
        self._state = np.array([0.0, 0.0, 0.0, np.inf, 0.0])

    def __call__(self, hops: Floats) -> Flags:
        """Whether each hop, a row of samples, ends in speech."""
        return _run_trackers(np.ascontiguousarray(hops), self._state)


@numba.njit(cache=True)
def _run_trackers(hops: Floats, state: Floats) -> Flags:
    previous_sample, speech, noise, floor, speaking = state
    flags = np.empty(len(hops), np.bool_)
    for index, hop in enumerate(hops):
        first = floor == np.inf
        if first:
            previous_sample = hop[0]
        offset = (1 - PRE_EMPHASIS) * hop.mean()  # The DC after pre-emphasis.
        for sample in hop:
            level = abs(sample - PRE_EMPHASIS * previous_sample - offset)
            previous_sample = sample
            speech = max(level, speech + SPEECH_RATE * (level - speech))
            noise = max(level, noise + NOISE_RATE * (level - noise))
            # In the first hop the trackers are still rising from zero, so the floor follows them.
            floor = noise if first else min(noise, floor + FLOOR_RATE * (noise - floor))
            if speech > SPEECH_RATIO * floor + MIN_LEVEL:
                speaking = 1.0
            elif speech < SILENCE_RATIO * floor + MIN_LEVEL:
                speaking = 0.0
        flags[index] = speaking
    state[:] = previous_sample, speech, noise, floor, speaking
    return flags
