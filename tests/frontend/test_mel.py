"""Frames, the FFT and the mel spectrum."""

import kaldi_native_fbank as kaldi
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pysv import params
from pysv.native._core import lib
from pysv.native.arrays import to_pointer
from pysv.params import FRAME, HOP
from pysv.reference import bounds
from pysv.reference.frontend.frames import apply_window, split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.tables.fft import reverse_bits
from tests import clips
from tests.frontend import signals


def compute_bins(values):
    """The actual and expected bins 1 to 255."""
    x = values.copy()
    gain = lib.pysv_compute_fft(to_pointer(x, np.int16, FRAME)) / 2**20
    return x.astype(float).view(complex)[reverse_bits(8)][1:], gain * np.fft.rfft(values)[1:-1]


@given(st.integers(0, 2000))
def test_complete_frames_start_one_hop_apart(length):
    starts = range(0, length - FRAME + 1, HOP)
    assert split_frames(np.arange(length)).tolist() == [list(range(i, i + FRAME)) for i in starts]


@settings(max_examples=300)
@given(signals.make_signal_strategy(FRAME))
def test_windowed_frame_is_within_rounding_and_normalized(frame):
    values, shift = signals.apply_window(frame)
    expected = apply_window(frame[None].astype(float))[0]
    assert (
        np.abs(values / 2.0**shift - expected).max()
        <= bounds.compute_window_bound(frame, shift).item()
    )
    assert values.min() > -32768
    assert shift == 13 or np.abs(values).max() >= 2**12


@settings(max_examples=300)
@given(signals.make_signal_strategy(FRAME))
def test_fft_is_within_rounding(values):
    actual, expected = compute_bins(np.maximum(values, -32767))
    assert np.linalg.norm(actual - expected) <= bounds.FFT_BOUND


def test_fft_noise_is_that_of_three_roundings_at_full_scale():
    actual, expected = compute_bins(signals.make_signal("signs", FRAME, 32767))
    assert (
        np.mean(np.abs(actual - expected) ** 2) < 2 * 3.3 / 12
    )  # 2.75 roundings, and the factors'.
    assert 0.95 < np.sum(np.abs(actual) ** 2) / 2**30 < 1


@settings(max_examples=300)
@given(signals.make_signal_strategy(FRAME))
def test_mel_is_within_rounding(frame):
    values, shift = signals.apply_window(frame)
    actual = 10 ** (signals.compute_mel_q7(frame) / 128 / 20)
    expected = 10 ** (compute_mel(frame[None] * 1.0)[0] / 20)
    bound = bounds.compute_mel_bound(frame, values, shift, expected)
    assert np.all(np.abs(actual - expected) <= bound)


@pytest.mark.parametrize("amplitude", [3, 100, 32768])
def test_mel_of_noise_keeps_its_precision_at_any_level(amplitude):
    rows = split_frames(signals.make_signal("noise", 20 * FRAME, amplitude)).copy()
    errors = np.array([signals.compute_mel_q7(row) for row in rows]) / 128 - compute_mel(rows * 1.0)
    assert np.sqrt(np.mean(errors[:, 10:] ** 2)) < 1 / 128  # Lower bands are 20 dB weaker.
    assert np.abs(errors).max() < 0.5


@pytest.mark.parametrize("level", [0, 1, -32768, 32767])
def test_a_constant_is_silence(level):
    assert not signals.compute_mel_q7(np.full(FRAME, level, np.int16)).any()


def test_reference_agrees_with_kaldi():
    options = kaldi.FbankOptions()
    framing, bank = options.frame_opts, options.mel_opts
    framing.dither, framing.window_type, framing.preemph_coeff = 0, "hamming", params.PRE_EMPHASIS
    framing.frame_length_ms, framing.frame_shift_ms = 32, 16
    bank.num_bins, bank.low_freq, bank.high_freq = 40, params.MEL_LOW_HZ, params.MEL_HIGH_HZ
    samples = clips.read_samples("owner-1").astype(float)
    peer = kaldi.OnlineFbank(options)
    peer.accept_waveform(params.SAMPLE_RATE, samples.tolist())
    logs = np.array([peer.get_frame(i) for i in range(peer.num_frames_ready)])
    assert compute_mel(split_frames(samples)) == pytest.approx(
        np.maximum(logs * 10 / np.log(10), 0), abs=0.01
    )
