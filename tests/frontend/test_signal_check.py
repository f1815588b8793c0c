import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import pysv
from pysv.native._core import ffi, lib
from pysv.native.arrays import to_pointer
from pysv.params import BANDS, FRAME
from pysv.reference.frontend.signal_check import check_signal, compute_speed_scores
from pysv.session import Setup
from pysv.status import Refusal, Status
from pysv.tables.signal_check import MIN_FRAMES
from tests import clips
from tests.command import run_pysv

SAMPLES = clips.read_samples("owner-1")[:32000]
PEAK = np.abs(SAMPLES.astype(float)).max()


def resample_clip(samples, up, down):
    return resample_poly(samples / 2, up, down).astype(np.int16)


def swap_pairs(samples):
    return samples[: len(samples) // 2 * 2].reshape(-1, 2)[:, ::-1].ravel()


FAULTS = {
    "swapped pairs": (swap_pairs(SAMPLES), 16000),
    "doubled samples": (np.repeat(SAMPLES[::2], 2), 16000),
    "doubled at 8 kHz": (np.repeat(resample_clip(SAMPLES, 1, 2)[::2], 2), 8000),
    "shifted left": ((SAMPLES * (8 * 32767 / PEAK)).astype(np.int32).astype(np.int16), 16000),
    "swapped bytes": (SAMPLES.byteswap(), 16000),
    "offset binary": (SAMPLES ^ np.int16(-32768), 16000),
    "twice the speed": (SAMPLES, 32000),
    "half the speed": (resample_clip(clips.read_samples("stranger")[:28000], 2, 1), 16000),
}
SOUND_SIGNALS = {
    "8 kHz": (resample_clip(SAMPLES, 1, 2), 8000),
    "clipped": (np.clip(SAMPLES * (4 * 32767 / PEAK), -32768, 32767).astype(np.int16), 16000),
    "8 bits": (SAMPLES & np.int16(-256), 16000),
}
SETUPS = [(method, "c") for method in ("phrase", "speech", "phrase-lite", "speech-lite")]
SETUPS.append(("phrase-lite", "float"))


def get_enrollment_status(source, method, engine):
    session = pysv.Engine(engine).open_session(Setup.of(method))
    session.enroll_begin(None)
    try:
        session.capture(clips.from_samples(source[0], rate=source[1]))
        session.enroll_take()
    except Refusal as refusal:
        return refusal.status
    return Status.OK


@pytest.mark.parametrize(("method", "engine"), SETUPS)
def test_only_a_broken_signal_is_refused(method, engine):
    for name, source in (FAULTS | SOUND_SIGNALS).items():
        expected = Status.WRONG_CLOCK if "speed" in name else Status.BROKEN_SIGNAL
        allowed = (expected, Status.NOT_SPEECH) if name in FAULTS else (Status.OK,)
        assert get_enrollment_status(source, method, engine) in allowed, name


@pytest.mark.parametrize("name", [*FAULTS, *SOUND_SIGNALS])
def test_the_core_gives_the_references_result(name):
    rng, samples = np.random.default_rng(0), (FAULTS | SOUND_SIGNALS)[name][0]
    frames = np.resize(samples[4096:], 36 * FRAME).reshape(-1, FRAME).copy()
    states = rng.integers(0, 97, (len(frames), lib.PYSV_NEURAL_VAD_MEAN_COUNT + BANDS))
    check = ffi.new("pysv_signal_check_t *")
    for frame, state in zip(frames, states, strict=True):
        fields = (256 * state[:-BANDS] + 255).tolist(), 0, state[-BANDS:].tolist()
        vad = ffi.new("pysv_neural_vad_t *", fields)
        lib.pysv_signal_check_add(check, to_pointer(frame, np.int16, FRAME), vad)
    assert list(check.speed_scores) == compute_speed_scores(states).tolist()
    assert lib.pysv_signal_check_get_status(check) == check_signal(frames.astype(float), states)


def test_a_few_frames_are_too_little_evidence_of_a_fault():
    frames = np.resize(FAULTS["doubled samples"][0][8192:], (MIN_FRAMES, FRAME)).astype(float)
    states = np.zeros((MIN_FRAMES, lib.PYSV_NEURAL_VAD_MEAN_COUNT + BANDS))
    assert check_signal(frames, states) is Status.BROKEN_SIGNAL
    assert check_signal(frames[1:], states[1:]) is Status.OK


def test_check_names_a_wrong_clock(tmp_path):
    soundfile.write(
        tmp_path / "slow.wav", resample_clip(clips.read_samples("stranger"), 2, 1), 16000
    )
    assert "half its natural speed" in run_pysv("check", tmp_path / "slow.wav").stdout
