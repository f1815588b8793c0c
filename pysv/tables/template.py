"""The shape of a phrase's template, and the record that holds its learned constants."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pysv import params
from pysv.status import Refusal, Status

TAG = "TEMP"
WIDTH = 24  # Values in a row.
TAPS = 6  # Of each value's filter over time: four frames back, the present one, and one ahead.
STRIDE = 2  # Frames to a row. The filters smooth so much that this loses nothing.
WEIGHT_BITS = 8  # Of the projection.
MEAN_FRACTION_Q4 = 12  # Of the mean row that is removed. The rest carries speaker information.
LENGTH = 127  # Of a finished row.
BAND = 16  # Rows that a path may deviate from the diagonal: 0.5 s.
DISTANCE_BITS = 14  # A squared distance between rows, over 2^this, runs from 0 to nearly 4.
TYPICAL_DISTANCE = 14_000  # Between the rows of one word, said twice.
LEVEL_ZERO = 128  # Twice the level, in dB, at which a floor is stored as its rows hold it.


class Constants(NamedTuple):
    """The record holds the two numbers in Q16, and then the two matrices."""

    min_spread: float  # The distance between enrolled utterances is clamped to these two.
    max_spread: float
    projection: NDArray[np.int8]  # (WIDTH, BANDS). Each row sums to 0, so level has no effect.
    filters: NDArray[np.int8]  # (WIDTH, TAPS), the oldest frame first.

    def pack(self) -> bytes:
        numbers = np.round(np.array(self[:2]) * params.SCORE_ONE).astype("<i4")
        return numbers.tobytes() + self.projection.tobytes() + self.filters.tobytes()

    @classmethod
    def unpack(cls, record: bytes) -> Constants:
        if len(record) != 8 + WIDTH * (params.BANDS + TAPS):
            raise Refusal(Status.BAD_WEIGHTS)
        min_spread, max_spread = np.frombuffer(record, "<i4", 2) / params.SCORE_ONE
        matrices = np.split(np.frombuffer(record, np.int8, offset=8), [WIDTH * params.BANDS])
        return cls(min_spread, max_spread, *(matrix.reshape(WIDTH, -1) for matrix in matrices))


def make_c_tables() -> dict[str, int]:
    return {f"PYSV_TEMPLATE_{key}": value for key, value in globals().items() if type(value) is int}
