"""What surrounds a phrase in a home: other talkers, music, adjacent speech and hesitations."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from pysv.params import SAMPLE_RATE
from pysv.simulation.noises import make_music
from pysv.simulation.signals import (
    POWER_FRAME,
    Samples,
    compute_frame_power,
    draw_segment,
    set_level,
    trim_silence,
)

_FADE_LENGTH = SAMPLE_RATE // 200


def add_background(
    rng: Generator, samples: Samples, background: ArrayLike, attenuation_db: float
) -> Samples:
    """Add a random segment of `background` (talk or noise) at `attenuation_db` under SPEECH_RMS."""
    return samples + set_level(draw_segment(rng, background, len(samples)), attenuation_db)


def add_music(rng: Generator, samples: Samples, attenuation_db: float) -> Samples:
    """Add synthetic music at `attenuation_db` under SPEECH_RMS."""
    return samples + set_level(make_music(rng, len(samples)), attenuation_db)


def join_segments(segments: Sequence[ArrayLike], gap_seconds: ArrayLike = 0) -> Samples:
    """Concatenate `segments` with 5 ms fades. `gap_seconds` is one value, or one for each joint."""
    gaps = np.append(np.broadcast_to(gap_seconds, len(segments) - 1), 0)
    parts = []
    for segment, gap in zip(segments, gaps, strict=True):
        values = np.asarray(segment, np.float32)
        ramp = np.minimum(np.arange(1, len(values) + 1, dtype=np.float32) / _FADE_LENGTH, 1)
        parts += [values * ramp * ramp[::-1], np.zeros(int(gap * SAMPLE_RATE), np.float32)]
    return np.concatenate(parts)


def add_adjacent_speech(
    rng: Generator, phrase: Samples, talk: ArrayLike, seconds_before: float, seconds_after: float
) -> Samples:
    """Put random segments of `talk`, at SPEECH_RMS, directly before and after `phrase`."""

    def draw_talk(seconds: float) -> list[Samples]:
        length = int(seconds * SAMPLE_RATE)
        return [trim_silence(set_level(draw_segment(rng, talk, length)))] if length else []

    return join_segments(
        [*draw_talk(seconds_before), trim_silence(phrase), *draw_talk(seconds_after)]
    )


def insert_hesitation(phrase: Samples, seconds: float) -> Samples:
    """Insert silence at the quietest 50 ms of the middle half of `phrase`."""
    power = np.convolve(compute_frame_power(phrase), np.ones(5), "same")
    first_frame = len(power) // 4
    split = (first_frame + power[first_frame : len(power) - first_frame].argmin()) * POWER_FRAME
    return join_segments([phrase[:split], phrase[split:]], seconds)
