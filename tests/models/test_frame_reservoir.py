import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pysv.native._core import ffi, lib
from pysv.native.arrays import allocate_scratch, to_pointer
from pysv.reference.models.frame_reservoir import FrameReservoir


def make_numbered_rows(first, count):
    """Rows whose four bytes encode their index."""
    return np.arange(first, first + count, dtype=np.int32).view(np.int8).reshape(-1, 4)


def get_row_numbers(rows):
    return np.ascontiguousarray(rows, np.int8).view(np.int32).ravel()


def merge_native_reservoirs(utterances, capacity, block):
    reservoir, utterance_reservoir = (
        ffi.new("pysv_frame_reservoir_t *"),
        ffi.new("pysv_frame_reservoir_t *"),
    )
    memory = [allocate_scratch(lib.pysv_reservoir_get_size(capacity, 4)) for _ in range(2)]
    lib.pysv_reservoir_init(reservoir, memory[0], capacity, 4)
    for rows in utterances:
        lib.pysv_reservoir_init(utterance_reservoir, memory[1], capacity, 4)
        for at in range(0, len(rows), block):
            part = rows[at : at + block]
            lib.pysv_reservoir_push(
                utterance_reservoir, to_pointer(part, np.int8, None, 4), len(part)
            )
        lib.pysv_reservoir_merge(reservoir, utterance_reservoir)
    assert reservoir.offered_count == sum(map(len, utterances))
    return np.frombuffer(ffi.buffer(reservoir.rows, 4 * reservoir.count), np.int32).copy()


@given(
    st.lists(st.integers(1, 3000), min_size=1, max_size=6), st.integers(1, 900), st.integers(7, 256)
)
def test_both_engines_keep_the_same_rows_however_they_are_split(lengths, capacity, block):
    utterances = [make_numbered_rows(10_000 * i, length) for i, length in enumerate(lengths)]
    reservoir = FrameReservoir(capacity)
    for rows in utterances:
        reservoir.merge(FrameReservoir.from_blocks(np.array_split(rows.astype(float), 3), capacity))
    kept = merge_native_reservoirs(utterances, capacity, block)
    assert np.array_equal(kept, get_row_numbers(reservoir.rows))
    assert 1 <= len(kept) <= capacity
    if sum(lengths) <= capacity:
        assert len(kept) == sum(lengths)


@given(st.integers(1000, 60_000), st.integers(200, 1000))
def test_subsampling_is_even_and_fills_the_reservoir(length, capacity):
    kept = merge_native_reservoirs([make_numbered_rows(0, length)], capacity, 256)
    assert len(kept) >= 0.87 * capacity  # A priority is at most a ninth of the keys up to it.
    gaps = np.diff([*kept, length])
    assert 0 < gaps.min() <= gaps.max() <= 2 * length / len(kept)


def test_long_and_short_utterances_are_subsampled_at_one_rate():
    kept = merge_native_reservoirs(
        [make_numbered_rows(0, 9000), make_numbered_rows(9000, 900)], 1000, 256
    )
    assert abs(np.mean(kept >= 9000) - 1 / 11) < 0.005


def test_more_utterances_than_capacity_keeps_the_first_ones():
    assert list(
        merge_native_reservoirs([make_numbered_rows(100 * i, 50) for i in range(5)], 2, 256)
    ) == [0, 100]
