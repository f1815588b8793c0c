"""Detects a truncated sound file, which the decoding libraries would read without an error."""

import math
import os
from typing import IO, Literal

import av
from av.container import InputContainer

from pysv.status import AudioError

# By magic: where the header declares the file's size, and in which byte order.
_SIZE_FIELDS: dict[bytes, tuple[slice, Literal["little", "big"]]] = {
    b"RIFF": (slice(4, 8), "little"),
    b"RIFX": (slice(4, 8), "big"),
    b"RF64": (slice(20, 28), "little"),
    b"riff": (slice(16, 24), "little"),
    b"FORM": (slice(4, 8), "big"),
    b"dns.": (slice(8, 12), "little"),
}
_MIN_STREAMED_SIZE = 0x7F00_0000  # A program that writes to a pipe declares 0, or this or more.
_MAX_OGG_PAGE_BYTES = 65307
_TOLERANCE_BYTES = 64  # Some programs count the header twice.
_TOLERANCE_SECONDS = 0.15  # Codecs pad and trim by a frame or two.


def check_file_size(file: IO[bytes], name: str) -> None:
    """For the formats whose duration the libraries derive from the size of the file."""
    size = file.seek(0, os.SEEK_END)
    if not size:
        raise AudioError(f"{name}: the file is empty")
    file.seek(0)
    header = file.read(28)
    is_truncated = False
    if header[:4] in _SIZE_FIELDS:
        field, byte_order = _SIZE_FIELDS[header[:4]]
        declared_size = int.from_bytes(header[field], byte_order)
        is_truncated = size + _TOLERANCE_BYTES < declared_size < _MIN_STREAMED_SIZE
        file.seek(min(8 + declared_size, size))
        if file.read(4) == header[:4]:
            raise AudioError(f"{name}: it is several files concatenated: give them separately")
    elif header.startswith(b"OggS"):
        file.seek(max(0, size - _MAX_OGG_PAGE_BYTES))
        page = file.read().rpartition(b"OggS\0")[2]
        is_truncated = len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])
    if is_truncated:
        raise AudioError(f"{name}: the file is cut short")


def is_stream_truncated(container: InputContainer, decoded_seconds: float, byte_count: int) -> bool:
    """For the formats that declare a duration. `byte_count` is the size of the stream's packets."""
    stream = container.streams.audio[0]
    format_name = container.format.name
    # FFmpeg only estimates these from the bit rate. An MP3 with a length header has a start time.
    if format_name in ("aac", "wav", "ogg") or (format_name == "mp3" and not stream.start_time):
        return False
    if format_name == "caf" and stream.codec_context.name.startswith("pcm_"):
        return stream.frames > (stream.duration or 0)  # The duration is limited to the file's size.
    if stream.duration and stream.time_base:
        declared_seconds = float(stream.duration * stream.time_base)
    elif container.duration and len(container.streams) == 1:
        declared_seconds = container.duration / av.time_base
    else:
        return False
    if format_name == "mp3":  # For concatenated files, FFmpeg's duration is only size / bit rate.
        bit_rate = stream.codec_context.bit_rate or math.inf
        decoded_seconds = max(decoded_seconds, 8 * byte_count / bit_rate)
    return decoded_seconds < declared_seconds - _TOLERANCE_SECONDS
