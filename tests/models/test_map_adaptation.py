import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysv.formats import weights
from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.params import BANDS
from pysv.reference.models import encoder, map_adaptation
from pysv.tables.map_adaptation import (
    BACKGROUND,
    BLOCK_FRAMES,
    CODEWORD_COUNT,
    COHORT_COUNT,
    RELEVANCE,
    TAG,
    WIDTH,
)

RECORD = weights.load_built_in("speech-lite")[TAG]
MODEL = np.frombuffer(RECORD, BACKGROUND)[0]
seeds = st.integers(0, 2**32)


def make_struct(kind, data):
    pointer = ffi.new(f"{kind} *")
    ffi.buffer(pointer)[:] = data
    return pointer


def unpack_model(map_model):
    return map_adaptation.MapModel(
        np.array([list(codeword) for codeword in map_model.offsets_q1]) / 2,
        np.array(list(map_model.occupancy_q2))[:, None] / 4,
        np.array(list(map_model.mean), float),
    )


def adapt_native(blocks, record=RECORD):
    background, state = (
        make_struct("pysv_background_t", record),
        ffi.new("pysv_map_accumulator_t *"),
    )
    for block in blocks:
        rows = to_pointer(block.copy(), np.int8, None, WIDTH)
        lib.pysv_map_accumulate(
            state, background, rows, len(block), allocate_scratch(lib.PYSV_MAP_SCRATCH)
        )
    lib.pysv_map_finalize(state)
    return make_struct("pysv_map_model_t", ffi.buffer(state)[: ffi.sizeof("pysv_map_model_t")])


def make_speaker_blocks(rng, count):
    """Blocks of rows around the codewords, each of which the speaker shifts. Each running mean is a
    whole number, so that the core's rounding of it cannot change which codewords a row is near."""
    model = MODEL["codewords"] + rng.normal(0, 5, (CODEWORD_COUNT, WIDTH))
    rows = np.rint(
        model[rng.integers(CODEWORD_COUNT, size=count)] + rng.normal(0, 10, (count, WIDTH))
    )
    blocks = np.split(rows, range(BLOCK_FRAMES, count, BLOCK_FRAMES))
    mean, row_count, total = rng.integers(-20, 20, WIDTH), 0, 0
    for block in blocks:
        row_count += len(block)
        block += mean + rng.integers(-4, 5, WIDTH)
        excess = (total + block.sum(axis=0) + row_count // 2) % row_count - row_count // 2
        block -= (excess + np.arange(len(block))[:, None]) // len(block)
        total = total + block.sum(axis=0)
    return [block.astype(np.int8) for block in blocks]


def test_the_record_has_the_layout_of_the_struct():
    fields = [(name, field.offset) for name, field in ffi.typeof("pysv_background_t").fields]
    assert fields == [(name, offset) for name, (_, offset) in BACKGROUND.fields.items()]
    assert ffi.sizeof("pysv_background_t") == len(RECORD)


@given(seeds, st.floats(0, 140), st.floats(0, 70))
def test_row_is_within_rounding_of_the_reference(seed, level_db, spread_db):
    mel_db = np.random.default_rng(seed).normal(level_db, spread_db, BANDS).clip(0, 140)
    spectrum, row = np.rint(encoder.quantize_mel(mel_db)).astype(np.int8), np.empty(WIDTH, np.int8)
    background = make_struct("pysv_background_t", RECORD)
    lib.pysv_map_project_frame(
        background, to_pointer(spectrum, np.int8, BANDS), to_pointer(row, np.int8, WIDTH)
    )
    assert (
        np.abs(row - map_adaptation.project_frames(MODEL, spectrum[None].astype(float))[0]).max()
        <= 0.5
    )


@given(seeds, st.integers(12, 5 * BLOCK_FRAMES).filter(lambda n: not 0 < n % BLOCK_FRAMES < 12))
def test_map_model_is_within_rounding_of_the_reference(seed, count):
    blocks = make_speaker_blocks(np.random.default_rng(seed), count)
    actual = unpack_model(adapt_native(blocks))
    expected = map_adaptation.adapt_codebook(MODEL, [block.astype(float) for block in blocks])
    assert actual.mean == pytest.approx(expected.mean)
    # A posterior is within 1/64 of a half-life, or 1.1%, and is counted in steps of 2^-7.
    assert np.all(
        np.abs(actual.occupancy - expected.occupancy)
        <= 1 / 8 + 0.011 * expected.occupancy + count / 256
    )
    # An offset is rounded to a half, and each row's term in its sum to an eighth.
    variance = (1 / 2**2 + count / 8**2 / (expected.occupancy + RELEVANCE) ** 2) / 12
    assert np.mean((actual.offsets - expected.offsets) ** 2 / variance) < 2


def test_a_codeword_moves_to_the_mean_of_its_rows_however_long_the_utterance():
    background = np.zeros((), BACKGROUND)
    background["codewords"] = 127
    background["codewords"][:2] = [[-40], [40]]
    block = np.tile(np.array([[-43], [63]], np.int8), (BLOCK_FRAMES // 2, WIDTH))
    short, long = (
        unpack_model(adapt_native([block] * count, background.tobytes())) for count in (1, 100)
    )
    assert short.offsets[1] == pytest.approx([13 * 64 / (64 + RELEVANCE)] * WIDTH, abs=0.25)
    assert long.offsets[:3, 0] == pytest.approx([-13, 13, 0], abs=0.25)
    assert list(long.mean) == [10] * WIDTH


@given(seeds, st.integers(12, 500), st.booleans())
def test_comparison_is_within_rounding_of_the_reference(seed, count, same_speaker):
    rng = np.random.default_rng(seed)
    blocks = make_speaker_blocks(rng, 4 * BLOCK_FRAMES)
    a, b = (
        adapt_native(blocks[:2]),
        adapt_native(blocks[2:] if same_speaker else make_speaker_blocks(rng, count)),
    )
    actual = lib.pysv_map_compare(make_struct("pysv_background_t", RECORD), a, b)
    expected = map_adaptation.compare_models(MODEL, unpack_model(a), unpack_model(b))
    # Rounding adds a variance of 1/12 to each weighted offset, which rotates the vector slightly.
    length = min(np.linalg.norm(2 * unpack_model(side).offsets) for side in (a, b))
    angle_error = 4 / np.sqrt(12) / length
    assert actual.cosine_q16 / 2**16 == pytest.approx(
        expected.cosine, abs=2 * angle_error + 100 / length**2
    )
    assert actual.cohort_score_q16 / 2**16 == pytest.approx(
        expected.cohort_score, abs=2 * angle_error
    )
    assert actual.mean_distance_q16 / 2**16 == pytest.approx(expected.mean_distance, abs=2**-14)
    # Rounding moves each weighted offset by at most a quarter, and the length's root by 1/16.
    assert np.exp2(np.divide(list(actual.offsets_log_norms_q16), 2**16)) == pytest.approx(
        np.exp2(expected.offsets_log_norms), abs=np.sqrt(unpack_model(a).offsets.size) / 4 + 1 / 8
    )


def test_cohort_score_matches_the_reference_when_the_weighted_offsets_are_exact():
    rng = np.random.default_rng(0)
    background = np.frombuffer(bytearray(RECORD), BACKGROUND)
    background["importance_q6"] = 64
    background["cohort_thresholds_q10"] = rng.integers(32, 128, COHORT_COUNT)
    background["cohort_weights_q10"] = 64
    a, b = (adapt_native(make_speaker_blocks(rng, 2 * BLOCK_FRAMES)) for _ in range(2))
    actual = lib.pysv_map_compare(make_struct("pysv_background_t", background.tobytes()), a, b)
    expected = map_adaptation.compare_models(background[0], unpack_model(a), unpack_model(b))
    # Each projection of both models is truncated to Q8, and has a weight of 1/16.
    bound = 2 * COHORT_COUNT / 256 / 16
    assert actual.cohort_score_q16 / 2**16 == pytest.approx(expected.cohort_score, abs=bound)


@pytest.mark.parametrize(("byte", "cosine"), [(0x00, 0), (0x7F, 1), (0x80, 1)])
def test_extreme_bytes_overflow_nothing(byte, cosine):
    background, model = (
        make_struct(kind, bytes([byte]) * ffi.sizeof(kind))
        for kind in ("pysv_background_t", "pysv_map_model_t")
    )
    actual = lib.pysv_map_compare(background, model, model)
    fields = np.frombuffer(ffi.buffer(background), BACKGROUND)[0]
    expected = map_adaptation.compare_models(fields, unpack_model(model), unpack_model(model))
    assert actual.cosine_q16 / 2**16 == pytest.approx(cosine, abs=1e-3)
    assert actual.cohort_score_q16 / 2**16 == pytest.approx(expected.cohort_score, rel=1e-3)
