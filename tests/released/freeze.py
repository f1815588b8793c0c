"""Adds this version's profiles, flash store and scores: python -m tests.released.freeze

Run it once, just before a release that changes a format or a weights file. Never edit a directory
that a release has left here.
"""

import json
from importlib.metadata import version
from pathlib import Path

import pysv
from pysv.device.board import Board
from pysv.device.simulator import Simulator
from pysv.methods import METHODS
from pysv.session import Setup
from tests import clips
from tests.device.common import TAKES, play_clip

DIRECTORY = Path(__file__).parent
OWNER, OTHER = 2, 7  # The users of the store.


def compute_scores(profile, weights=None):
    """The score and the threshold of the owner, then of a stranger."""
    phrase = profile.method.is_phrase
    names = ("owner-4", "stranger") if phrase else ("owner-speech-2", "stranger-speech")
    decisions = (pysv.verify(profile, clips.get_path(name), weights=weights) for name in names)
    return [number for each in decisions for number in (each.score, each.threshold)]


def build_store():
    """Two users who enrolled on the chip, and a lockout."""
    simulator = Simulator(Setup.of("phrase-lite"), "cortex-m0plus")
    board = Board(simulator)
    for user, takes in (OWNER, TAKES), (OTHER, ("other-1", "other-2", "other-3")):
        board.enroll(user)
        assert [play_clip(board, take) for take in takes][-1][0].kind == "enrolled"
    while not board.get_state().wait_ms:
        board.trigger(OWNER)
        play_clip(board, "stranger")
    return simulator.flash.rstrip(b"\xff")


def main():
    directory, scores = DIRECTORY / version("pysv-mcu"), {}
    directory.mkdir()
    for name, method in METHODS.items():
        takes = TAKES if method.is_phrase else ["owner-speech-1"]
        profile = pysv.enroll(list(map(clips.get_path, takes)), name)
        (directory / f"{name}.psv").write_bytes(profile.data)
        scores[name] = compute_scores(profile)
    (directory / "scores.json").write_text(json.dumps(scores, indent=1) + "\n")
    (directory / "store.bin").write_bytes(build_store())


if __name__ == "__main__":
    main()
