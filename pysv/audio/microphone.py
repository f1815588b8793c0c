"""A live microphone, through PortAudio (the extra `mic`)."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from pysv.extras import import_optional
from pysv.status import PysvError

_RATES = (16000, 48000, 32000, 44100, 8000)  # In order of preference.
_BLOCKS_PER_SECOND = 20


class Block(NamedTuple):
    samples: bytes  # Mono int16.
    had_overrun: bool


@contextmanager
def open_microphone(device: str | None = None) -> Iterator[tuple[int, Iterator[Block]]]:
    """The rate, and an endless stream of blocks. `device` is an index or part of a name."""
    try:
        sounddevice = import_optional("sounddevice", "mic")
    except OSError:
        raise PysvError("PortAudio is missing: on Debian, apt install libportaudio2") from None
    try:
        settings = {"device": _find_device(sounddevice, device), "channels": 1, "dtype": "int16"}
        rate = _choose_rate(sounddevice, settings)
        with sounddevice.RawInputStream(rate, **settings) as stream:
            yield rate, _read_blocks(stream, rate // _BLOCKS_PER_SECOND)
    except sounddevice.PortAudioError as error:
        raise PysvError(f"the microphone failed: {error.args[0]}") from None


def _find_device(sounddevice: Any, device: str | None) -> int:
    """The index of the one input device that `device` selects. None selects the default."""
    inputs = [each for each in sounddevice.query_devices() if each["max_input_channels"]]
    if not inputs:
        raise PysvError("no microphone is connected")
    selector = int(device) if device and device.isdecimal() else device
    try:
        return int(sounddevice.query_devices(selector, "input")["index"])
    except (sounddevice.PortAudioError, ValueError) as error:
        if device is None:
            cause = "there is no default microphone"
        elif str(error).startswith("Multiple"):
            cause = f"--device {device} matches more than one microphone"
        else:
            cause = f"--device {device} matches no microphone"
        choices = ", ".join(f"{each['index']} ({each['name']})" for each in inputs)
        raise PysvError(f"{cause}: give --device, one of {choices}") from None


def _choose_rate(sounddevice: Any, settings: dict[str, Any]) -> int:
    for rate in _RATES:
        with suppress(sounddevice.PortAudioError):
            sounddevice.check_input_settings(samplerate=rate, **settings)
            return rate
    rates = ", ".join(map(str, sorted(_RATES)))
    raise PysvError(f"microphone {settings['device']} is busy, or supports none of {rates} Hz")


def _read_blocks(stream: Any, block_size: int) -> Iterator[Block]:
    while True:
        samples, had_overrun = stream.read(block_size)
        yield Block(bytes(samples), had_overrun)
