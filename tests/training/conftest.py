"""A tiny corpus: the synthetic demo voices at several speeds, each speed a different speaker."""

import numpy as np
import pytest
import soundfile

from pysv.params import SAMPLE_RATE
from pysv.simulation.noises import make_hiss, make_hum
from pysv.simulation.signals import change_speed, round_to_int16, set_level, trim_silence
from tests import clips

SPEEDS = np.geomspace(0.8, 1.25, 12)


def write_audio(path, samples):
    soundfile.write(path, round_to_int16(set_level(samples)), SAMPLE_RATE)


@pytest.fixture(scope="session")
def corpus_directory(tmp_path_factory):
    """A Kaldi directory, which also holds noise/. Its 24 speakers say two texts three times, and
    half of them have 11 s of free speech."""
    directory = tmp_path_factory.mktemp("corpus")
    rows = []
    for voice in "owner", "other":
        for speed_index, speed in enumerate(SPEEDS):
            speaker = f"{voice}{speed_index:02d}"
            for repetition in 1, 2, 3:
                phrase = trim_silence(clips.read_samples(f"{voice}-{repetition}"))
                halves = np.array_split(change_speed(phrase, speed), 2)
                for text, samples in zip(("open", "door"), halves, strict=True):
                    name = f"{speaker}-{repetition}-{text}"
                    write_audio(directory / f"{name}.wav", np.pad(samples, SAMPLE_RATE // 10))
                    rows.append((name, f"{name}.wav", speaker, text))
            if voice == "owner":
                free_speech = change_speed(clips.read_samples("owner-speech-1"), speed)
                for part, samples in enumerate(np.array_split(free_speech, 2)):
                    name = f"{speaker}-{part}-free"
                    write_audio(directory / f"{name}.wav", samples)
                    rows.append((name, f"{name}.wav", speaker, ""))
    for column, file_name in enumerate(("wav.scp", "utt2spk", "text"), 1):
        (directory / file_name).write_text("".join(f"{row[0]} {row[column]}\n" for row in rows))
    (directory / "noise").mkdir()
    for generator in make_hiss, make_hum:
        noise = generator(np.random.default_rng(0), 2 * SAMPLE_RATE)
        write_audio(directory / "noise" / f"{generator.__name__}.wav", noise)
    return directory
