import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pysv.formats.weights import load_built_in
from pysv.native._core import ffi, lib
from pysv.native.arrays import to_pointer
from pysv.params import BANDS, BLOCK_FRAMES
from pysv.reference.models import template as reference
from pysv.tables import template as k

CONSTANTS = k.Constants.unpack(load_built_in("phrase-lite")[k.TAG])
MATRICES = np.append(CONSTANTS.projection, CONSTANTS.filters)


@st.composite
def draw_spectra(draw, swings):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(2, BLOCK_FRAMES)), BANDS
    values = rng.normal(draw(st.integers(-128, 127)), draw(st.sampled_from(swings)), shape)
    return np.round(values).clip(-128, 127).astype(np.int8)


def build_native_template(spectra, floor):
    builder = ffi.new("pysv_template_builder_t *", {"floor": [floor] * BANDS})
    matrices, rows = to_pointer(MATRICES, np.int8, None), to_pointer(spectra, np.int8, None, BANDS)
    lib.pysv_template_begin(builder, matrices, rows, len(spectra), BANDS)
    return np.array(
        [ffi.unpack(lib.pysv_template_build_row(builder), k.WIDTH) for _ in spectra[1::2]]
    )


@given(draw_spectra(swings=[0, 1, 10, 200]))
def test_the_floor_is_the_references(spectra):
    floor = np.empty(BANDS, np.int8)
    rows = to_pointer(spectra, np.int8, None, BANDS)
    lib.pysv_template_estimate_floor(rows, len(spectra), to_pointer(floor, np.int8, BANDS))
    assert np.array_equal(floor, reference.estimate_floor(spectra.astype(float)))


@given(draw_spectra(swings=[0, 1, 8, 16]), st.integers(-128, 127))
def test_rows_are_within_the_rounding_of_the_projection(spectra, floor):
    raised = np.maximum(spectra, floor).astype(float)
    unscaled = reference.filter_rows(CONSTANTS, raised)
    # Each projected value moves by half a step, its mean by 1/8, and the sum loses 4 bits.
    moved = np.linalg.norm(0.625 * np.abs(CONSTANTS.filters.astype(int)).sum(axis=1) + 17) + 16
    # Scaling to one length at most doubles a relative error; then each value is rounded.
    bound = 2 * k.LENGTH * moved / (np.linalg.norm(unscaled, axis=1) + 1) + k.WIDTH**0.5 / 2
    error = build_native_template(spectra, floor) - reference.build_template(CONSTANTS, raised)
    assert np.all(np.linalg.norm(error, axis=1) <= bound)


def test_the_rms_error_is_that_of_independent_roundings_when_the_mean_row_is_large():
    rng = np.random.default_rng(0)
    spectra = np.round(rng.normal(0, 20, BANDS) + rng.normal(0, 10, (100, BANDS))).astype(np.int8)
    unscaled = reference.filter_rows(CONSTANTS, spectra * 1.0)
    gains = k.LENGTH / (np.linalg.norm(unscaled, axis=1) + 1)
    # Uniform errors: each projected value's, the sum's 4 low bits, and each output value's.
    sum_variance = (np.sum(CONSTANTS.filters.astype(int) ** 2) / k.WIDTH + 4 * 16**2) / 12
    variance = np.mean(gains**2) * sum_variance + 1 / 12
    error = build_native_template(spectra, -128) - reference.normalize_rows(unscaled)
    assert np.mean(error**2) < 2 * variance


@given(draw_spectra(swings=[200]))
def test_no_row_is_too_long_even_when_the_projection_clips(spectra):
    lengths = np.linalg.norm(build_native_template(spectra, -128), axis=1)
    assert np.all(lengths <= k.LENGTH + k.WIDTH**0.5 / 2)


def test_the_level_has_no_effect():
    spectra = np.random.default_rng(0).integers(-40, 40, (50, BANDS)).astype(np.int8)
    assert np.array_equal(
        build_native_template(spectra, -128), build_native_template(spectra + 60, -128)
    )
