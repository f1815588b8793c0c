import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pysv.formats.weights import load_built_in
from pysv.native._core import ffi, lib
from pysv.native.arrays import to_pointer
from pysv.reference.models import phonetic_projection as reference
from pysv.reference.models.template import normalize_rows
from pysv.tables import phonetic_projection as k
from pysv.tables import template

RECORD = load_built_in("phrase-lite")[k.TAG]


@given(st.integers(0, 2**32), st.integers(1, k.MAX_ROWS * k.SPAN), st.sampled_from([0, 1e4]))
def test_rows_are_within_rounding_and_the_rest_is_zero(seed, count, size):
    rows = np.round(
        normalize_rows(np.random.default_rng(seed).normal(0, size, (count, template.WIDTH)))
    )
    made = ffi.new("pysv_phonetic_template_t *", {"rows": [[1] * k.WIDTH] * k.MAX_ROWS})
    projection = to_pointer(np.frombuffer(RECORD, np.int8), np.int8, None)
    lib.pysv_project_phonetic(
        projection, to_pointer(np.int8(rows), np.int8, None, template.WIDTH), count, made
    )
    actual = np.frombuffer(ffi.buffer(made), np.int8).reshape(-1, k.WIDTH)
    expected = reference.project_phonetic(reference.unpack_projection(RECORD), rows)
    # A sum loses 4 bits, its row's length is rounded, and then so is each value.
    lengths = np.linalg.norm(
        rows[: len(expected) * k.SPAN].reshape(-1, k.SPAN * template.WIDTH)
        @ reference.unpack_projection(RECORD).T,
        axis=1,
        keepdims=True,
    )
    bound = 0.5 + template.LENGTH * 16 * (3 + k.WIDTH**0.5) / (lengths + 16)
    assert np.all(np.abs(actual[: len(expected)] - expected) <= bound)
    assert not actual[len(expected) :].any()
