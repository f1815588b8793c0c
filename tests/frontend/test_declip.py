import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysv.native._core import lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.params import BANDS, FRAME
from pysv.reference import bounds
from pysv.reference.frontend.declip import declip_frames
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.tables.declip import MAX_RUN_LENGTH
from tests import clips


def compute_core_mel(frame, function=lib.pysv_compute_declipped_mel):
    """The spectrum in dB, and the frame after the call."""
    frame, mel_q7 = frame.astype(np.int16), np.empty(BANDS, np.int16)
    scratch = allocate_scratch(lib.PYSV_MEL_SCRATCH)
    function(to_pointer(frame, np.int16, FRAME), to_pointer(mel_q7, np.int16, BANDS), scratch)
    return mel_q7 / 128, frame


def get_loudest_frames(count=12):
    speech = split_frames(clips.read_samples("owner-1").astype(float))
    loudest = speech[np.argsort(-speech.std(axis=1))[:count]]
    return loudest / np.abs(loudest).max(axis=1, keepdims=True)


@pytest.mark.parametrize("clip_level", [3000, 16383, 16384, 32767])
def test_declipping_removes_a_third_of_the_spectral_error_at_any_level(clip_level):
    unclipped = 2 * clip_level * get_loudest_frames()
    clipped = np.rint(unclipped).clip(-clip_level - 1, clip_level)
    clipping_error = np.abs(compute_mel(clipped) - compute_mel(unclipped)).mean()
    assert (
        np.abs([compute_core_mel(frame)[0] for frame in clipped] - compute_mel(unclipped)).mean()
        < clipping_error * 2 / 3
    )


@given(st.integers(0, 2**32), st.integers(1000, 32767), st.floats(0.5, 30), st.integers(1, 60))
def test_core_is_within_rounding_of_the_reference(seed, clip_level, overdrive, smoothing):
    rng = np.random.default_rng(seed)
    wave = np.convolve(rng.normal(size=FRAME + smoothing - 1), np.ones(smoothing), "valid")
    wave = wave / np.abs(wave).max() * overdrive + rng.uniform(-0.3, 0.3)
    frame = np.rint(clip_level * wave).clip(-clip_level - 1, clip_level)
    actual, restored = compute_core_mel(frame)
    expected = compute_mel(declip_frames(frame[None]))[0]
    is_in_range = expected > expected.max() - bounds.DECLIPPED_MEL_RANGE
    assert actual[is_in_range] == pytest.approx(
        expected[is_in_range], abs=bounds.DECLIPPED_MEL_BOUND
    )
    assert np.abs(restored - frame).max() <= 1
    is_clipped = np.abs(frame + 0.5) > clip_level
    assert np.array_equal(restored[is_clipped], frame[is_clipped])


def test_an_unclipped_frame_is_unchanged():
    for frame in np.rint(32767 * get_loudest_frames()):
        actual, restored = compute_core_mel(frame)
        assert np.array_equal(actual, compute_core_mel(frame, lib.pysv_compute_mel)[0])
        assert np.array_equal(restored, frame)
        assert np.array_equal(declip_frames(frame[None])[0], frame)


@pytest.mark.parametrize(
    ("first", "length", "is_interpolated"),
    [
        (1, 8, False),
        (2, 8, True),
        (FRAME - 10, 8, True),
        (FRAME - 9, 8, False),
        (100, MAX_RUN_LENGTH, True),
        (100, MAX_RUN_LENGTH + 1, False),
    ],
)
def test_a_run_needs_two_neighbors_on_each_side_and_a_limited_length(
    first, length, is_interpolated
):
    pulse = [3000.0, 6000, *[8000] * length, 6000, 3000]
    frame = np.pad(pulse, (first, FRAME))[2 : FRAME + 2]
    declipped = declip_frames(frame[None])
    assert (declipped.max() > frame.max()) == is_interpolated
    expected = compute_mel(declipped)[0]
    is_in_range = expected > expected.max() - bounds.DECLIPPED_MEL_RANGE
    assert compute_core_mel(frame)[0][is_in_range] == pytest.approx(
        expected[is_in_range], abs=bounds.DECLIPPED_MEL_BOUND
    )
