"""Decoding and resampling through FFmpeg (PyAV)."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from types import SimpleNamespace
from typing import IO, Any

import av
from av.container import InputContainer
lazy import numpy as np

from pysv.audio import limits, truncation
from pysv.audio.channels import PolarityTracker
from pysv.status import AudioError

_CONTAINER_OPTIONS = {
    # FFmpeg is given bytes, and can open nothing itself: no playlist format and no protocol.
    "format_whitelist": "wav,flac,ogg,mp3,aac,mov,matroska,caf,au,nistsphere",
    "protocol_whitelist": "none",
    # Probing a 16-bit WAV for S/PDIF frames would take half of a verification's time.
    "max_probe_packets": "1",
}
_FLAT_FILTER = {"filter_size": "64", "cutoff": "1"}  # The default attenuates the top mel band.
_BLOCK_SAMPLES = 1 << 15
_TAG_MAGICS = (b"ID3", b"TAG", b"APETAGEX")  # These lie between concatenated MP3 files.


def open_container(file: IO[bytes], name: str) -> InputContainer:
    file.seek(0)
    # Without a name, the content alone decides the format.
    nameless: Any = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)
    try:
        container = av.open(nameless, "r", container_options=_CONTAINER_OPTIONS)
    except av.FFmpegError, OSError, ValueError:
        raise AudioError(f"{name}: not a sound file that pysv reads, or one cut short") from None
    streams = container.streams.audio
    if not streams or streams[0].codec_context is None:
        container.close()
        raise AudioError(f"{name}: the file holds no audio that can be decoded")
    return container


def is_24_in_32(container: InputContainer) -> bool:
    """FFmpeg takes 24-bit integers in 32-bit slots for Cool Edit's floats, which have extradata."""
    codec = container.streams.audio[0].codec_context
    return codec.name == "pcm_f24le" and not codec.extradata


def decode_frames(container: InputContainer, name: str) -> Iterator[av.AudioFrame]:
    """Every frame of the first audio stream. Raises AudioError if it is damaged or truncated."""
    codec = container.streams.audio[0].codec_context
    float_type: Any = {"pcm_f32": "f", "pcm_f64": "d"}.get(codec.name[:7])
    seconds = 0.0
    is_padded = is_24_in_32(container)
    frames = _decode_24_in_32(container) if is_padded else _decode_packets(container, name)
    for frame in frames:
        if float_type:
            count = frame.samples * frame.layout.nb_channels
            values = memoryview(frame.planes[0]).cast(float_type)[:count]
            limits.check_float_scale(math.hypot(*values) / math.sqrt(count), name)
        seconds += frame.samples / frame.sample_rate
        limits.check_duration(seconds, name)
        yield frame
    if not seconds:
        raise AudioError(f"{name}: the file holds no samples")


def _decode_packets(container: InputContainer, name: str) -> Iterator[av.AudioFrame]:
    seconds, byte_count = 0.0, 0
    for packet in container.demux(container.streams.audio[0]):
        byte_count += packet.size
        try:
            for frame in packet.decode():
                seconds = max(seconds + frame.samples / frame.sample_rate, frame.time or 0)
                yield frame
        except av.InvalidDataError:
            if container.format.name != "mp3" or not bytes(packet).startswith(_TAG_MAGICS):
                raise
    if truncation.is_stream_truncated(container, seconds, byte_count):
        raise AudioError(f"{name}: the file is cut short")


def _decode_24_in_32(container: InputContainer) -> Iterator[av.AudioFrame]:
    """The header does not say which three bytes hold the sample, so the data decides.

    ALSA's S24_LE uses the low three, under a sign extension or a zero byte.
    """
    stream = container.streams.audio[0]
    codec = stream.codec_context

    def read_blocks() -> Iterator[Any]:
        for packet in container.demux(stream):
            if size := packet.size - packet.size % (4 * codec.channels):
                yield np.frombuffer(bytes(packet)[:size], "<i4")

    is_low_aligned = all(block.min() >= -(2**23) and block.max() < 2**24 for block in read_blocks())
    container.seek(0)
    for block in read_blocks():
        frame = av.AudioFrame("s32", codec.layout, len(block) // codec.channels)
        frame.planes[0].update(block << 8 if is_low_aligned else block.astype(np.int32))
        frame.sample_rate = codec.sample_rate
        yield frame


def convert_to_mono(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[memoryview]:
    """Blocks of mono int16 at `rate`. Concatenated streams may differ in rate and layout."""
    for (channel_count, *_), group in groupby(frames, _get_frame_format):
        resampler = av.AudioResampler("s16", "mono", rate, _BLOCK_SAMPLES, _FLAT_FILTER)
        for block in _run_resampler(resampler, _align_polarity(group, channel_count)):
            yield memoryview(block.planes[0])[: 2 * block.samples]


def _get_frame_format(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.layout.nb_channels, frame.sample_rate, frame.format.name


def _align_polarity(frames: Iterable[av.AudioFrame], channel_count: int) -> Iterator[av.AudioFrame]:
    """Frames that FFmpeg can downmix: stereo of equal polarity, or else mono.

    FFmpeg would weight more than two channels as a surround layout, not as microphones.
    """
    if channel_count == 1:
        yield from frames
        return
    tracker = PolarityTracker(channel_count)
    for frame in _run_resampler(av.AudioResampler("flt", frame_size=_BLOCK_SAMPLES), frames):
        interleaved = memoryview(frame.planes[0]).cast("f")[: frame.samples * channel_count]
        tracker.update(interleaved)
        if tracker.signs == [1, 1]:
            yield frame
            continue
        samples = np.frombuffer(interleaved, np.float32).reshape(-1, channel_count)
        if channel_count == 2:  # The layout must not change within a stream.
            samples *= np.array(tracker.signs, np.float32)
            yield frame
        else:
            mono = av.AudioFrame.from_ndarray(tracker.downmix(samples)[None], "flt", "mono")
            mono.sample_rate = frame.sample_rate
            yield mono


def _run_resampler(
    resampler: av.AudioResampler, frames: Iterable[av.AudioFrame]
) -> Iterator[av.AudioFrame]:
    for frame in chain(frames, [None]):  # None flushes it.
        yield from resampler.resample(frame)
