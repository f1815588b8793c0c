"""pysv check finds each fault that is put into a recording, and no other."""

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from tests import clips
from tests.command import run_pysv

SPEECH = np.pad(clips.read_samples("owner-speech-2").astype(float), 16000)
NOISE = np.random.default_rng(0).normal(size=len(SPEECH))
CLEAN = SPEECH * (16384 / np.abs(SPEECH).max()) + 10 * NOISE
TIME = np.arange(len(SPEECH)) / 16000

FAULTS = {
    "dead": lambda: 0 * CLEAN,
    "stuck": lambda: 0 * CLEAN + 2048,
    "interleaved": lambda: np.c_[CLEAN, 0 * CLEAN].ravel(),
    "scrambled": lambda: (CLEAN + 300 * NOISE).astype(np.int16).byteswap(),
    "doubled": lambda: np.repeat(CLEAN[::2], 2),
    "swapped": lambda: CLEAN[: len(CLEAN) // 2 * 2].reshape(-1, 2)[:, ::-1].ravel(),
    "wrapped": lambda: (8 * CLEAN).astype(np.int32).astype(np.int16),
    "scrambled unsigned": lambda: (CLEAN + 32768).astype(np.uint16).astype(np.int16),
    "scrambled quiet": lambda: (CLEAN / 30).astype(np.int16).byteswap(),
    "tone": lambda: CLEAN + 300 * np.sin(2 * np.pi * 3000 * TIME),
    "no-speech": lambda: 300 * NOISE,
    "clipping": lambda: np.clip(CLEAN, -6000, 6000),
    "quiet": lambda: CLEAN / 100,
    "dropouts": lambda: CLEAN * (TIME % 0.5 > 0.008),
    "hum": lambda: CLEAN + 1000 * np.sin(2 * np.pi * 50 * TIME),
    "noise": lambda: CLEAN + 600 * NOISE,
    "narrow": lambda: resample_poly(resample_poly(CLEAN, 1, 2, window=("kaiser", 9)), 2, 1),
    "dc": lambda: CLEAN + 8000,
}


@pytest.fixture
def check(tmp_path):
    def run(samples, *arguments, rate=16000):
        soundfile.write(tmp_path / "take.wav", np.round(samples).astype(np.int16), rate)
        return run_pysv("check", tmp_path / "take.wav", *arguments)

    return run


@pytest.mark.parametrize("rate", [16000, 44100, 48000])
def test_a_clean_recording_is_measured_correctly(check, rate):
    actual = check(resample_poly(CLEAN, rate, 16000) + 328, "--json", rate=rate).json
    assert actual["findings"] == []
    assert actual["peak_db"] == pytest.approx(-6, abs=0.5)
    assert actual["noise_db"] == pytest.approx(20 * np.log10(10 / 32768), abs=1)
    assert actual["dc"] == pytest.approx(0.01, abs=0.001)
    assert 7000 < actual["bandwidth_hz"] < 9500
    assert 3 < actual["speech_seconds"] < actual["seconds"] - 2


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_found(check, fault):
    findings = check(FAULTS[fault](), "--json").json["findings"]
    assert [finding["fault"] for finding in findings] == fault.split()[:1]
    assert findings[0]["remedy"] in check(FAULTS[fault]()).stdout


def test_a_tone_is_measured(check):
    actual = check(FAULTS["tone"](), "--json").json
    assert actual["tone_hz"] == pytest.approx(3000, abs=16)
    assert actual["tone_db"] == pytest.approx(20 * np.log10(300 / 32768 / 2**0.5), abs=0.5)


def test_it_draws_the_recording(check, tmp_path):
    assert check(CLEAN, "--plot", tmp_path / "take.png").exit_code == 0
    assert (tmp_path / "take.png").read_bytes().startswith(b"\x89PNG")
    check(CLEAN, "--plot", tmp_path / "take.wav").assert_refused("png")
