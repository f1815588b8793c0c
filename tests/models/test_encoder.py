from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pysv.formats.weights import load_built_in
from pysv.native import encoder as native
from pysv.native._core import lib
from pysv.native.arrays import to_pointer
from pysv.params import BANDS, BLOCK_FRAMES, MAX_TAKES
from pysv.reference import bounds
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.models import encoder as reference
from pysv.status import Refusal
from pysv.tables.encoder import DIMENSIONS, HALVING_STEPS, LENGTH, TAG, Network
from tests import clips
from tests.networks import make_random_network

SMALL = make_random_network([(4, 16), (3, 8)], stride=2, dimensions=32)
NETWORKS = {
    "small": SMALL,
    "one layer": make_random_network([(4, 256)], stride=4, dimensions=128),
    "deep": make_random_network([(6, 32), (7, 16), (1, 48), (5, 20)], stride=2),
}


@pytest.fixture(scope="module")
def rows():
    spectra = compute_mel(split_frames(clips.read_samples("owner-speech-1").astype(float)))
    return np.round(reference.quantize_mel(spectra[spectra.max(axis=1) > 60])).astype(np.int8)


def to_unit_vector(embedding, dimensions):
    assert not embedding[dimensions:].any()
    return embedding[:dimensions] / LENGTH


def measure_embedding_error(network, blocks):
    expected = reference.compute_embedding(network, [block.astype(float) for block in blocks])
    actual = native.Encoder(network.pack()).compute_embedding(blocks)
    return np.linalg.norm(to_unit_vector(actual, len(expected)) - expected)


def test_rows_are_half_decibels():
    mel_q7 = np.linspace(0, 140 * 128, BANDS).astype(np.int16)
    row = np.empty(BANDS, np.int8)
    lib.pysv_quantize_mel(to_pointer(mel_q7, np.int16, BANDS), to_pointer(row, np.int8, BANDS))
    assert np.abs(row - reference.quantize_mel(mel_q7 / 128)).max() <= bounds.MEL_ROW_BOUND


@pytest.mark.parametrize("name", [*NETWORKS, "released"])
@pytest.mark.parametrize("sizes", [[12], [25], [127], [256], [256, 1], [200, 3, 40, 130]])
def test_c_follows_the_reference(rows, name, sizes):
    network = NETWORKS.get(name) or Network.unpack(load_built_in("0.1.0/encoder")[TAG])
    assert (
        measure_embedding_error(network, np.split(rows[: sum(sizes)], np.cumsum(sizes)[:-1]))
        < bounds.EMBEDDING_BOUND
    )


def test_the_level_does_not_matter(rows):
    encoder = native.Encoder(SMALL.pack())
    loud = np.maximum(rows[:100], -80)
    assert (
        encoder.compute_embedding([loud]).tolist()
        == encoder.compute_embedding([loud - 40]).tolist()
    )


@pytest.mark.parametrize("values", [(-128,), (127,), (-128, 127)])
def test_extreme_rows(values):
    block = np.random.default_rng(0).choice(np.array(values, np.int8), (BLOCK_FRAMES, BANDS))
    assert measure_embedding_error(SMALL, [block]) < bounds.EMBEDDING_BOUND


def test_hours_of_saturated_outputs_do_not_overflow(rows):
    last = SMALL.layers[-1]
    full = replace(last, bias=np.where(np.arange(8) < 4, 2**22, last.bias))
    encoder = native.Encoder(replace(SMALL, layers=(SMALL.layers[0], full)).pack())
    block = rows[:BLOCK_FRAMES]
    hours = encoder.compute_embedding([block] * (3 * HALVING_STEPS // (BLOCK_FRAMES // 2)))
    assert np.abs(hours - encoder.compute_embedding([block])).max() <= 1


def test_no_speech_gives_a_zero_embedding():
    assert not native.Encoder(SMALL.pack()).compute_embedding([]).any()
    assert not reference.compute_embedding(SMALL, []).any()


@pytest.mark.parametrize("frames", [[12, 12, 900_000], [900_000] * MAX_TAKES])
def test_average_and_cohort_score_match_the_reference(frames):
    rng = np.random.default_rng(1)
    utterances = [(rng.integers(-40, 80, DIMENSIONS, np.int8), count) for count in frames]
    network = NETWORKS["one layer"]
    expected = reference.average_embeddings([(each / LENGTH, count) for each, count in utterances])
    actual = native.average_embeddings(utterances)
    assert np.abs(actual - expected * LENGTH).max() <= 0.6
    cohort_score = native.Encoder(network.pack()).compute_cohort_score_q16(actual) / LENGTH**2
    assert cohort_score == pytest.approx(
        reference.compute_cohort_score(network, actual / LENGTH), abs=2**-16
    )


def try_open(kind, record):
    try:
        return kind(record)
    except Refusal:
        return None


@pytest.mark.parametrize("size", [0, 7, 15, 40, 2000, -4, -1])
def test_a_truncated_record_is_refused(size):
    record = SMALL.pack()[:size]
    assert not try_open(native.Encoder, record)
    assert not try_open(Network.unpack, record)


@settings(max_examples=300)
@given(st.dictionaries(st.integers(0, 19), st.integers(0, 9) | st.integers(0, 255), max_size=2))
def test_both_engines_refuse_the_same_damage(rows, changes):
    record = bytearray(SMALL.pack())
    for at, value in changes.items():
        record[at] = value
    encoder = try_open(native.Encoder, bytes(record))
    assert bool(encoder) == bool(try_open(Network.unpack, bytes(record)))
    if encoder:
        encoder.compute_embedding([rows[:30]])


@pytest.mark.parametrize(
    ("shape", "stride"),
    [([(4, 260)], 2), ([(3, 16)], 2), ([(4, 16), (2, 16)], 2), ([(4, 176), (3, 16)], 2)],
)
def test_shapes_past_the_limits_are_refused(shape, stride):
    record = make_random_network(shape, stride).pack()
    assert not try_open(native.Encoder, record)
    assert not try_open(Network.unpack, record)
