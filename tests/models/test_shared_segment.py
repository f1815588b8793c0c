import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pysv
from pysv.native._core import ffi, lib
from pysv.native.arrays import to_pointer
from pysv.params import BANDS, SAMPLE_RATE
from pysv.reference.models.shared_segment import measure_shared_segment, normalize_spectra
from pysv.status import Refusal, Status
from tests import clips

OWNER = [clips.read_samples(f"owner-{number}") for number in (1, 2, 3)]


def add_hiss(samples, seed):
    """A new recording of the same sound: other noise, another delay and another gain."""
    rng = np.random.default_rng(seed)
    padded = np.pad(samples * rng.uniform(0.5, 1), rng.integers(2000, 6000, 2))
    return (padded + rng.normal(0, 20, len(padded))).astype(np.int16), SAMPLE_RATE


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 30), st.integers(0, 2**16))
def test_the_core_measures_the_references_run(a_count, b_count, offset, seed):
    rng = np.random.default_rng(seed)
    source = rng.integers(-50, 50, (80, BANDS))
    a = source[offset:][:a_count].astype(np.int8)
    b = (source[15:][:b_count] + rng.integers(-45, 45, (b_count, BANDS)) + 20).astype(np.int8)
    rows = [to_pointer(each, np.int8, None, BANDS) for each in (a, b)]
    for name, normalize in ("squared", np.asarray), ("shape", normalize_spectra):
        distance = ffi.addressof(lib, f"pysv_compute_{name}_distance")
        pair = ffi.new("pysv_row_pair_t *", (*rows, a_count, b_count, BANDS, distance))
        expected = measure_shared_segment(normalize(a.astype(float)), normalize(b.astype(float)))
        assert lib.pysv_measure_shared_segment(pair) == expected


@pytest.mark.parametrize("engine", ["c", "float"])
@pytest.mark.parametrize("method", ["phrase", "phrase-lite", "speech", "speech-lite"])
def test_a_recording_that_is_played_again_is_refused(method, engine):
    pysv.enroll(map(add_hiss, OWNER, range(3), strict=True), method, engine=engine)
    with pytest.raises(Refusal, match="take 2") as caught:
        pysv.enroll([add_hiss(OWNER[0], seed) for seed in range(3)], method, engine=engine)
    assert caught.value.status is Status.REPEATED_TAKE


@pytest.mark.parametrize("method", ["phrase", "phrase-lite"])
def test_a_prompt_before_each_utterance_is_refused(method):
    prompt = np.append(clips.read_samples("stranger-speech")[4000:20000], np.zeros(2400))
    with pytest.raises(Refusal) as caught:
        pysv.enroll([add_hiss(np.append(prompt, x), seed) for seed, x in enumerate(OWNER)], method)
    assert caught.value.status is Status.REPEATED_TAKE
