"""Even, streaming subsampling of rows to a capacity.

Row n of an utterance has the key frac(n / golden ratio), so the rows whose keys are under any limit
are evenly spaced. Keys are quantized to priorities, eight per octave, and as many complete
priorities as fit are kept.
"""

from collections.abc import Iterable

import numpy as np

from pysv.reference.types import Floats, Indices
from pysv.tables.codebook import GOLDEN_Q32, RESERVOIR_PRIORITY_COUNT


class FrameReservoir:
    """`rows` holds at most `capacity` of the offered rows, in order."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.rows: Floats = np.empty((0, 0))
        self.offered_count = 0
        self._priorities: Indices = np.empty(0, np.intp)
        self._limit = RESERVOIR_PRIORITY_COUNT

    @classmethod
    def from_blocks(cls, blocks: Iterable[Floats], capacity: int) -> FrameReservoir:
        """One utterance's reservoir."""
        reservoir = cls(capacity)
        for rows in blocks:
            keys = (
                np.arange(reservoir.offered_count, reservoir.offered_count + len(rows))
                * GOLDEN_Q32
                % 2**32
            )
            exponents = np.maximum(np.frexp(keys)[1] - 4, 0)
            reservoir._offer_rows(rows, 8 * exponents + (keys >> exponents))
            reservoir.offered_count += len(rows)
        return reservoir

    def merge(self, source: FrameReservoir) -> None:
        """Add an utterance to an enrollment, subsampling all utterances at one rate."""
        self._limit = min(self._limit, source._limit)
        self._offer_rows(source.rows, source._priorities)
        self.offered_count += source.offered_count

    def _offer_rows(self, rows: Floats, priorities: Indices) -> None:
        rows = np.concatenate([self.rows, rows]) if len(self.rows) else rows
        priorities = np.concatenate([self._priorities, priorities])
        if len(priorities) > self.capacity:
            self._limit = min(self._limit, max(np.sort(priorities)[self.capacity], 1))
        kept = np.flatnonzero(priorities < self._limit)[: self.capacity]
        self.rows, self._priorities = rows[kept], priorities[kept]
