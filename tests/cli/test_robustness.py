"""Non-speech sounds, distorted utterances and bad enrollments, through the command line."""

import numpy as np
import pytest
import soundfile
from scipy import signal

from pysv.methods import METHODS
from pysv.params import SAMPLE_RATE
from pysv.status import Status
from tests import clips
from tests.command import run_pysv

SECONDS = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE
HISS = np.random.default_rng(0).standard_normal(10 * SAMPLE_RATE)
RUMBLE = signal.lfilter([0.1], [1, -0.99], HISS)
CLICK = HISS[:800] * np.exp(-np.arange(800) / 40) / 2
BREATH = signal.lfilter(*signal.butter(2, (900, 3000), "bandpass", fs=SAMPLE_RATE), HISS[:6000])
BREATH *= np.hanning(len(BREATH))


def make_sine(hz):
    return np.sin(2 * np.pi * hz * SECONDS)


# At full scale 1. They are written here, apart from the sounds that the network was trained on.
SOUNDS = {
    "silence": 0 * SECONDS,
    "stuck": 0 * SECONDS + 0.7,
    "dead": (HISS[: len(SECONDS)] > 1) / 32767,
    "hiss": HISS[: len(SECONDS)] / 10,
    "rumble": RUMBLE[: len(SECONDS)] / 10,
    "hum": sum(make_sine(50 * n) / n for n in range(1, 9)) / 5,
    "buzz": signal.sawtooth(2 * np.pi * 120 * SECONDS) / 4,
    "tone": make_sine(440) / 2,
    "sweep": signal.chirp(SECONDS, 100, 2, 7000, "logarithmic") / 2,
    "beeps": (make_sine(697) + make_sine(1209)) * (make_sine(3) > 0) / 4,
    "clicks": np.tile(np.pad(CLICK, (0, 2400)), 10),
    "breaths": np.tile(np.pad(BREATH, 2000), 3) / 10,
}


def scale_to_peak(utterance, dbfs):
    return utterance / np.abs(utterance).max() * 10 ** (dbfs / 20)


def surround_with(sound, utterance):
    return np.concatenate([sound, utterance, sound])


DISTORTIONS = {
    "silence around": lambda utterance: surround_with(0 * HISS, utterance),
    "room noise around": lambda utterance: surround_with(RUMBLE / 300, utterance),
    "clicks": lambda utterance: surround_with(np.pad(CLICK, 1600), utterance),
    "breaths": lambda utterance: surround_with(np.pad(BREATH, 1600) / 30, utterance),
    "offset": lambda utterance: scale_to_peak(utterance, -3) + 0.25,
    "inverted": lambda utterance: -utterance,
    "clipped": lambda utterance: scale_to_peak(utterance, 4),
    "full scale": lambda utterance: scale_to_peak(utterance, 0),
    "faint": lambda utterance: scale_to_peak(utterance, -45),
}


@pytest.fixture
def save_wav(tmp_path):
    def write_wav(samples, name="audio"):
        path = tmp_path / f"{name}.wav"
        soundfile.write(path, np.rint(32767 * samples.clip(-1, 1)).astype(np.int16), SAMPLE_RATE)
        return path

    return write_wav


@pytest.mark.parametrize("method", METHODS)
def test_no_method_accepts_or_enrolls_what_is_not_speech(method, tmp_path, save_wav, takes):
    owner, unwritten = tmp_path / "owner.psv", tmp_path / "never.psv"
    assert run_pysv("enroll", owner, *takes, "--method", method).exit_code == 0
    for name, sound in SOUNDS.items():
        for pause in (0, SAMPLE_RATE // 2):
            path = save_wav(np.pad(sound, pause), f"{name}-{pause}")
            run_pysv("verify", owner, path).assert_refused(path.name, "speech")
            run_pysv("enroll", unwritten, path, "--method", method).assert_refused(
                path.name, "speech"
            )
    assert not unwritten.exists()


def test_recorded_noises_are_never_accepted_and_nine_in_ten_cannot_enroll(
    corpus, profile, tmp_path
):
    noises = sorted((corpus / "noise" / "test").iterdir())
    assert all(run_pysv("verify", profile, noise).exit_code != 0 for noise in noises)
    enrolled = [run_pysv("enroll", tmp_path / noise.stem, noise).exit_code == 0 for noise in noises]
    assert np.mean(enrolled) <= 0.1


@pytest.mark.parametrize("distortion", DISTORTIONS)
def test_a_distorted_probe_gets_the_clean_decision(distortion, profile, save_wav):
    for name, status in (("owner-4", 0), ("stranger", 1), ("owner-wrong-phrase", 1)):
        path = save_wav(DISTORTIONS[distortion](clips.read_samples(name) / 32768))
        assert run_pysv("verify", profile, path).exit_code == status, name


@pytest.mark.parametrize("distortion", DISTORTIONS)
def test_distorted_utterances_give_a_usable_profile(distortion, tmp_path, save_wav):
    names = ("owner-1", "owner-2", "owner-3")
    paths = [
        save_wav(DISTORTIONS[distortion](clips.read_samples(name) / 32768), name) for name in names
    ]
    assert run_pysv("enroll", tmp_path / "p", *paths).exit_code == 0
    assert run_pysv("verify", tmp_path / "p", clips.get_path("owner-4")).exit_code == 0
    assert run_pysv("verify", tmp_path / "p", clips.get_path("stranger")).exit_code == 1


def test_the_length_of_a_phrase_counts_its_speech(profile, save_wav):
    too_long = save_wav(np.tile(clips.read_samples("owner-4"), 4) / 32768)
    run_pysv("verify", profile, too_long).assert_refused(Status.TOO_LONG.text)
    one_minute = save_wav(
        surround_with(np.tile(RUMBLE, 3) / 300, clips.read_samples("owner-4") / 32768)
    )
    assert run_pysv("verify", profile, one_minute).exit_code == 0


@pytest.mark.parametrize("method", METHODS)
def test_the_same_file_cannot_be_given_three_times(method, tmp_path, takes):
    run = run_pysv("enroll", tmp_path / "p", *[takes[0]] * 3, "--method", method)
    run.assert_refused(Status.REPEATED_TAKE.text)


@pytest.mark.parametrize("method", ["phrase", "phrase-lite"])
@pytest.mark.parametrize("outlier", ["stranger", "owner-wrong-phrase"])
@pytest.mark.parametrize("index", range(3))
def test_utterances_that_mix_speakers_or_phrases_are_refused(
    method, outlier, index, tmp_path, takes
):
    mixed = [*takes[:index], clips.get_path(outlier), *takes[index + 1 :]]
    run_pysv("enroll", tmp_path / "p", *mixed, "--method", method).assert_refused(
        Status.TAKES_DISAGREE.text
    )
