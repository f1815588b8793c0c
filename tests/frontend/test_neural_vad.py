import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.params import BANDS, SAMPLE_RATE
from pysv.reference import bounds
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.frontend.neural_vad import NeuralVad
from pysv.tables.neural_vad import ENROLL_Q3, VERIFY_Q3
from tests import clips


def compute_core_logits(mel_q7):
    state, scratch = ffi.new("pysv_neural_vad_t *"), allocate_scratch(lib.PYSV_MEL_SCRATCH)
    return np.array(
        [
            lib.pysv_neural_vad_process(state, to_pointer(row, np.int16, BANDS), scratch)
            for row in mel_q7
        ]
    )


def compute_spectra_q7(samples):
    """The mel spectra of the frames within 35 dB of the loudest."""
    mel_db = compute_mel(split_frames(np.asarray(samples, float)))
    level = mel_db.max(axis=1)
    return np.rint(128 * mel_db[level > level.max() - 35]).astype(np.int16)


@given(st.integers(0, 2**32), st.floats(0, 140), st.floats(0, 70))
def test_core_is_within_rounding_of_the_reference(seed, level_db, deviation_db):
    mel_db = np.random.default_rng(seed).normal(level_db, deviation_db, (60, BANDS))
    mel_q7 = np.rint(128 * mel_db.clip(0, 140)).astype(np.int16)
    error = compute_core_logits(mel_q7) - NeuralVad().push(mel_q7 / 128)
    assert np.sqrt(np.mean(error**2)) < 2 * bounds.compute_neural_vad_deviation()
    assert np.abs(error).max() < bounds.compute_neural_vad_bound()


@pytest.mark.parametrize("name", ["owner-1", "stranger-speech"])
def test_core_follows_the_reference_on_speech(name):
    """Random spectra vary too little over time to test the running means. The deviation assumes
    that every unit is active, so it is halved here."""
    mel_q7 = compute_spectra_q7(clips.read_samples(name))
    error = compute_core_logits(mel_q7) - NeuralVad().push(mel_q7 / 128)
    assert np.sqrt(np.mean(error**2)) < bounds.compute_neural_vad_deviation() / 2


def test_reference_logits_do_not_depend_on_chunking():
    mel_db = compute_spectra_q7(clips.read_samples("owner-1")) / 128
    vad = NeuralVad()
    chunks = [vad.push(chunk) for chunk in np.split(mel_db, [1, 1, 30])]
    assert np.concatenate(chunks) == pytest.approx(NeuralVad().push(mel_db))


def test_logits_do_not_depend_on_the_level():
    mel_q7 = compute_spectra_q7(clips.read_samples("owner-1"))
    assert np.array_equal(compute_core_logits(mel_q7), compute_core_logits(mel_q7 + 20 * 128))


def test_state_decays_within_half_a_second():
    speech = compute_spectra_q7(clips.read_samples("owner-1"))
    noise = compute_spectra_q7(np.random.default_rng(0).normal(0, 1000, SAMPLE_RATE))
    logits = compute_core_logits(np.concatenate([noise, speech, noise]))
    assert logits[: len(noise)].mean() < VERIFY_Q3
    assert logits[len(noise) : -len(noise)].mean() > ENROLL_Q3
    assert logits[-len(noise) // 2 :].max() < VERIFY_Q3
