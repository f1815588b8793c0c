"""Room impulse responses: a direct path, early reflections and an exponential tail."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from pysv.params import SAMPLE_RATE
from pysv.simulation.signals import Samples, make_time_axis

_EARLY_REFLECTION_COUNT = 12
_ABSORPTION_CORNER_HZ = 2000  # Walls and air absorb more above this frequency.


def make_room_response(rng: Generator, rt60: float, direct_db: float) -> Samples:
    """A response of unit energy. `rt60` is in seconds; `direct_db` is the direct-to-reverberant
    ratio. Each call is another position in the room."""
    seconds = make_time_axis(int(0.8 * rt60 * SAMPLE_RATE))
    diffuse = rng.standard_normal(len(seconds)) * np.minimum(seconds / 0.02, 1)
    early = rng.integers(SAMPLE_RATE // 1000, SAMPLE_RATE // 40, _EARLY_REFLECTION_COUNT)
    diffuse[early] += rng.normal(0, rng.uniform(3, 9), _EARLY_REFLECTION_COUNT)
    low_band = signal.lfilter(*signal.butter(1, _ABSORPTION_CORNER_HZ, fs=SAMPLE_RATE), diffuse)
    decay = 10 ** (-3 * seconds / rt60)
    response = low_band * decay + (diffuse - low_band) * decay ** rng.uniform(1, 1.8)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(response / np.linalg.norm(response), np.float32)


def draw_room_response(rng: Generator) -> Samples:
    """A domestic room, with the talker from about 0.2 m to 2 m away."""
    return make_room_response(rng, rng.uniform(0.15, 0.7), rng.uniform(-4, 15))
