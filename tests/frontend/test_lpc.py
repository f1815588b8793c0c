import numpy as np
import scipy.linalg
import scipy.signal
from hypothesis import example, given
from hypothesis import strategies as st

from pysv.native._core import lib
from pysv.native.arrays import to_pointer
from pysv.params import FRAME
from pysv.reference.frontend.frames import apply_window, split_frames
from pysv.reference.frontend.lpc import compute_autocorrelation, compute_lpcc, solve_levinson
from pysv.tables.paper_features import LPC_FLOOR_BITS, LPC_ORDER
from tests import clips


@st.composite
def draw_windowed_frame(draw):
    """Noise through up to eight resonances, from silence to full scale."""
    radius = draw(st.sampled_from([0.5, 0.9, 0.9999]))
    poles = radius * np.exp(1j * np.array(draw(st.lists(st.floats(0, np.pi), max_size=8))))
    x = np.random.default_rng(draw(st.integers(0, 999))).normal(size=FRAME)
    x = scipy.signal.lfilter([1], np.atleast_1d(np.poly([*poles, *poles.conj()]).real), x)
    x *= np.hamming(FRAME)
    return np.round(x / np.abs(x).max() * draw(st.integers(0, 32767))).astype(np.int16)


def run_stage(function, values, count):
    out = np.empty(count, np.int32)
    function(to_pointer(values, values.dtype, None), to_pointer(out, np.int32, count))
    return out


@given(draw_windowed_frame())
@example(np.zeros(FRAME, np.int16))
@example(np.full(FRAME, -32768, np.int16))
@example(np.resize(np.int16([32767, -32768]), FRAME))
@example(np.eye(1, FRAME, dtype=np.int16)[0])
def test_each_stage_is_within_rounding_of_the_reference(frame):
    r = run_stage(lib.pysv_compute_autocorrelation, frame, LPC_ORDER + 1)
    # A lag and the energy each lose under one part in 2^28; the energy gains 2^-14 of a unit.
    energy = max(1, np.sum(frame.astype(float) ** 2))
    error = r / r[0] - compute_autocorrelation(frame[None].astype(float))[0]
    assert np.abs(error).max() <= 2**-27 + 2**-14 / energy

    a = run_stage(lib.pysv_solve_levinson, r, LPC_ORDER)
    expected = solve_levinson(r[None] / r[0])[0]
    # Each coefficient is rounded by 2^-24, and the floor bounds how far that is magnified.
    bound = LPC_ORDER * 2.0 ** (LPC_FLOOR_BITS - 24) * np.linalg.norm([1, *expected])
    assert np.abs(a / 2**23 - expected).max() <= bound

    c = run_stage(lib.pysv_compute_lpcc, a, LPC_ORDER)
    # Each rounding passes through the all-pole filter.
    response = scipy.signal.lfilter([1], [1, *expected], np.eye(1, LPC_ORDER)[0])
    assert np.abs(c / 2**23 - compute_lpcc(a[None] / 2**23)).max() <= 2**-23 * (
        1 + np.abs(response).sum()
    )


def test_reference_agrees_with_a_direct_solution_and_the_log_spectrum():
    x = apply_window(split_frames(clips.read_samples("owner-1").astype(float)))[::8]
    predictors = solve_levinson(compute_autocorrelation(x))
    for frame, a, c in zip(x, predictors, compute_lpcc(predictors), strict=True):
        r = np.correlate(frame, frame, "full")[FRAME - 1 :][: LPC_ORDER + 1]
        r[0] *= 1 + 2.0**-LPC_FLOOR_BITS
        np.testing.assert_allclose(a, np.linalg.solve(scipy.linalg.toeplitz(r[:-1]), -r[1:]), 1e-6)
        cepstrum = -2 * np.fft.irfft(np.log(np.abs(np.fft.rfft([1, *a], 1 << 14))))
        np.testing.assert_allclose(c, cepstrum[1 : LPC_ORDER + 1], atol=1e-7)
