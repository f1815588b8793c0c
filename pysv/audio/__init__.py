"""Audio as the engines take it, from files, streams and arrays."""

import io
import operator
import os
from collections.abc import Iterator
from numbers import Integral
from typing import BinaryIO

lazy import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

from pysv.audio import decoder, limits
from pysv.audio.channels import MAX_CHANNELS, downmix
from pysv.params import CORE_RATES, SAMPLE_RATE
from pysv.session import Audio
from pysv.status import AudioError, PysvError

# A path, an open binary file, or (samples, rate) as soundfile.read returns them.
type Source = str | os.PathLike[str] | BinaryIO | tuple[NDArray, int] | Audio

SUFFIXES = (
    *(".wav", ".wave", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aac", ".m4a", ".mp4"),
    *(".webm", ".mka", ".aif", ".aiff", ".aifc", ".caf", ".au", ".sph", ".nist"),
)
_BLOCK_SAMPLES = 1 << 16


def is_source(value: object) -> bool:
    if isinstance(value, tuple):
        return len(value) == 2 and isinstance(value[1], Integral)
    is_binary_file = hasattr(value, "read") and not isinstance(value, io.TextIOBase)
    return is_binary_file or isinstance(value, Audio | str | os.PathLike)


def open_audio(source: Source) -> Audio:
    """Any source as Audio. Nothing is held in memory: a file is decoded as its blocks are read."""
    if not is_source(source):
        raise PysvError(
            f"the audio is a {type(source).__name__}; it must be a path, an open binary file, "
            "or a pair (samples, rate)"
        )
    if isinstance(source, Audio):
        return source
    if isinstance(source, str | os.PathLike):
        return decoder.open_file(source)
    if isinstance(source, tuple):
        return from_array(*source)
    return decoder.open_stream(source, str(getattr(source, "name", "stream")))


def from_array(samples: NDArray, rate: int, name: str = "array") -> Audio:
    """Samples of shape (n,) or (n, channels): int16, or floats from -1 to 1."""
    samples, rate = to_int16(samples, name), operator.index(rate)
    limits.check_rate(rate, name)

    def read_blocks() -> Iterator[memoryview]:
        for start in range(0, len(samples), _BLOCK_SAMPLES):
            yield samples[start : start + _BLOCK_SAMPLES].data.cast("B")

    if rate in CORE_RATES:
        return Audio(name, rate, read_blocks)
    return Audio(name, SAMPLE_RATE, lambda: decoder.resample_blocks(read_blocks(), rate))


def to_int16(samples: ArrayLike, name: str = "array") -> NDArray[np.int16]:
    """Mono and contiguous. Other integer types are refused, since their scale is not known."""
    samples = np.asarray(samples)
    if samples.ndim != 1 and (samples.ndim != 2 or not 0 < samples.shape[1] <= MAX_CHANNELS):
        raise AudioError(
            f"{name}: the shape {samples.shape} is not (samples,) or (samples, channels), "
            f"with 1 to {MAX_CHANNELS} channels"
        )
    if samples.dtype.kind == "f":
        limits.check_float_scale(float(np.abs(samples).max(initial=0)), name)
        samples = samples * np.float32(32768)
    elif samples.dtype.str[1:] != "i2":
        raise AudioError(f"{name}: samples are int16 or floats from -1 to 1, not {samples.dtype}")
    if samples.ndim == 2:
        samples = downmix(samples)
    if samples.dtype.kind == "f":
        samples = samples.round().clip(-32768, 32767)
    return np.ascontiguousarray(samples, np.int16)


def read_samples(audio: Audio) -> NDArray[np.int16]:
    """All of the audio at once, at audio.rate."""
    return np.frombuffer(b"".join(audio.blocks()), np.int16)
