import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from pysv.enrollment import enroll_with_session
from pysv.native._core import ffi, lib
from pysv.native.engine import NativeSession
from pysv.params import CORE_RATES
from pysv.session import Audio, Policy, Setup
from pysv.status import Status
from tests import clips


@settings(max_examples=16)
@given(
    st.sampled_from(["phrase", "phrase-lite", "speech", "speech-lite"]),
    st.sampled_from(CORE_RATES),
    st.lists(st.integers(0, 700), min_size=1, max_size=8).filter(sum),
)
def test_any_chunking_gives_the_same_bits(method, rate, sizes):
    speech = clips.read_samples("owner-speech-2")[:56000]
    samples = resample_poly(speech / 2, rate // 8000, 2).astype(np.int16)
    pieces = np.split(samples, np.resize(sizes, len(samples) * len(sizes) // sum(sizes)).cumsum())
    session = NativeSession(Setup.of(method))
    whole = enroll_with_session(session, [clips.from_samples(samples, rate=rate)])
    cut = enroll_with_session(
        session, [Audio("cut", rate, lambda: [piece.tobytes() for piece in pieces])]
    )
    assert cut.data == whole.data


def test_an_utterance_changes_no_state_in_the_next():
    session = NativeSession(Setup.of("phrase"))
    profile = enroll_with_session(session, [clips.load_audio("owner-1")])
    scores = []
    for name in ("owner-4", "stranger", "owner-4"):
        session.capture(clips.load_audio(name))
        scores.append(session.verify(profile, Policy()))
    assert scores[0] == scores[2] != scores[1]


def test_calls_out_of_order_are_refused_and_never_accept():
    session = NativeSession(Setup.of("phrase-lite"))
    profile = enroll_with_session(
        NativeSession(Setup.of("phrase-lite")), [clips.load_audio("owner-1")]
    )
    sv, view = session.handle, ffi.new("pysv_profile_t *")
    assert lib.pysv_profile_open(view, profile.data, len(profile.data)) == Status.OK

    def verify_probe():
        result = ffi.new("pysv_result_t *", {"accepted": True})
        return lib.pysv_verify(sv, view, ffi.NULL, result), result.accepted

    assert session.push(b"\0\0") == lib.pysv_end(sv) == lib.pysv_again(sv) == Status.BAD_ORDER
    assert lib.pysv_enroll_take(sv) == Status.BAD_ORDER
    assert verify_probe() == (Status.BAD_ORDER, False)
    session.capture(clips.load_audio("owner-1"))
    assert verify_probe() == (Status.OK, True)
    assert lib.pysv_begin(sv, 22050) == Status.BAD_RATE
    assert verify_probe() == (Status.BAD_RATE, False)
    assert lib.pysv_begin(sv, 16000) == Status.OK
    assert verify_probe() == (Status.BAD_ORDER, False)
    assert lib.pysv_end(sv) == Status.SILENT
    assert verify_probe() == (Status.SILENT, False)


@pytest.mark.parametrize(
    ("offset", "spare", "status"),
    [(0, 0, Status.OK), (4, 0, Status.OK), (0, -1, Status.BAD_MEMORY), (2, 8, Status.BAD_MEMORY)],
)
def test_work_memory_must_be_aligned_and_large_enough(offset, spare, status):
    session = NativeSession(Setup.of("phrase-lite"))
    size = lib.pysv_work_size(session.c_setup)
    work = ffi.new("uint64_t[]", size)
    start = ffi.cast("uint8_t *", work) + offset
    assert lib.pysv_init(ffi.new("pysv_t **"), session.c_setup, start, size + spare) == status
