"""The subsequence matcher's costs, its features, and the record of the trigger's thresholds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pysv.params import BLOCK_FRAMES, SCORE_ONE
from pysv.tables import spotter
from pysv.tables.layers import require_valid

TRIGGER_TAG = "TRIG"

MAX_ROWS = BLOCK_FRAMES // spotter.STRIDE  # Of a template.
# Costs are 1 - cosine, in Q8.
MAX_DISTANCE = 383
REPEAT_COST = 40  # For a template row that is matched with the same stream row as the one before.
MIN_SKIP_COST = 1  # For a stream row that is skipped,
SKIP_FRACTION_Q4 = 4  # plus this fraction of its distance if it is speech.
WINDOW_ROWS = 10  # About a short word: a wrong word shows in the worst such window.
EDGE_ROWS = 8
MAX_CONSTRAINTS = 8


class MatchFeatures(NamedTuple):
    """How well a span matches a phrase template, whoever speaks. A cost is per template row."""

    match_mean_cost: float = 0
    match_worst_cost: float = 0  # Of any WINDOW_ROWS consecutive rows.
    match_first_cost: float = 0  # Of the first EDGE_ROWS.
    match_last_cost: float = 0  # Of the last EDGE_ROWS.
    match_duration_ratio: float = 0  # |log2| of the span's speech rows over the template's rows.
    match_skipped_speech: float = 0  # Skipped speech rows over the template's rows.
    match_length_deficit: float = 0  # log2 of MAX_ROWS over the template's rows.
    # The means over the enrolled utterances, each against those before it; 0 if there is only one.
    enrolled_mean_cost: float = 0
    enrolled_worst_cost: float = 0


@dataclass(frozen=True)
class Trigger:
    """Decides that a span is the phrase, before the speaker model runs. The record is Q16."""

    max_mean_cost: float  # The stream's matches above this are not aligned.
    # Each row is a bias and a weight for each of MatchFeatures. Every sum must be at least 0.
    constraints: NDArray[np.float64]

    def pack(self) -> bytes:
        values = np.append(self.max_mean_cost, self.constraints)
        return np.round(values * SCORE_ONE).astype("<i4").tobytes()

    @classmethod
    def unpack(cls, record: bytes) -> Trigger:
        row_size = 4 * (1 + len(MatchFeatures._fields))
        row_count, remainder = divmod(len(record) - 4, row_size)
        require_valid(0 < row_count <= MAX_CONSTRAINTS and not remainder)
        values = np.frombuffer(record, "<i4") / SCORE_ONE
        return cls(float(values[0]), values[1:].reshape(row_count, -1))


def make_c_tables() -> dict[str, object]:
    constants = {key: value for key, value in globals().items() if type(value) is int}
    del constants["BLOCK_FRAMES"], constants["SCORE_ONE"]
    names = [name.removeprefix("match_").upper() for name in MatchFeatures._fields]
    return {
        **{f"PYSV_MATCHER_{key}": value for key, value in constants.items()},
        **{f"PYSV_MATCH_{name}": index for index, name in enumerate([*names, "FEATURE_COUNT"])},
    }
