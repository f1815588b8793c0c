"""The two records of a method's fusion weights: dense rows, and optional sparse gated terms."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pysv.methods import Method
from pysv.params import SCORE_ONE
from pysv.tables import fusion as k
from pysv.tables.layers import require_valid

# The low half of `registers` is the destination, and the high half is the gate.
_TERM = np.dtype([("registers", "u1"), ("feature", "u1"), ("weight_q8", "<i2")])
TERM_WEIGHT_STEP = 2.0**-8
MAX_TERM_WEIGHT = 32767 * TERM_WEIGHT_STEP


class Term(NamedTuple):
    """Adds weight * feature * clamp(gate register, 0, 1) to the destination register."""

    destination: int
    feature: int
    weight: float
    gate: int = k.NO_GATE


class FusionWeights(NamedTuple):
    dense: NDArray[np.float64]  # (outputs, DENSE_FEATURE_COUNT)
    terms: Sequence[Term] = ()  # Applied in order, after the dense rows.

    def pack(self, method: Method) -> dict[str, bytes]:
        rows = [
            (term.gate << 4 | term.destination, term.feature, round(term.weight / TERM_WEIGHT_STEP))
            for term in self.terms
        ]
        return {
            k.get_fusion_tag(method.id): np.round(self.dense * SCORE_ONE).astype("<i4").tobytes(),
            k.get_sparse_terms_tag(method.id): np.array(rows, _TERM).tobytes(),
        }

    @classmethod
    def unpack(cls, records: Mapping[str, bytes], method: Method) -> FusionWeights:
        dense = records.get(k.get_fusion_tag(method.id), b"")
        sparse = records.get(k.get_sparse_terms_tag(method.id), b"")
        require_valid(len(dense) == 4 * k.DENSE_FEATURE_COUNT * get_output_count(method))
        require_valid(len(sparse) % _TERM.itemsize == 0)
        terms = [
            Term(registers & 15, feature, weight_q8 * TERM_WEIGHT_STEP, registers >> 4)
            for registers, feature, weight_q8 in np.frombuffer(sparse, _TERM).tolist()
        ]
        require_valid(all(term.feature < k.FEATURE_COUNT for term in terms))
        return cls(
            np.frombuffer(dense, "<i4").reshape(-1, k.DENSE_FEATURE_COUNT) / SCORE_ONE, terms
        )


def get_output_count(method: Method) -> int:
    return k.TEXT_DEPENDENT_OUTPUTS if method.is_phrase else k.TEXT_INDEPENDENT_OUTPUTS
