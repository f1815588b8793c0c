import pytest

from pysv.enrollment import enroll_with_session
from pysv.native._core import ffi, lib
from pysv.native.engine import NativeSession
from pysv.params import BLOCK_FRAMES
from pysv.session import Calibration, Setup
from pysv.status import Status
from tests import clips

UTTERANCES = [clips.load_audio(f"owner-{number}") for number in (1, 2, 3)]


@pytest.fixture
def session():
    return NativeSession(Setup.of("phrase-lite"))


class Sink:
    """Like flash, it makes written data readable only in whole blocks."""

    def __init__(self, capacity=20_000, fails_at=None, loses=False):
        self.written = bytearray()
        self._memory = ffi.new("uint32_t[]", capacity)

        @ffi.callback("bool(void *, const uint8_t *, size_t)")
        def write(context, data, size):
            self.written += ffi.buffer(data, size)
            whole = 0 if loses else len(self.written) // 256 * 256
            ffi.memmove(self._memory, self.written, whole)
            return fails_at is None or len(self.written) < fails_at

        self._write = write
        fields = write, ffi.NULL, ffi.cast("uint8_t *", self._memory), capacity
        self.pointer = ffi.new("pysv_sink_t *", fields)


def enroll_into_sink(session, sink):
    """The first failure, or OK."""
    statuses = [lib.pysv_enroll_begin(session.handle, sink.pointer, ffi.NULL)]
    for utterance in UTTERANCES:
        session.capture(utterance)
        statuses.append(lib.pysv_enroll_take(session.handle))
    statuses.append(lib.pysv_enroll_finish(session.handle, ffi.NULL, ffi.new("size_t *")))
    assert statuses[-1] == max(statuses), "a failure must last to the end"
    return statuses[-1]


def test_a_sink_that_programs_whole_blocks_gets_the_same_bytes(session):
    sink = Sink()
    assert enroll_into_sink(session, sink) == Status.OK
    assert sink.written == enroll_with_session(session, UTTERANCES).data


def test_a_sink_of_the_exact_size_is_enough_and_a_smaller_one_is_never_overrun(session):
    size = len(enroll_with_session(session, UTTERANCES).data)
    assert enroll_into_sink(session, Sink(size)) == Status.OK
    for capacity in (0, 20, 1000, size - 1):
        sink = Sink(capacity)
        assert enroll_into_sink(session, sink) == Status.NO_ROOM
        assert len(sink.written) <= capacity


@pytest.mark.parametrize("fault", [{"fails_at": 1}, {"fails_at": 3000}, {"loses": True}])
def test_a_failed_or_lost_write_is_reported(session, fault):
    assert enroll_into_sink(session, Sink(**fault)) == Status.WRITE_FAILED


def test_the_longest_phrase_makes_a_lite_profile_of_at_most_20_kb(session):
    assert 3 * 12 * BLOCK_FRAMES < lib.pysv_profile_limit(session.handle, 3) <= 20_000


def test_adding_keeps_the_earlier_calibration(session):
    calibration = Calibration((1.0, 2.0, 3.0, 4.5))
    earlier = enroll_with_session(session, UTTERANCES[:2], calibration=calibration)
    assert (
        enroll_with_session(session, UTTERANCES[2:], base_profile=earlier).calibration
        == calibration
    )
