import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysv.native._core import ffi, lib
from pysv.native.arrays import to_pointer
from pysv.params import HOP
from pysv.reference.frontend.lynch_vad import LynchVad
from tests import clips

STEP = 1 / 20  # Sample units: the core's trackers ignore a smaller difference.


def split_hops(samples):
    clipped = np.clip(np.round(samples[: len(samples) // HOP * HOP]), -32768, 32767)
    return clipped.astype(np.int16).reshape(-1, HOP)


def run_core(hops):
    """The speech flags, and the final tracker values."""
    state = ffi.new("pysv_lynch_vad_t *")
    lib.pysv_lynch_vad_init(state)
    flags = np.array(
        [lib.pysv_lynch_vad_process(state, to_pointer(hop, np.int16, HOP)) for hop in hops]
    )
    return flags, np.array([state.speech_q10, state.noise_q10, state.floor_q10]) * STEP / 1024


def run_reference(hops):
    lynch = LynchVad()
    flags = [lynch(part.astype(float)) for part in np.split(hops, [0, 1, 7])]
    return np.concatenate(flags), lynch._state[1:4]


@given(st.integers(0, 2**32 - 1), st.lists(st.floats(-4, 17), min_size=1, max_size=6))
def test_metrics_are_within_rounding_from_silence_to_full_scale(seed, octaves):
    envelope = np.repeat(2.0 ** np.array(octaves), 12 * HOP)
    hops = split_hops(envelope * np.random.default_rng(seed).normal(size=len(envelope)))
    # The offset and difference lose a STEP each, and the slow tracker a Q10 bit for 2,500 samples.
    # A rate is within 2^-11 of its value, and a metric falls by at most 15 time constants.
    assert run_core(hops)[1] == pytest.approx(run_reference(hops)[1], abs=5 * STEP, rel=15 * 2**-11)


@pytest.mark.parametrize("gain", [0.05, 1, 20])
def test_decisions_on_speech_agree(gain):
    hops = split_hops(clips.read_samples("owner-speech-1") * float(gain))
    assert np.mean(run_core(hops)[0] != run_reference(hops)[0]) < 0.005


@pytest.mark.parametrize("detect", [run_core, run_reference])
def test_keeps_speech_and_drops_low_level_noise_around_it(detect):
    speech = np.pad(clips.read_samples("owner-1"), 100 * HOP) + 5000.0  # With an offset.
    flags, _ = detect(split_hops(speech + np.random.default_rng(0).normal(0, 3, len(speech))))
    loud = split_hops(speech).std(axis=1) > 300
    assert flags[loud].all()
    assert not flags[:100].any()
    assert not flags[-30:].any()
