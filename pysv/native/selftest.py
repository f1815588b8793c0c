"""The desktop's side of an export's self-test, and the sizes that it finds on the way."""

from dataclasses import dataclass

from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch
from pysv.native.engine import NativeSession, check_status
from pysv.params import MAX_ADAPTED_UTTERANCES, RECOMMENDED_UTTERANCES
from pysv.session import Setup
from pysv.status import error_context


@dataclass(frozen=True)
class SelfTest:
    """Sizes are in bytes, and multiples of 4. A 32-bit chip needs a few dozen fewer."""

    checksum: int
    work_size: int
    memory_size: int  # The work memory, and the self-test's profile.
    profile_limit: int
    adapted_profile_limit: int  # With every adapted utterance too.


def run_selftest(setup: Setup) -> SelfTest:
    session = NativeSession(setup)
    work_size = lib.pysv_work_size(session.c_setup)
    enrolled_count, adapted_count = RECOMMENDED_UTTERANCES, MAX_ADAPTED_UTTERANCES
    if setup.method.is_challenge:  # Each take is one word, and it does not adapt.
        enrolled_count, adapted_count = setup.method.max_take_count, 0
    profile_limit = lib.pysv_profile_limit(session.handle, enrolled_count)
    memory = allocate_scratch(work_size + profile_limit)
    checksum, used = ffi.new("uint32_t *"), ffi.new("size_t *")
    status = lib.pysv_compute_selftest_checksum(
        session.c_setup, memory, ffi.sizeof(memory), checksum, used
    )
    with error_context(f"the self-test of {setup.method.name}"):
        check_status(status)
    adapted_limit = lib.pysv_profile_limit(session.handle, enrolled_count + adapted_count)
    return SelfTest(checksum[0], work_size, work_size + used[0], profile_limit, adapted_limit)
