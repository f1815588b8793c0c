"""Sound files and streams to mono int16, each through the library that reads its format."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO, Any
lazy import tempfile

import av

from pysv.audio import ffmpeg, limits, truncation
from pysv.params import CORE_RATES, SAMPLE_RATE
from pysv.session import Audio
from pysv.status import AudioError
lazy from pysv.audio.sndfile import is_extensible_wav, open_frames

MAX_STREAM_BYTES = 1 << 30

# FFmpeg misreads or refuses valid files of these formats: big-endian WAV, AIFF, W64 and
# little-endian AU. It reads all others, since importing soundfile doubles a command's time.
_SNDFILE_MAGICS = (b"RIFX", b"FORM", b"riff", b"dns.")
_G721_TAG = "\x40\0\0\0"  # FFmpeg decodes this WAV codec with the wrong bit order.

_FileOpener = Callable[[], AbstractContextManager[IO[bytes]]]


def open_file(path: str | os.PathLike[str]) -> Audio:
    name = os.fsdecode(path)
    try:
        with open(path, "rb") as file:
            if not os.path.isfile(path):  # A pipe or a device.
                return open_stream(file, name)
    except OSError as error:
        raise AudioError(f"{name}: {error.strerror}") from None
    return _make_audio(lambda: open(path, "rb"), name)


def open_stream(stream: IO[bytes], name: str) -> Audio:
    """Copies `stream` to a temporary file, since an M4A keeps its index at the end."""
    spool = tempfile.TemporaryFile()  # noqa: SIM115

    def open_spool() -> AbstractContextManager[IO[bytes]]:
        return nullcontext(spool)

    weakref.finalize(open_spool, spool.close)
    while chunk := stream.read(1 << 20):
        spool.write(chunk)
        if spool.tell() > MAX_STREAM_BYTES:
            raise AudioError(f"{name}: a stream may hold at most 1 GiB: give a file")
    return _make_audio(open_spool, name)


def resample_blocks(blocks: Iterable[memoryview], rate: int) -> Iterator[memoryview]:
    """Mono int16 at `rate` to SAMPLE_RATE."""

    def make_frame(block: memoryview) -> av.AudioFrame:
        frame = av.AudioFrame("s16", "mono", len(block) // 2)
        frame.planes[0].update(block)
        frame.sample_rate = rate
        return frame

    return ffmpeg.convert_to_mono(map(make_frame, blocks), SAMPLE_RATE)


def _make_audio(opener: _FileOpener, name: str) -> Audio:
    """The reader that found the rate also serves the first call of `blocks`."""
    open_readers = [_read_file(opener, name)]
    rate = next(open_readers[0])

    def read_blocks() -> Iterator[memoryview]:
        if open_readers:
            return open_readers.pop()
        reader = _read_file(opener, name)
        next(reader)
        return reader

    return Audio(name, rate, read_blocks)


def _read_file(opener: _FileOpener, name: str) -> Iterator[Any]:
    """Yields the rate, then the blocks."""
    with opener() as file:
        truncation.check_file_size(file, name)
        with _open_decoder(file, name) as (source_rate, frames):
            rate = source_rate if source_rate in CORE_RATES else SAMPLE_RATE
            yield rate
            try:
                yield from ffmpeg.convert_to_mono(frames, rate)
            except av.FFmpegError, ValueError:
                raise AudioError(f"{name}: the audio is damaged or cut short") from None


@contextmanager
def _open_decoder(file: IO[bytes], name: str) -> Iterator[tuple[int, Iterator[av.AudioFrame]]]:
    """The recording's sample rate and its frames."""
    file.seek(0)
    if file.read(4) not in _SNDFILE_MAGICS:
        with ffmpeg.open_container(file, name) as container:
            codec = container.streams.audio[0].codec_context
            is_g721 = codec.name == "g726" and codec.codec_tag == _G721_TAG
            if not (is_g721 or (ffmpeg.is_24_in_32(container) and is_extensible_wav(file))):
                limits.check_rate(codec.sample_rate, name)
                limits.check_channel_count(codec.channels, name)
                limits.check_duration((container.duration or 0) / av.time_base, name)
                # Opus decodes to 48 kHz, whatever rate was recorded.
                rate = SAMPLE_RATE if codec.name == "opus" else codec.sample_rate
                yield rate, ffmpeg.decode_frames(container, name)
                return
    with open_frames(file, name) as decoder:
        yield decoder
