"""The energy VAD, and the frame selection that follows it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysv.engines import Engine
from pysv.native._core import ffi, lib
from pysv.native.arrays import to_pointer
from pysv.params import FRAME, HOP, SAMPLE_RATE
from pysv.reference import bounds
from pysv.reference.frontend.energy_vad import EnergyVad, compute_levels
from pysv.reference.frontend.frames import split_frames
from pysv.session import Setup
from pysv.status import Refusal, Status
from pysv.tables import energy_vad as constants
from tests import clips

RNG = np.random.default_rng(0)


def run_core_vad(samples):
    """For each frame: whether it is active, its level, the floor, and the onset flag."""
    vad, outputs = ffi.new("pysv_energy_vad_t *"), []
    lib.pysv_energy_vad_init(vad)
    for frame in split_frames(samples).astype(np.int16):
        is_active = lib.pysv_energy_vad_process(vad, to_pointer(frame, np.int16, FRAME))
        outputs.append((is_active, vad.level, vad.floor, vad.activity != 0))
    return outputs


@pytest.fixture(params=["c", "float"])
def capture(request):
    def run_capture(samples, method="phrase-lite"):
        return (
            Engine(request.param)
            .open_session(Setup.of(method))
            .capture(clips.from_samples(samples))
        )

    return run_capture


@given(st.lists(st.tuples(st.floats(-30, 100), st.integers(1, 40)), min_size=2, max_size=10))
def test_core_matches_the_reference(segments):
    decibels, hops = np.transpose(segments)
    envelope = np.repeat(10 ** (decibels / 20), HOP * hops.astype(int))
    samples = np.rint(envelope * np.random.default_rng(0).normal(size=len(envelope))).clip(
        -32768, 32767
    )
    actual, vad = run_core_vad(samples), EnergyVad()
    actual_levels = [level for _, level, _, _ in actual]
    # Given the same levels, the other outputs are exact.
    assert actual_levels == pytest.approx(
        compute_levels(split_frames(samples)), abs=bounds.ENERGY_LEVEL_BOUND
    )
    assert actual == [vad(level) for level in actual_levels]


def test_stationary_noise_is_inactive_after_the_warm_up():
    is_active, _, _, has_activity = np.transpose(
        run_core_vad(np.rint(RNG.normal(0, 300, 3 * SAMPLE_RATE)))
    )
    assert is_active.sum() == constants.WARM_UP_FRAMES
    assert not has_activity.any()


def test_low_level_speech_keeps_its_weak_frames(capture):
    speech = clips.read_samples("owner-1") / np.abs(clips.read_samples("owner-1")).max()
    loud, quiet = (capture(32767 * 10 ** (dbfs / 20) * speech) for dbfs in (0, -45))
    assert quiet.frames >= 0.95 * loud.frames
    assert loud.level_db - quiet.level_db == pytest.approx(45, abs=1)


def test_noises_around_the_speech_are_dropped(capture):
    speech = clips.read_samples("owner-1")
    bursts = RNG.normal(0, 300, 40 * 8192) * np.tile(np.repeat([1, 0.01], 4096), 40)
    padded = capture(np.concatenate([bursts, speech, bursts[::-1]]))
    assert padded.frames == pytest.approx(
        capture(speech).frames, abs=2 * constants.HANGOVER_FRAMES + 2
    )


def test_a_quiet_word_followed_by_long_loud_noise_is_not_speech(capture):
    word = clips.read_samples("owner-1")[: SAMPLE_RATE // 2] / 30
    with pytest.raises(Refusal) as raised:
        capture(np.concatenate([word, RNG.normal(0, 5000, 2 * SAMPLE_RATE)]))
    assert raised.value.status is Status.NOT_SPEECH


def test_free_speech_loses_nothing_between_blocks(capture):
    samples = np.resize(clips.read_samples("owner-speech-1"), 400 * HOP)
    frame_count = capture(samples, "speech-lite").frames
    assert capture(np.tile(samples, 8), "speech-lite").frames == pytest.approx(
        8 * frame_count, rel=0.03
    )


def test_an_overlong_phrase_is_refused_at_any_buffer_alignment(capture):
    speech = clips.read_samples("owner-4")
    for skipped in range(0, 60 * HOP, 3 * HOP):
        with pytest.raises(Refusal) as raised:
            capture(np.tile(speech, 5)[skipped:])
        assert raised.value.status is Status.TOO_LONG


def test_modulated_hum_is_never_scored(capture):
    """The score compensates for noise, so a hum that passed the VAD could be accepted."""
    rng = np.random.default_rng(0)
    seconds = np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE
    for _ in range(20):
        pitch, formant = rng.uniform(90, 260), rng.uniform(300, 900)
        hum = sum(
            np.sin(2 * np.pi * hz * seconds) / (1 + (hz - formant) ** 2 / 200**2)
            for hz in np.arange(pitch, 4000, pitch)
        )
        envelope = 1 + rng.uniform(0.3, 0.6) * np.sin(2 * np.pi * rng.uniform(2, 6) * seconds)
        with pytest.raises(Refusal):
            capture(1000 * hum * envelope)
