"""The synthetic demo clips by name, such as "owner-1": pysv/data/demo/README.md lists them."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile

import pysv
from pysv.challenge import split_word_list
from pysv.params import SAMPLE_RATE
from pysv.session import Audio

DIRECTORY = Path(pysv.__file__).parent / "data" / "demo"


def get_path(name):
    return DIRECTORY / f"{name}.flac"


@cache
def read_samples(name):
    """int16 at 16 kHz, read-only."""
    data, _ = soundfile.read(get_path(name), dtype="int16")
    data.flags.writeable = False
    return data


def from_samples(values, name="samples", rate=SAMPLE_RATE):
    """Any samples, in int16 units, as an Audio."""
    data = np.clip(np.round(values), -32768, 32767).astype(np.int16).tobytes()
    return Audio(name, rate, lambda: [data])


def load_audio(name):
    return from_samples(read_samples(name), name)


def concatenate(*names):
    """The clips in a quiet room, with 1.5 s before and after each."""
    pause = np.zeros(3 * SAMPLE_RATE // 2)
    room = np.concatenate(
        [pause, *(part for name in names for part in (read_samples(name), pause))]
    )
    return np.round(room + np.random.default_rng(0).normal(0, 5, len(room))).astype(np.int16)


def split_words(name):
    """The ten words of a word list, as int16 arrays."""
    words = split_word_list(load_audio(name))
    return [np.frombuffer(b"".join(word.blocks()), np.int16) for word in words]


def join_answer(prompt, name="owner-words-4"):
    words = split_words(name)
    return np.concatenate([words[index] for index in prompt])


def write_raw(directory):
    """Every clip as bare samples, under its name, for C programs."""
    for clip in DIRECTORY.glob("*.flac"):
        (directory / clip.stem).write_bytes(read_samples(clip.stem).tobytes())
    return directory
