"""The spectrum statistics, on the C core and the float reference."""

import numpy as np
import pytest

from pysv.native._core import ffi, lib
from pysv.params import BANDS, BLOCK_FRAMES, SCORE_ONE
from pysv.reference.methods.spectrum_statistics import compute_spectrum_statistics
from pysv.tables.fusion import SPECTRUM_STATISTICS, STATISTIC_COUNT, Feature


def compute_native_statistics(spectra):
    statistics_q16 = ffi.new("int32_t[]", STATISTIC_COUNT)
    pointer = ffi.from_buffer("int8_t[]", spectra.astype(np.int8))
    lib.pysv_compute_spectrum_statistics(pointer, len(spectra), statistics_q16)
    return np.array(list(statistics_q16)) / SCORE_ONE


@pytest.mark.parametrize("frame_count", [1, 12, BLOCK_FRAMES])
@pytest.mark.parametrize("values", [range(-128, 128), [-128, 127], [-128]])
def test_core_is_within_rounding_of_the_reference(frame_count, values):
    spectra = np.random.default_rng(frame_count).choice(values, (frame_count, BANDS))
    # A group's value truncates once for each of its ten bands, and three more times.
    bound = 13 / SCORE_ONE
    expected = compute_spectrum_statistics(spectra.astype(float))
    assert compute_native_statistics(spectra) == pytest.approx(expected, abs=bound)


def test_tone_shows_as_a_steady_peak():
    spectra = np.tile([[-16], [16]], (50, BANDS))
    spectra[:, 25] = 32
    statistics = dict(zip(SPECTRUM_STATISTICS, compute_native_statistics(spectra), strict=True))
    assert statistics[Feature.MIN_BAND_DEVIATION] == 0
    assert statistics[Feature.MAX_SPECTRAL_PEAK] == 4  # Twice 16 dB, in units of 8 dB.
    assert statistics[Feature.BAND_DEVIATION_0] == pytest.approx(1, abs=1e-3)
    assert statistics[Feature.BAND_DEVIATION_2] == pytest.approx(0.9, abs=1e-3)
