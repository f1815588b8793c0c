"""What any release wrote still opens, whole, and scores as it did."""

import json
from dataclasses import replace

import pytest

import pysv
from pysv.device.board import Board
from pysv.device.simulator import Simulator
from pysv.formats.setup import find_built_in_setups
from pysv.methods import METHODS
from tests.device.common import play_clip
from tests.released.freeze import DIRECTORY, OTHER, OWNER, compute_scores
from tests.weights import shift_thresholds


def get_test_id(path):
    return str(path.relative_to(DIRECTORY))


def find_released_weights(profile):
    """The file that made the profile, whose checksum is both its extractor and back-end id."""
    setups = find_built_in_setups(profile.method, profile.options)
    return next(setup.weights for setup in setups if setup.weights.id == profile.weights_id)


def test_every_method_has_a_profile():
    assert {path.stem for path in DIRECTORY.glob("*/*.psv")} == set(METHODS)


@pytest.mark.parametrize("path", sorted(DIRECTORY.glob("*/*.psv")), ids=get_test_id)
def test_a_profile_gives_its_scores(path):
    profile = pysv.load_profile(path)
    expected = json.loads(path.with_name("scores.json").read_text())[path.stem]
    weights = find_released_weights(profile)
    assert compute_scores(profile, weights) == (
        pytest.approx(expected, abs=1e-6) if profile.is_float else expected
    )


@pytest.mark.parametrize("path", sorted(DIRECTORY.glob("*/store.bin")), ids=get_test_id)
def test_a_store_keeps_its_users_and_its_lockout_with_another_backend(path):
    setup = pysv.load_profile(path.with_name("phrase-lite.psv")).setup()
    setup = replace(setup, weights=shift_thresholds(setup))
    simulator = Simulator(setup, "cortex-m0plus", flash=path.read_bytes())
    board = Board(simulator)
    assert (board.get_state().users, board.get_state().wait_ms) == ((OWNER, OTHER), 30_000)
    simulator.advance_clock(30_000)
    events = [*play_clip(board, "owner-4"), *play_clip(board, "other-1")]
    assert [(event.kind, event.user) for event in events] == [
        ("accepted", OWNER),
        ("accepted", OTHER),
    ]


@pytest.mark.parametrize("path", sorted(DIRECTORY.glob("*/*.psv")), ids=get_test_id)
def test_a_profile_opens_with_another_backend(path):
    profile = pysv.load_profile(path)
    setup = profile.setup(find_released_weights(profile))
    weights = shift_thresholds(setup, -0.001)
    assert weights.get_identity(profile.method).backend != setup.identity.backend
    actual, expected = compute_scores(profile, weights), compute_scores(profile, setup.weights)
    assert actual[::2] == expected[::2]
    assert actual[1] < expected[1]
