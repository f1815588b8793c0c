from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pysv.native import spotter as native
from pysv.reference import bounds
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.models import spotter as reference
from pysv.reference.models.encoder import quantize_mel
from pysv.status import Refusal
from pysv.tables.spotter import ROW_LENGTH, STRIDE, WIDTH, SpotterNetwork
from tests import clips
from tests.networks import make_random_spotter

SMALL = make_random_spotter([(4, 16), (2, WIDTH)])
NETWORKS = {
    "one layer": make_random_spotter([(2, WIDTH)], delay=0),
    "small": SMALL,
    "deep": make_random_spotter([(6, 64), (3, 48), (1, 64), (4, 16), (8, WIDTH)], delay=3),
}


@pytest.fixture(scope="module")
def mel_rows():
    spectra = compute_mel(split_frames(clips.read_samples("owner-1").astype(float)))
    return np.round(quantize_mel(spectra)).astype(np.int8)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("frame_count", [2, 9, 16, 101])
def test_rows_match_the_reference(mel_rows, name, frame_count):
    network, frames = NETWORKS[name], mel_rows[20 : 20 + frame_count]
    actual = native.compute_spotter_rows(network.pack(), frames)
    expected = reference.compute_spotter_rows(network, frames.astype(float))
    assert np.abs(actual - expected).max() <= bounds.compute_spotter_bound(len(network.layers))
    assert np.linalg.norm(actual[:, 1:], axis=1) == pytest.approx(ROW_LENGTH, abs=1.5)


def test_reference_rows_do_not_depend_on_chunking(mel_rows):
    frames = mel_rows[: 50 * STRIDE].astype(float)
    spotter = reference.Spotter(SMALL)
    chunks = [spotter.push(chunk) for chunk in np.split(frames, 25)]
    assert np.concatenate(chunks) == pytest.approx(reference.Spotter(SMALL).push(frames))


def test_the_input_level_does_not_change_the_rows(mel_rows):
    loud = np.maximum(mel_rows, -80)
    rows = native.compute_spotter_rows(SMALL.pack(), loud)
    assert np.array_equal(rows, native.compute_spotter_rows(SMALL.pack(), loud - 40))


def test_the_delay_shifts_the_rows(mel_rows):
    undelayed = native.compute_spotter_rows(replace(SMALL, delay=0).pack(), mel_rows)
    assert np.array_equal(native.compute_spotter_rows(SMALL.pack(), mel_rows)[:-2], undelayed[2:])


def is_accepted(function, *arguments):
    try:
        function(*arguments)
    except Refusal:
        return False
    return True


@settings(max_examples=200)
@given(
    st.dictionaries(st.integers(0, 11), st.integers(0, 9) | st.integers(0, 255), max_size=2),
    st.sampled_from([None, None, None, 0, 3, 10, -1]),
)
def test_both_engines_refuse_the_same_damaged_records(mel_rows, changes, size):
    record = bytearray(SMALL.pack())
    for offset, value in changes.items():
        record[offset] = value
    damaged = bytes(record[:size])
    expected = is_accepted(SpotterNetwork.unpack, damaged)
    assert is_accepted(native.compute_spotter_rows, damaged, mel_rows[:16]) == expected
