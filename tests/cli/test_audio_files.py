"""Sound files as recorders and editors write them."""

import io
import os
import socket
import struct
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from pysv.audio import decoder, ffmpeg, open_audio, read_samples
from tests import clips
from tests.command import run_pysv, spawn_pysv

OWNER = clips.read_samples("owner-4") / 32768


def encode_sndfile(samples=OWNER, rate=16000, format_name="WAV", subtype=None, endian=None):
    file = io.BytesIO()
    soundfile.write(
        file, resample_poly(samples, rate, 16000), rate, subtype, endian, format=format_name
    )
    return file.getvalue()


def encode_ffmpeg(format_name, codec, rate, piped=False, **options):
    file = io.BytesIO()
    with av.open(
        SimpleNamespace(write=file.write) if piped else file, "w", format_name, options=options
    ) as container:
        stream = container.add_stream(codec, rate, layout="stereo", bit_rate=96000)
        frame = av.AudioFrame.from_ndarray(OWNER[None].astype(np.float32), "flt", "mono")
        frame.sample_rate, frame.pts = 16000, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def make_streamed_wav(length):
    wav, field = encode_sndfile(), struct.pack("<I", length)
    return wav[:4] + field + wav[8:40] + field + wav[44:]


def make_wav_with_extra_chunks():
    wav, chunk = encode_sndfile(), b"JUNK\3\0\0\0abc\0"
    body = wav[8:36] + chunk + wav[36:] + b"LIST\4\0\0\0INFO"
    return b"RIFF" + struct.pack("<I", len(body)) + body


DECLARED_LENGTH = {
    "wav": encode_sndfile,
    "rf64": lambda: encode_sndfile(format_name="RF64"),
    "w64": lambda: encode_sndfile(format_name="W64"),
    "flac": lambda: encode_sndfile(format_name="FLAC"),
    "aiff": lambda: encode_sndfile(format_name="AIFF"),
    "caf": lambda: encode_sndfile(format_name="CAF"),
    "big-endian wav": lambda: encode_sndfile(endian="BIG"),
    "little-endian au": lambda: encode_sndfile(format_name="AU", endian="LITTLE"),
    "sphere": lambda: encode_sndfile(format_name="NIST"),
    "vorbis": lambda: encode_sndfile(format_name="OGG"),
    "opus": lambda: encode_ffmpeg("ogg", "libopus", 48000),
    "mp3": lambda: encode_ffmpeg("mp3", "libmp3lame", 44100),
    "m4a": lambda: encode_ffmpeg("ipod", "aac", 44100),
    "webm": lambda: encode_ffmpeg("webm", "libopus", 48000),
}
LOSSY = {
    **DECLARED_LENGTH,
    "webm from a browser": lambda: encode_ffmpeg("webm", "libopus", 48000, live="1"),
    "mp3 with no length": lambda: encode_ffmpeg("mp3", "libmp3lame", 22050, write_xing="0"),
    "piped aiff": lambda: encode_ffmpeg("aiff", "pcm_s16be", 16000, piped=True),
    "piped w64": lambda: encode_ffmpeg("w64", "pcm_s16le", 16000, piped=True),
    "G.721": lambda: encode_sndfile(subtype="G721_32"),
    "8 bits": lambda: encode_sndfile(subtype="PCM_U8"),
    "mu-law": lambda: encode_sndfile(subtype="ULAW"),
}
LOSSLESS = {
    **{
        kind: lambda s=kind: encode_sndfile(subtype=s)
        for kind in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE")
    },
    **{
        f"{rate} Hz": lambda r=rate: encode_sndfile(rate=r)
        for rate in (22050, 32000, 44100, 48000, 96000)
    },
    **{f"length {n:x}": lambda n=n: make_streamed_wav(n) for n in (0, 0x7FFFFFFF, 0xFFFFFFFF)},
    "extensible": lambda: encode_sndfile(format_name="WAVEX"),
    "extra chunks": make_wav_with_extra_chunks,
    "stereo": lambda: encode_sndfile(np.c_[OWNER, OWNER]),
    "dead left": lambda: encode_sndfile(np.c_[0 * OWNER, OWNER]),
    "dead right": lambda: encode_sndfile(np.c_[OWNER, 0 * OWNER]),
}


@pytest.fixture(scope="module")
def profile(tmp_path_factory, takes):
    """Of the default method: phrase-lite rejects the quantization noise of an 8-bit probe."""
    path = tmp_path_factory.mktemp("profile") / "owner.psv"
    assert run_pysv("enroll", path, *takes).exit_code == 0
    return path


@pytest.fixture
def verify(profile, tmp_path):
    def run(data, name="take"):
        (tmp_path / name).write_bytes(data)
        return run_pysv("verify", profile, tmp_path / name, "--json")

    return run


@pytest.mark.parametrize("kind", [*LOSSY, *LOSSLESS])
def test_every_format_is_accepted_with_a_similar_score(verify, kind):
    plain = verify(encode_sndfile()).json
    run = verify((LOSSY | LOSSLESS)[kind]())
    assert (run.exit_code, run.json["decision"]) == (0, "accept")
    if kind in LOSSLESS:
        margin = plain["score"] - plain["threshold"]
        assert run.json["score"] == pytest.approx(plain["score"], abs=margin / 10)


def make_24_in_32_wav(slots, is_extensible=False):
    slots = np.c_[slots].astype("<i4")
    size = 4 * slots.shape[1]
    fields = slots.shape[1], 16000, 16000 * size, size
    header = struct.pack("<2H2I2H", 1, *fields, 24)
    if is_extensible:
        pcm_guid = bytes.fromhex("0100000000001000800000aa00389b71")
        header = struct.pack("<2H2I4HI", 0xFFFE, *fields, 32, 22, 24, 4) + pcm_guid
    body = b"WAVEfmt " + struct.pack("<I", len(header)) + header
    body += b"data" + struct.pack("<I", slots.nbytes) + slots.tobytes()
    return b"RIFF" + struct.pack("<I", len(body)) + body


PCM_24 = clips.read_samples("owner-4").astype(np.int32) << 8
SAME_SAMPLES = {
    **{
        f"big-endian {subtype}": lambda s=subtype: encode_sndfile(subtype=s, endian="BIG")
        for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT")
    },
    "extensible 24 in 32": lambda: make_24_in_32_wav(PCM_24 << 8, is_extensible=True),
    "24 in 32, high": lambda: make_24_in_32_wav(PCM_24 << 8),
    "arecord S24_LE": lambda: make_24_in_32_wav(PCM_24),
    "arecord S24_LE, unsigned stereo": lambda: make_24_in_32_wav(np.c_[PCM_24, PCM_24] & 0xFFFFFF),
    "nine channels": lambda: encode_sndfile(np.outer(OWNER, np.ones(9))),
    "opposite polarity": lambda: encode_sndfile(np.c_[OWNER, -OWNER]),
    "opposite polarity, AIFF": lambda: encode_sndfile(np.c_[OWNER, -OWNER], format_name="AIFF"),
    "two of four inverted": lambda: encode_sndfile(np.outer(OWNER, [1, -1, -1, 1])),
}


@pytest.mark.parametrize("kind", SAME_SAMPLES)
def test_every_pcm_layout_decodes_to_the_same_samples(kind):
    actual = read_samples(open_audio(io.BytesIO(SAME_SAMPLES[kind]())))
    assert np.array_equal(actual, clips.read_samples("owner-4"))


def test_opposite_polarity_does_not_cancel_in_an_array():
    actual = read_samples(open_audio((np.c_[OWNER, -0.5 * OWNER], 16000)))
    assert np.abs(actual - 0.75 * 32768 * OWNER).max() <= 0.5


@pytest.mark.parametrize("second_rate", [44100, 22050])
def test_concatenated_mp3_files_are_read_to_the_end(second_rate):
    parts = [encode_ffmpeg("mp3", "libmp3lame", rate) for rate in (44100, second_rate)]
    audio = open_audio(io.BytesIO(b"".join(parts)))
    assert len(read_samples(audio)) / audio.rate == pytest.approx(2 * len(OWNER) / 16000, abs=0.15)


@pytest.mark.parametrize("count", [3, 4, 6, 8, 9, 16])
def test_every_channel_of_a_recorder_is_in_the_downmix(count):
    for gains in np.eye(count):
        samples = read_samples(open_audio(io.BytesIO(encode_sndfile(np.outer(OWNER, gains)))))
        assert 0.5 < count * samples.std() / 32768 / OWNER.std() < 2


@pytest.mark.parametrize("rate", [8000, 11025])
def test_low_rates_tell_the_owner_from_a_stranger(tmp_path, rate):
    names = ["owner-1", "owner-2", "owner-3", "owner-4", "stranger"]
    for name in names:
        (tmp_path / name).write_bytes(encode_sndfile(clips.read_samples(name) / 32768, rate))
    *takes, owner, stranger = (tmp_path / name for name in names)
    assert run_pysv("enroll", tmp_path / "me", *takes).exit_code == 0
    assert run_pysv("verify", tmp_path / "me", owner).exit_code == 0
    assert run_pysv("verify", tmp_path / "me", stranger).exit_code == 1


@pytest.mark.parametrize("rate", [22050, 88200, 96000])
def test_the_decoder_keeps_the_top_mel_band(rate):
    tone = 0.5 * np.sin(2 * np.pi * 7400 * np.arange(rate) / rate)
    samples = read_samples(open_audio((tone, rate)))
    assert len(samples) == 16000
    assert samples[500:-500].std() / 32768 == pytest.approx(tone.std(), rel=0.02)


@pytest.mark.parametrize(
    "name", ["a b.wav", "-x", "é 声.mp3", "concat:a|b", "pipe:0", "%03d.png", "list.m3u8", "\udce9"]
)
def test_the_name_changes_nothing(verify, name):
    assert verify(encode_sndfile(), name).json == verify(encode_sndfile()).json


def test_standard_input_and_pipes_read_as_files_do(profile, verify):
    m4a = LOSSY["m4a"]()
    assert spawn_pysv("verify", profile, "-", "--json", stdin=m4a).json == verify(m4a).json
    reader, writer = os.pipe()
    os.write(writer, m4a)
    os.close(writer)
    assert run_pysv("verify", profile, f"/dev/fd/{reader}", "--json").json == verify(m4a).json
    os.close(reader)


@pytest.mark.parametrize("kind", DECLARED_LENGTH)
@pytest.mark.parametrize("kept_fraction", [0.001, 0.3, 0.85])
def test_a_truncated_file_is_refused(verify, kind, kept_fraction):
    data = DECLARED_LENGTH[kind]()
    run = verify(data[: round(len(data) * kept_fraction)], "cut.bin")
    run.assert_refused("cut.bin", "cut short")
    assert run.json["decision"] == "refused"


def make_wav_with_sample(value):
    file = io.BytesIO()
    samples = np.where(np.arange(len(OWNER)) == 9000, value, OWNER)
    soundfile.write(file, samples, 16000, "FLOAT", format="WAV")
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (bytes, "empty"),
        (lambda: 2 * encode_sndfile(), "concatenated"),
        (lambda: encode_sndfile(np.outer(OWNER[:99], np.ones(65))), "65 channels"),
        (lambda: b"Dear diary,\n" * 500, "not a sound file"),
        (lambda: np.random.default_rng(0).bytes(50_000), "not a sound file"),
        (lambda: encode_sndfile(OWNER[:0]), "no samples"),
        (lambda: encode_sndfile(rate=4000), "4000 Hz"),
        (lambda: make_wav_with_sample(np.nan), "NaN"),
        (lambda: make_wav_with_sample(np.inf), "infinite"),
        (lambda: encode_sndfile(OWNER * 32768, subtype="FLOAT"), "outside -1 to 1"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(verify, make, cause):
    verify(make(), "bad.wav").assert_refused("bad.wav", cause)


def test_a_missing_file_and_a_directory_are_named(profile, tmp_path):
    run_pysv("verify", profile, tmp_path / "gone.wav").assert_refused("gone.wav", "No such file")
    run_pysv("verify", profile, tmp_path).assert_refused(tmp_path, "directory")
    run_pysv("verify", profile, "a\n\n\x1b[2J").assert_refused(r"a\n\n\x1b[2J")


def test_no_address_or_playlist_is_opened(profile, verify, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.wav").write_bytes(encode_sndfile())
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/real.wav"
        run_pysv("verify", profile, url).assert_refused("No such file")
        for entry in (url, "real.wav"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{entry}\n#EXT-X-ENDLIST\n"
            verify(hls.encode(), "list.m3u8").assert_refused("not a sound file")
            verify(f"ffconcat version 1.0\nfile {entry}\n".encode()).assert_refused(
                "not a sound file"
            )
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_audio_past_the_limits_is_refused_before_it_is_decoded(profile, tmp_path, monkeypatch):
    with open(tmp_path / "long.wav", "wb") as file:
        file.write(make_streamed_wav(0xFFFFFFFF))
        file.truncate(5 * 3600 * 32000)  # Sparse.
    monkeypatch.setattr(ffmpeg, "convert_to_mono", None)
    monkeypatch.setattr(decoder, "MAX_STREAM_BYTES", 1 << 20)
    run_pysv("verify", profile, tmp_path / "long.wav").assert_refused("long.wav", "4 hours")
    run_pysv("verify", profile, "/dev/zero").assert_refused("/dev/zero", "at most")
