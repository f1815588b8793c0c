"""Packs fitted outputs into the dense rows and sparse terms that the core reads."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from pysv.tables.fusion import DENSE_FEATURE_COUNT, FIRST_GATE, NO_GATE, Output
from pysv.tables.fusion_weights import MAX_TERM_WEIGHT, TERM_WEIGHT_STEP, FusionWeights, Term
from pysv.training.backends.gated_sum import GatedSum


def assemble_weights(outputs: Mapping[Output, GatedSum]) -> FusionWeights:
    """`outputs` has each of the method's outputs. Each gate gets a register of its own."""
    dense, terms = np.zeros((len(outputs), DENSE_FEATURE_COUNT)), list[Term]()
    gate_count = sum(len(each.gates) for each in outputs.values())
    if gate_count > NO_GATE - FIRST_GATE:
        raise ValueError(f"outputs has {gate_count} gates; the limit is {NO_GATE - FIRST_GATE}")
    registers = iter(range(FIRST_GATE, NO_GATE))
    for output, (linear, gates, gated) in outputs.items():
        dense[output] = linear[:DENSE_FEATURE_COUNT]
        terms += _make_terms(output, linear * (np.arange(len(linear)) >= DENSE_FEATURE_COUNT))
        for gate_weights, gated_weights, register in zip(gates, gated, registers, strict=False):
            terms += _make_terms(register, gate_weights)
            terms += _make_terms(output, gated_weights, register)
    return FusionWeights(dense, terms)


def _make_terms(
    destination: int, weights: NDArray[np.float64], gate: int = NO_GATE
) -> Iterator[Term]:
    """A weight beyond the range of one term is split among several."""
    for feature in np.flatnonzero(np.abs(weights) > TERM_WEIGHT_STEP / 2).tolist():
        part_count = math.ceil(abs(weights[feature]) / MAX_TERM_WEIGHT)
        for _ in range(part_count):
            yield Term(destination, feature, float(weights[feature]) / part_count, gate)
