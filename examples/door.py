"""A door that listens. The synthetic demo clips stand in for its microphone."""

from pathlib import Path

import numpy as np

import pysv
from pysv.audio import open_audio, read_samples

CLIP_DIRECTORY = Path(pysv.__file__).parent / "data" / "demo"


def read_microphone():
    """Blocks of 16 kHz samples: three attempts, each followed by a second of quiet."""
    for name in ("stranger", "owner-wrong-phrase", "owner-4"):
        yield read_samples(open_audio(CLIP_DIRECTORY / f"{name}.flac"))
        yield np.zeros(16000, np.int16)


profile = pysv.enroll([CLIP_DIRECTORY / f"owner-{take}.flac" for take in (1, 2, 3)])
listener = pysv.Listener(profile, rate=16000, far=0.01)
for block in read_microphone():
    for decision in listener.push(block):
        print(f"{decision.seconds:4.1f} s: {'open' if decision else 'stay shut'}")
