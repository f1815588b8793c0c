import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysv.native._core import ffi, lib
from pysv.params import CORE_RATES, SAMPLE_RATE
from pysv.reference import bounds
from pysv.reference.frontend.resample import Resampler
from pysv.tables.resample import design_branches, design_interpolator
from tests.frontend import signals

rates = st.sampled_from(CORE_RATES)


@given(signals.make_signal_strategy(1200), rates)
def test_core_is_within_rounding_of_the_reference(samples, rate):
    actual, expected = signals.resample(samples, rate), Resampler(rate).push(samples * 1.0)
    assert len(actual) == 1200 * SAMPLE_RATE // rate
    assert np.all(np.abs(actual - expected) <= bounds.compute_resampler_bound(expected))


@pytest.mark.parametrize("rate", CORE_RATES)
def test_core_is_within_rounding_at_each_rate_from_silence_to_full_scale(rate):
    for samples in signals.make_extreme_signals(1200):
        actual, expected = signals.resample(samples, rate), Resampler(rate).push(samples * 1.0)
        assert np.all(np.abs(actual - expected) <= bounds.compute_resampler_bound(expected))


@given(signals.make_signal_strategy(301), rates, st.integers(1, 301), st.integers(1, 40))
def test_any_chunking_gives_the_same_bits(samples, rate, chunk_size, pair_count):
    expected = signals.resample(samples, rate)
    assert np.array_equal(signals.resample(samples, rate, chunk_size, 2 * pair_count), expected)
    reference = Resampler(rate)
    chunks = [reference.push(samples[i : i + chunk_size] * 1.0) for i in range(0, 301, chunk_size)]
    assert np.array_equal(np.concatenate(chunks), Resampler(rate).push(samples * 1.0))


def measure_gains_db(rate, frequency_hz):
    """The output's spectrum in 1 Hz bins, relative to a full-scale input tone."""
    tone = np.round(32000 * np.sin(2 * np.pi * frequency_hz / rate * np.arange(2 * rate)))
    steady_state = signals.resample(tone.astype(np.int16), rate)[SAMPLE_RATE:]
    return 20 * np.log10(np.abs(np.fft.rfft(steady_state)) / (16000 * SAMPLE_RATE) + 1e-9)


@pytest.mark.parametrize("rate", CORE_RATES)
def test_passband_is_flat_and_has_no_images(rate):
    for frequency_hz in np.linspace(51, min(7599, 0.475 * rate), 12).astype(int):
        gains_db = measure_gains_db(rate, frequency_hz)
        assert gains_db[frequency_hz] == pytest.approx(0, abs=0.01)
        assert np.delete(gains_db, frequency_hz).max() < (-70 if rate == 44100 else -75)


@pytest.mark.parametrize(("rate", "max_db"), [(32000, -75), (48000, -60)])
def test_stopband_is_attenuated(rate, max_db):
    for frequency_hz in range(8601, min(rate // 2, 23400), 370):
        assert measure_gains_db(rate, frequency_hz).max() < max_db


def test_44100_hz_has_no_aliases_below_7400_hz():
    for frequency_hz in range(8601, 22050, 370):
        assert measure_gains_db(44100, frequency_hz)[:7400].max() < -55


@pytest.mark.parametrize("rate", CORE_RATES)
def test_dc_offset_causes_no_transient(rate):
    assert np.all(signals.resample(np.full(600, -9000, np.int16), rate) == -9000)


@pytest.mark.parametrize("factor", [2, 3])
def test_all_pass_sections_have_a_gain_below_eight(factor):
    delay = np.exp(-2j * np.pi * np.arange(2049) / 4096)[:, None, None]
    a = design_branches(factor)
    responses = np.fft.irfft(np.cumprod((a + delay) / (1 + a * delay), axis=2), axis=0)
    assert np.abs(responses).sum(axis=0).max() < 8


def test_interpolator_has_a_gain_below_two():
    assert np.abs(design_interpolator()).sum(axis=1).max() < 2


@pytest.mark.parametrize("rate", [0, 8001, 11025, 44000, 96000, 2**16 + 8000, 272000, 2**32 - 1])
def test_other_rates_are_rejected(rate):
    assert not lib.pysv_resampler_init(ffi.new("pysv_resampler_t *"), rate)
