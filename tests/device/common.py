"""Helpers for the tests of the simulator and of QEMU."""

import shutil
from contextlib import closing

import numpy as np
import pytest

from pysv.device.targets import TARGETS
from pysv.enrollment import enroll_with_session
from pysv.methods import METHODS
from pysv.native.engine import NativeSession
from pysv.session import Policy
from tests import clips

FIXED_POINT_METHODS = [name for name, method in METHODS.items() if method.has_fixed_point]
TAKES = ("owner-1", "owner-2", "owner-3")
PROBES = ("owner-4", "stranger")


def require_program(command):
    if not shutil.which(program := command.split()[0]):
        pytest.skip(f"{program} is not installed")


def require_target(target):
    if not TARGETS[target].unicorn_cpu:
        require_program("qemu-system-arm")


def enroll_and_verify(session, takes=TAKES, probes=PROBES):
    """The profile's bytes, then each probe's quality and score."""
    profile = enroll_with_session(session, map(clips.load_audio, takes))
    results = [profile.data]
    for probe in probes:
        results += [session.capture(clips.load_audio(probe)), session.verify(profile, Policy())]
    return results


def run_on_host(job, setup, *arguments):
    with closing(NativeSession(setup)) as session:
        return job(session, *arguments)


def play_clip(board, name):
    """The events that a clip causes, with a second of silence after it."""
    samples = clips.read_samples(name)
    silence = np.resize(samples[-1024:], 16000)
    return board.hear([samples.tobytes(), silence.tobytes()])
