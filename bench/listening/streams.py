"""Enrolls profiles, and plays audio to the C listener that the lock uses."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.random import Generator

from bench.trials import Benchmark, get_samples
from pysv.audio import from_array
from pysv.enrollment import enroll_with_session
from pysv.formats.profile import Profile
from pysv.native.engine import NativeSession
from pysv.native.listener import Attempt, NativeListener
from pysv.params import SAMPLE_RATE
from pysv.simulation.signals import Samples, round_to_int16, set_level
from pysv.status import Refusal, Status

PADDING_SAMPLES = 2 * SAMPLE_RATE
NOISE_FLOOR_RMS = 5  # 50 dB under the speech.


def load_talk(benchmark: Benchmark) -> Samples:
    """Ten seconds of read English from each speaker of the set `speech`."""
    dataset = Benchmark(benchmark.corpus).load_set("speech")
    utterances = (get_samples(dataset, names[0]) for names in dataset.models.values())
    return np.concatenate([set_level(samples[: 10 * SAMPLE_RATE]) for samples in utterances])


def add_noise_floor(rng: Generator, samples: Samples) -> Samples:
    return samples + NOISE_FLOOR_RMS * rng.standard_normal(len(samples), np.float32)


def enroll_samples(session: NativeSession, utterances: Iterable[Samples]) -> Profile | None:
    """None if the enrollment is refused."""
    audio = (from_array(round_to_int16(samples), SAMPLE_RATE) for samples in utterances)
    try:
        return enroll_with_session(session, audio, ())
    except Refusal:
        return None


def find_attempts(
    session: NativeSession, profiles: Sequence[Profile], blocks: Iterable[Samples]
) -> list[Attempt]:
    """The attempts that a lock would count."""
    listener = NativeListener(session, SAMPLE_RATE, False, profiles)
    attempts = [each for block in blocks for each in listener.push(round_to_int16(block).tobytes())]
    attempts += listener.flush()
    return [each for each in attempts if each.status in (Status.OK, Status.OTHER_BANDWIDTH)]
