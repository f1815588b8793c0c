"""Decoding through libsndfile (soundfile), for the PCM layouts that FFmpeg misreads."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import IO, Any

import av
import numpy as np
import soundfile

from pysv.audio import limits
from pysv.audio.channels import PolarityTracker, downmix
from pysv.status import AudioError

_BLOCK_SAMPLES = 1 << 15


@contextmanager
def open_frames(file: IO[bytes], name: str) -> Iterator[tuple[int, Iterator[av.AudioFrame]]]:
    """The sample rate, and the audio as mono frames."""
    try:
        sound = _open_sound(file)
    except soundfile.LibsndfileError:
        raise AudioError(f"{name}: not a sound file that pysv reads, or one cut short") from None
    with sound:
        limits.check_rate(sound.samplerate, name)
        limits.check_channel_count(sound.channels, name)
        limits.check_duration(sound.frames / sound.samplerate, name)
        yield sound.samplerate, _decode_frames(sound, name)


def is_extensible_wav(file: IO[bytes]) -> bool:
    position = file.tell()
    try:
        with _open_sound(file) as sound:
            return bool(sound.format == "WAVEX")
    except soundfile.LibsndfileError:
        return False
    finally:
        file.seek(position)


def _open_sound(file: Any) -> soundfile.SoundFile:
    def seek(offset: int, whence: int) -> None:
        with suppress(OSError):  # A bad chunk size. libsndfile sees that the position is unchanged.
            file.seek(offset, whence)

    file.seek(0)
    # Without a name, the content alone decides the format.
    nameless = SimpleNamespace(readinto=file.readinto, seek=seek, tell=file.tell)
    return soundfile.SoundFile(nameless, "r")


def _decode_frames(sound: soundfile.SoundFile, name: str) -> Iterator[av.AudioFrame]:
    if not sound.frames:
        raise AudioError(f"{name}: the file holds no samples")
    tracker = PolarityTracker(sound.channels)
    try:
        while len(block := sound.read(_BLOCK_SAMPLES, "float32", always_2d=True)):
            limits.check_float_scale(float(np.abs(block).max()), name)
            frame = av.AudioFrame.from_ndarray(downmix(block, tracker)[None], "flt", "mono")
            frame.sample_rate = sound.samplerate
            yield frame
    except soundfile.LibsndfileError:
        raise AudioError(f"{name}: the audio is damaged or cut short") from None
