"""The lock's own listener, which finds the utterances or the attempts in a stream."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pysv.formats.profile import Profile
from pysv.native._core import ffi, lib
from pysv.native.engine import NativeSession, check_status, make_policy_struct, read_score
from pysv.session import Policy, Score
from pysv.status import Status

_RING_SAMPLES = 8192
_POSITION_MODULUS = 1 << 32


class Attempt(NamedTuple):
    """The twin of pysv_attempt_t. With no profiles, OK is a take that the session holds."""

    status: Status
    score: Score
    profile_index: int
    position: int  # Samples of the stream that had been analyzed.


class NativeListener:
    def __init__(
        self,
        session: NativeSession,
        rate: int,
        prompted: bool,
        profiles: Sequence[Profile] = (),
        policy: Policy = Policy(),
    ) -> None:
        self._session = session
        self._prompted = prompted
        self._profiles = profiles  # The core reads their bytes.
        self._views = ffi.new("pysv_profile_t[]", [session.open_profile(p)[0] for p in profiles])
        self._policy, self._calibration = make_policy_struct(policy)
        self._samples = ffi.new("int16_t[]", _RING_SAMPLES + 1)
        self._ring = ffi.new("pysv_ring_t *")
        self._listener = ffi.new("pysv_listener_t *")
        self._attempt = ffi.new("pysv_attempt_t *")
        self._written_count = self._lost_count = 0
        mic = ffi.new("pysv_mic_t *", {"rate_hz": rate, "format": lib.PYSV_MIC_S16})
        check_status(lib.pysv_ring_init(self._ring, mic, self._samples, len(self._samples)))
        lib.pysv_listener_init(self._listener, session.handle, self._ring)
        self.start()

    def start(self) -> None:
        arguments = self._views, len(self._views), self._policy, self._prompted
        check_status(lib.pysv_listener_watch(self._listener, *arguments))

    def stop(self) -> None:
        """Audio is then counted and discarded, until `start`."""
        lib.pysv_listener_stop(self._listener)

    def is_idle(self) -> bool:
        return bool(lib.pysv_listener_is_idle(self._listener))

    def get_enrollment_percent(self) -> int:
        """How much of the recommended amount the session's open enrollment has."""
        return int(lib.pysv_enroll_percent(self._session.handle))

    def push(self, block: bytes | memoryview) -> Iterator[Attempt]:
        for start in range(0, len(block), 2 * _RING_SAMPLES):
            chunk = bytes(block[start : start + 2 * _RING_SAMPLES])  # The copy is aligned.
            lib.pysv_ring_write(self._ring, chunk, len(chunk) // 2)
            self._written_count += len(chunk) // 2
            yield from self._poll()

    def report_overrun(self) -> Iterator[Attempt]:
        """Audio was lost on its way here. To the ring, that is a block that did not fit."""
        lib.pysv_ring_write(self._ring, self._samples, len(self._samples))
        self._lost_count += len(self._samples)
        yield from self._poll()

    def flush(self) -> Iterator[Attempt]:
        """Decides on the end of the stream, and stops."""
        lib.pysv_listener_end(self._listener)
        yield from self._poll()

    def _poll(self) -> Iterator[Attempt]:
        attempt = self._attempt
        while lib.pysv_listener_poll_attempt(self._listener, 0, attempt) == lib.PYSV_POLL_ATTEMPT:
            first, last, position = map(
                self._convert_position,
                (attempt.first_sample, attempt.last_sample, lib.pysv_ring_get_position(self._ring)),
            )
            score = read_score(attempt.result, (max(first, 0), min(last, position - 1)))
            yield Attempt(Status(attempt.status), score, attempt.profile_index, position)

    def _convert_position(self, ring_position: int) -> int:
        """A recent position of the ring, which wraps, to an index among the pushed samples."""
        half = _POSITION_MODULUS // 2
        offset = ring_position - self._lost_count - self._written_count
        return self._written_count + (offset + half) % _POSITION_MODULUS - half
