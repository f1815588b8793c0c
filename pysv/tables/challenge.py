"""The shape of a `challenge` profile, and the record that holds its enrollment limits."""

import struct
from typing import NamedTuple

from pysv.params import SCORE_ONE
from pysv.status import Refusal, Status

LIMITS_TAG = "WD12"
WORD_COUNT = 10
LIST_COUNT = 3  # Repetitions of the word list in an enrollment.
UTTERANCE_COUNT = WORD_COUNT * LIST_COUNT
MIN_PROMPT_LENGTH, PROMPT_LENGTH, MAX_PROMPT_LENGTH = 3, 4, 6
# Spotter steps in a word's template. The maximum makes an utterance's record 1,536 bytes.
MIN_WORD_ROWS, MAX_WORD_ROWS = 4, 19
UNMATCHED_COST_Q4 = 6  # Of a step of speech outside a word's match; a distance is from 0 to 1.5.

_LIMITS = struct.Struct("<3i")


class EnrollmentLimits(NamedTuple):
    """The record holds them in Q16."""

    min_other_cost: float  # Against another word's template; below it, the two are too alike.
    min_margin: float  # The lowest cost of another word, less that of the expected word.
    min_list_cosine: float  # Between the average embeddings of two lists.

    def pack(self) -> bytes:
        return _LIMITS.pack(*(round(value * SCORE_ONE) for value in self))

    @classmethod
    def unpack(cls, record: bytes) -> EnrollmentLimits:
        if len(record) != _LIMITS.size:
            raise Refusal(Status.BAD_WEIGHTS)
        return cls(*(value / SCORE_ONE for value in _LIMITS.unpack(record)))


def make_c_tables() -> dict[str, int]:
    constants = {key: value for key, value in globals().items() if type(value) is int}
    return {
        f"PYSV_CHALLENGE_{key}": value for key, value in constants.items() if key != "SCORE_ONE"
    }
