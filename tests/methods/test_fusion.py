"""The sparse gated terms of the fusion, on the C core and the float reference."""

from dataclasses import replace

import numpy as np
import pytest

from pysv.formats.weights import Weights
from pysv.native._core import ffi, lib
from pysv.native.engine import NativeSession
from pysv.params import SCORE_ONE
from pysv.reference.engine import ReferenceSession
from pysv.reference.methods.fusion import compute_logits
from pysv.session import Setup
from pysv.status import Refusal, Status
from pysv.tables import fusion as k
from pysv.tables.fusion import Feature, Output
from pysv.tables.fusion_weights import FusionWeights, Term, get_output_count


def make_setup(method, terms, dense=None):
    setup = Setup.of(method)
    if dense is None:
        dense = np.zeros((get_output_count(setup.method), k.DENSE_FEATURE_COUNT))
    records = setup.weights.records | FusionWeights(dense, terms).pack(setup.method)
    return replace(setup, weights=Weights.from_records(records))


def compute_native_score(setup, features):
    session, result = NativeSession(setup), ffi.new("pysv_result_t *")
    features_q16 = ffi.new("int32_t[]", [round(value * SCORE_ONE) for value in features])
    lib.pysv_compute_fusion_score(session.c_setup, features_q16, result)
    return result.score_q16 / SCORE_ONE


@pytest.mark.parametrize(("snr_deficit", "expected"), [(-1, 0), (0.25, 0.75), (3, 1.5)])
def test_gate_is_clamped_and_scales_its_term(snr_deficit, expected):
    terms = [
        Term(k.FIRST_GATE, Feature.PROBE_SNR_DEFICIT, 2),
        Term(Output.SPEAKER, Feature.MAP_COSINE, 3, gate=k.FIRST_GATE),
    ]
    features = np.zeros(k.FEATURE_COUNT)
    features[[Feature.PROBE_SNR_DEFICIT, Feature.MAP_COSINE]] = snr_deficit, 0.5
    assert compute_native_score(make_setup("speech-lite", terms), features) == expected


@pytest.mark.parametrize("seed", range(10))
def test_random_terms_match_the_reference(seed):
    rng = np.random.default_rng(seed)
    gates = range(k.FIRST_GATE, k.NO_GATE)

    def draw_term(destination, max_weight, gate=k.NO_GATE):
        weight = rng.uniform(-max_weight, max_weight)
        return Term(int(destination), int(rng.integers(k.FEATURE_COUNT)), weight, int(gate))

    terms = [draw_term(gate, 1) for gate in gates for _ in range(4)]
    terms += [draw_term(output, 8, gate) for gate in [*gates, k.NO_GATE] for output in Output]
    setup = make_setup("phrase-lite", terms, rng.normal(size=(len(Output), k.DENSE_FEATURE_COUNT)))
    features = rng.integers(-2 * SCORE_ONE, 2 * SCORE_ONE, k.FEATURE_COUNT) / SCORE_ONE
    logits = compute_logits(FusionWeights.unpack(setup.weights.records, setup.method), features)
    # Every term is truncated once. A gate's 4 truncations are amplified by at most 8 * 2.
    bound = (1 + (len(gates) + 1) + len(gates) * 4 * 16) / SCORE_ONE
    expected = min(logits[Output.SPEAKER], logits[Output.PHRASE])
    assert compute_native_score(setup, features) == pytest.approx(expected, abs=bound)


@pytest.mark.parametrize("session_class", [NativeSession, ReferenceSession])
@pytest.mark.parametrize("record", [bytes(3), bytes([0, k.FEATURE_COUNT, 0, 0])])
def test_malformed_terms_are_refused(session_class, record):
    setup = Setup.of("speech-lite")
    records = setup.weights.records | {k.get_sparse_terms_tag(setup.method.id): record}
    with pytest.raises(Refusal) as refusal:
        session_class(replace(setup, weights=Weights.from_records(records)))
    assert refusal.value.status is Status.BAD_WEIGHTS
