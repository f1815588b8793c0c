"""Whole methods, counted by the sim engine."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pysv.benchmark.clips import open_owner_clips
from pysv.device.engine import SimSession
from pysv.device.toolchain import BuildOptions
from pysv.enrollment import enroll_with_session
from pysv.evaluation import read_dataset
from pysv.methods import METHODS, Method
from pysv.native.engine import NativeSession
from pysv.probe import verify_recording
from pysv.session import Audio, Cost, Policy, Setup

FIXED_POINT_METHODS = [method for method in METHODS.values() if method.has_fixed_point]
MAIN_METHODS = [method for method in FIXED_POINT_METHODS if not method.option_names]
CORPUS_TRIAL_COUNT = 6


class Trial(NamedTuple):
    utterances: list[Audio]
    probe: Audio


class MethodCost(NamedTuple):
    enrollment: Cost
    verification: Cost  # Its ram_bytes covers the enrollment too.


def make_demo_trial(method: Method) -> Trial:
    *utterances, probe = open_owner_clips(method)
    return Trial(utterances, probe)


def read_corpus_trials(directory: Path) -> list[Trial]:
    """Target trials, evenly spaced over a test set."""
    dataset = read_dataset(directory)
    targets = [trial for trial in dataset.trials if trial.is_target]
    trials = targets[:: len(targets) // CORPUS_TRIAL_COUNT][:CORPUS_TRIAL_COUNT]
    names = {name for trial in trials for name in (*dataset.models[trial.model], trial.utterance)}
    audio = {name: load() for name, load in dataset.read_utterances(names)}
    return [
        Trial([audio[name] for name in dataset.models[trial.model]], audio[trial.utterance])
        for trial in trials
    ]


def verify_trials(session: SimSession, setup: Setup, trials: Sequence[Trial]) -> Cost:
    """The desktop enrolls, since it gives the same bytes."""
    before = session.get_cost()
    with closing(NativeSession(setup)) as desktop:
        for utterances, probe in trials:
            profile = enroll_with_session(desktop, utterances)
            verify_recording(session, setup, probe, profile, Policy())
    return session.get_cost().subtract(before)


def measure_verification(setup: Setup, options: BuildOptions, trials: Sequence[Trial]) -> Cost:
    with closing(SimSession(setup, *options)) as session:
        return verify_trials(session, setup, trials)


def measure_method(method: Method, options: BuildOptions, trials: Sequence[Trial]) -> MethodCost:
    """The first trial's enrollment, and every trial's verification."""
    setup = Setup.of(method.name)
    with closing(SimSession(setup, *options)) as session:
        enroll_with_session(session, trials[0].utterances)
        return MethodCost(session.get_cost(), verify_trials(session, setup, trials))
