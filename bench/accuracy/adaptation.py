"""Error rates when each verification may adapt the profile for the next one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

import pysv
from bench.accuracy.recorded_sets import measure_set
from bench.report import format_table
from bench.trials import Benchmark, Metrics, format_rate, get_samples, make_rng
from pysv.evaluation import Dataset
from pysv.params import SAMPLE_RATE
from pysv.session import Setup

_ROWS = (
    ("phrase", "field-cross-session"),
    ("phrase", "field-cross-mic"),
    ("phrase", "field-emotion"),
    ("phrase-lite", "field-cross-session"),
    ("speech", "speech"),
    ("speech", "speech-one-mic"),
    ("speech-lite", "speech"),
)
_IMPOSTOR_ATTEMPTS = 1000  # On each attacked profile.
_ATTACKED_PROFILE_COUNT = 6


class _Owner(NamedTuple):
    profile: pysv.Profile | None  # None if the enrollment was refused.
    targets: list[str]  # In the order of their ids, which is the order of recording.
    nontargets: list[str]


def _iterate_owners(dataset: Dataset, setup: Setup, models: Sequence[str]) -> Iterator[_Owner]:
    for model in models:
        sources = [(get_samples(dataset, name), SAMPLE_RATE) for name in dataset.models[model]]
        profile = None
        with suppress(pysv.Refusal):
            profile = pysv.enroll(sources, setup.method.name, weights=setup.weights)
        trials = sorted(trial for trial in dataset.trials if trial.model == model)
        targets = [trial.utterance for trial in trials if trial.is_target]
        yield _Owner(profile, targets, [trial.utterance for trial in trials if not trial.is_target])


def _verify_in_order(
    dataset: Dataset, setup: Setup, owner: _Owner, probes: Sequence[str], adapt: bool
) -> list[pysv.Decision]:
    if not owner.profile:
        return [pysv.Decision(False)] * len(probes)
    with pysv.Verifier(owner.profile, weights=setup.weights, adapt=adapt) as verifier:
        return [verifier.verify((get_samples(dataset, name), SAMPLE_RATE)) for name in probes]


def measure_adaptation(benchmark: Benchmark, method: str, set_name: str) -> Metrics:
    """`frr` with adaptation, over every model's target probes."""

    def compute_metrics(setup: Setup) -> Metrics:
        dataset, decisions = benchmark.load_set(set_name), []
        for owner in _iterate_owners(dataset, setup, list(dataset.models)):
            decisions += _verify_in_order(dataset, setup, owner, owner.targets, adapt=True)
        return {"frr": 100 * float(np.mean([not decision for decision in decisions]))}

    return benchmark.get_metrics(method, set_name, "adaptation", compute_metrics)


def measure_impostor_attempts(benchmark: Benchmark, method: str, set_name: str) -> Metrics:
    """Spreads _IMPOSTOR_ATTEMPTS evenly between the target probes of a few models.

    Returns their FAR with and without adaptation, and the number that adapted a profile.
    """

    def compute_metrics(setup: Setup) -> Metrics:
        dataset, static, adaptive = benchmark.load_set(set_name), [], []
        stride = max(len(dataset.models) // _ATTACKED_PROFILE_COUNT, 1)
        models = list(dataset.models)[::stride][:_ATTACKED_PROFILE_COUNT]
        for owner in _iterate_owners(dataset, setup, models):
            nontargets = make_rng("impostors").permutation(owner.nontargets).tolist()
            nontargets = nontargets[:_IMPOSTOR_ATTEMPTS]
            attempts = list(islice(cycle(nontargets), _IMPOSTOR_ATTEMPTS))
            batches = np.array_split(attempts, max(len(owner.targets), 1))
            probes = [
                str(name)
                for index, batch in enumerate(batches)
                for name in (*owner.targets[index : index + 1], *batch)
            ]
            decisions = _verify_in_order(dataset, setup, owner, probes, adapt=True)
            pairs = zip(probes, decisions, strict=True)
            adaptive += [decision for name, decision in pairs if name not in owner.targets]
            decisions = _verify_in_order(dataset, setup, owner, nontargets, adapt=False)
            static += islice(cycle(decisions), _IMPOSTOR_ATTEMPTS)
        return {
            "static_far": 100 * float(np.mean(list(map(bool, static)))),
            "adaptive_far": 100 * float(np.mean(list(map(bool, adaptive)))),
            "impostor_update_count": sum(bool(each.adapted_profile) for each in adaptive),
        }

    return benchmark.get_metrics(method, set_name, "impostor attempts", compute_metrics)


def build_table(benchmark: Benchmark) -> str:
    rows = []
    for method, set_name in _ROWS:
        impostors = measure_impostor_attempts(benchmark, method, set_name)
        rates = (
            measure_set(benchmark, method, set_name)["frr"],
            measure_adaptation(benchmark, method, set_name)["frr"],
            impostors["static_far"],
            impostors["adaptive_far"],
        )
        update_count = impostors["impostor_update_count"]
        rows.append([f"`{method}`", f"`{set_name}`", *map(format_rate, rates), update_count])
    header = ["Method", "Set", "FRR", "adapting", "FAR", "adapting", "Impostor updates"]
    return format_table(header, rows)
