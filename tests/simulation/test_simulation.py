"""Simulated devices, rooms and scenes have the properties that training relies on."""

import numpy as np
import pytest
from scipy import signal

from pysv.params import SAMPLE_RATE
from pysv.simulation import delivery, devices, noises, rooms, scenes, signals


def make_vowel(pitch_hz=125, seconds=1.0):
    """Harmonics under a half-sine envelope, at SPEECH_RMS."""
    time = signals.make_time_axis(int(seconds * SAMPLE_RATE))
    harmonics = sum(np.sin(2 * np.pi * pitch_hz * n * time) / n for n in range(1, 60))
    return signals.set_level(harmonics * np.sin(np.pi * time / seconds) ** 2)


def compute_level_db(samples):
    return 20 * np.log10(np.std(samples) / signals.SPEECH_RMS)


def find_peak_hz(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * SAMPLE_RATE / len(samples)


@pytest.mark.parametrize("family", devices.FAMILIES)
def test_device_changes_the_signal_reproducibly_and_keeps_its_level(family):
    vowel = make_vowel()
    for seed in range(4):
        first, second = (
            devices.make_device(rng, [family]).record(rng, vowel)
            for rng in (np.random.default_rng(seed), np.random.default_rng(seed))
        )
        assert first.dtype == np.float32
        np.testing.assert_array_equal(first, second)
        assert not np.array_equal(first, vowel)
        assert abs(compute_level_db(first)) < 20


@pytest.mark.parametrize("family", devices.ADDITIVE_FAMILIES)
def test_device_noise_has_its_snr_and_differs_between_recordings(family):
    rng = np.random.default_rng(0)
    device = devices.make_device(rng, [family])
    first, second = (device.record(rng, np.zeros(SAMPLE_RATE)) for _ in range(2))
    assert compute_level_db(first) == pytest.approx(-device.noises[0][1], abs=0.01)
    assert not np.array_equal(first, second)


def test_default_devices_cover_all_families_but_the_held_out_ones():
    rng = np.random.default_rng(0)
    drawn = {family for _ in range(200) for family in devices.draw_device(rng).families}
    assert drawn == set(devices.FAMILIES) - set(devices.HELD_OUT_FAMILIES)


def test_unknown_family_is_named():
    with pytest.raises(ValueError, match=r"families has \['echo'\]"):
        devices.make_device(np.random.default_rng(0), ["echo"])


def test_minimum_phase_response_has_the_requested_gain():
    expected_db = devices.linear.draw_ripple(np.random.default_rng(0))
    response = signals.design_minimum_phase(expected_db)
    _, actual = signal.freqz(response, worN=signals.RESPONSE_HZ, fs=SAMPLE_RATE)
    np.testing.assert_allclose(20 * np.log10(np.abs(actual)), expected_db, atol=0.5)


def test_room_has_the_requested_direct_to_reverberant_ratio():
    response = rooms.make_room_response(np.random.default_rng(0), rt60=0.4, direct_db=6)
    assert 10 * np.log10(response[0] ** 2 / np.sum(response[1:] ** 2)) == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize("tempo", [0.8, 1.25])
def test_tempo_changes_the_duration_but_not_the_pitch(tempo):
    output = signals.change_tempo(make_vowel(200), tempo)
    assert len(output) == round(SAMPLE_RATE / tempo)
    assert find_peak_hz(output) == pytest.approx(200, abs=2)
    assert compute_level_db(output) == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("make_noise", noises.NOISE_GENERATORS)
def test_noise_has_the_requested_length(make_noise):
    noise = make_noise(np.random.default_rng(0), 12345)
    assert noise.shape == (12345,)
    assert 0 < noise.std() < np.inf


def test_hesitation_is_inserted_between_words():
    word = make_vowel(seconds=0.5)
    output = scenes.insert_hesitation(scenes.join_segments([word, word]), 0.5)
    assert len(output) == 3 * len(word)
    assert not output[len(word) + 400 : 2 * len(word) - 400].any()


def test_scaling_formants_moves_the_envelope_but_not_the_harmonics():
    time = signals.make_time_axis(SAMPLE_RATE)
    harmonics_hz = np.arange(100, 7000, 100)
    amplitudes = 1 + 10 * np.exp(-(((harmonics_hz - 2000) / 300) ** 2))
    vowel = signals.set_level(amplitudes @ np.sin(2 * np.pi * np.outer(harmonics_hz, time)))
    np.testing.assert_allclose(delivery.scale_formants(vowel, 1), vowel, atol=0.1)
    assert find_peak_hz(delivery.scale_formants(vowel, 1.1)) == 2200
