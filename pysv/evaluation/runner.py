"""Runs a dataset's trials: each model is enrolled once, and each probe is analyzed once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from pysv.audio import from_array, read_samples
from pysv.engines import Engine
from pysv.enrollment import enroll_with_session, prepare_takes
from pysv.evaluation import parallel
from pysv.evaluation.dataset import Dataset
from pysv.evaluation.results import Results
from pysv.formats.profile import Profile
from pysv.probe import Probe
from pysv.session import Audio, Policy, Quality, Session, Setup
from pysv.status import AudioError, PysvError, Refusal

# (utterance, samples, rate) to (samples, rate): a simulated device, for example.
type Transform = Callable[[str, NDArray[np.int16], int], tuple[NDArray, int]]

_BATCH_COUNT = 48  # Enough to balance the cores and move a progress bar. Each opens a session.
type _Row = tuple[int, float, float, bool, str | None]  # A trial's index and its outcome.


def evaluate(
    dataset: Dataset,
    setup: Setup,
    engine: Engine = Engine(),
    policy: Policy = Policy(),
    *,
    transform: Transform | None = None,
    others: Callable[[str], Iterable[Audio]] | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Results:
    """`others(model)` gives the cohort for Th1 and Th2. `progress(done, total)` receives the
    number of models and probes processed."""
    engine.open_session(setup).close()  # Fails early, and builds once what the workers then share.
    workers = 1 if engine.port else workers or parallel.count_cpus()
    trial_indices = defaultdict(list)
    for index, trial in enumerate(dataset.trials):
        trial_indices[trial.utterance].append(index)
    if setup.method.is_challenge and (missing := trial_indices.keys() - dataset.prompts.keys()):
        raise PysvError(f"challenge needs a line in utt2prompt for the probe {min(missing)!r}")
    models = list(dict.fromkeys(trial.model for trial in dataset.trials))
    run = _Evaluation(dataset, setup, engine, policy, transform, others, trial_indices, {})
    total = len(models) + len(trial_indices)

    batches = _make_batches(models, lambda model: dataset.utterances[dataset.models[model][0]].path)
    for profiles in parallel.map_tasks(run.enroll_batch, batches, workers):
        run.profiles.update(profiles)
        progress(len(run.profiles), total)

    results = Results.create_empty(dataset)
    done = len(models)
    batches = _make_batches(list(trial_indices), lambda name: dataset.utterances[name].path)
    for count, qualities, rows in parallel.map_tasks(run.score_batch, batches, workers):
        results.qualities.update(qualities)
        indices, *outcomes = map(list, zip(*rows, strict=True))
        columns = results.scores, results.thresholds, results.accepted, results.reasons
        for column, values in zip(columns, outcomes, strict=True):
            column[indices] = values
        progress(done := done + count, total)
    results.profiles.update((m, p) for m, p in run.profiles.items() if isinstance(p, Profile))
    return results


def _make_batches(names: list[str], get_recording: Callable[[str], Hashable]) -> list[list[str]]:
    """Splits `names` into about _BATCH_COUNT batches, keeping each recording in one."""
    groups = defaultdict(list)
    for name in names:
        groups[get_recording(name)].append(name)
    batches: list[list[str]] = []
    for group in groups.values():
        if not batches or len(batches[-1]) * _BATCH_COUNT >= len(names):
            batches.append([])
        batches[-1] += group
    return batches


@dataclass
class _Evaluation:
    dataset: Dataset
    setup: Setup
    engine: Engine
    policy: Policy
    transform: Transform | None
    others: Callable[[str], Iterable[Audio]] | None
    trial_indices: dict[str, list[int]]
    profiles: dict[str, Profile | str]  # Or why the enrollment failed.

    def enroll_batch(self, models: list[str]) -> dict[str, Profile | str]:
        """Enrolls each model as soon as its utterances are decoded, and then releases them."""
        pending = {model: set(self.dataset.models[model]) for model in models}
        models_using = defaultdict(list)
        for model in models:
            for name in self.dataset.models[model]:
                models_using[name].append(model)
        loaders: dict[str, Callable[[], Audio | PysvError]] = {}
        profiles = {}
        with closing(self.engine.open_session(self.setup)) as session:
            for name, load in self.dataset.read_utterances(models_using):
                loaders[name] = partial(self._load_audio, name, load)
                # A segment must be read now. A file is deferred, to limit open descriptors.
                if self.transform or self.dataset.utterances[name].span:
                    loaders[name] = cache(loaders[name])
                    loaders[name]()
                for model in models_using[name]:
                    pending[model].remove(name)
                    if not pending[model]:
                        names = self.dataset.models[model]
                        profiles[model] = self._enroll_model(
                            session, model, (loaders[n]() for n in names)
                        )
                        for used_name in names:
                            if all(each in profiles for each in models_using[used_name]):
                                del loaders[used_name]
        return profiles

    def score_batch(self, probes: list[str]) -> tuple[int, dict[str, Quality], list[_Row]]:
        qualities, rows = {}, []
        with closing(self.engine.open_session(self.setup)) as session:
            for name, load in self.dataset.read_utterances(probes):
                try:
                    probe = Probe(
                        session, self.setup, _raise_if_error(self._load_audio(name, load))
                    )
                except PysvError as error:
                    reason = _get_refusal_reason(error)
                    rows += [_make_refused_row(index, reason) for index in self.trial_indices[name]]
                else:
                    if probe.quality:
                        qualities[name] = probe.quality
                    rows += [self._score_trial(probe, index) for index in self.trial_indices[name]]
        return len(probes), qualities, rows

    def _load_audio(self, name: str, load: Callable[[], Audio]) -> Audio | PysvError:
        try:
            audio = load()
            if not self.transform:
                return audio
            return from_array(*self.transform(name, read_samples(audio), audio.rate), name)
        except PysvError as error:
            return error

    def _enroll_model(
        self, session: Session, model: str, utterances: Iterable[Audio | PysvError]
    ) -> Profile | str:
        try:
            others = self.others(model) if self.others else ()
            recordings = prepare_takes(self.setup, map(_raise_if_error, utterances))
            return enroll_with_session(session, recordings, others)
        except PysvError as error:
            return f"the enrollment failed: {_get_refusal_reason(error)}"

    def _score_trial(self, probe: Probe, index: int) -> _Row:
        trial, policy = self.dataset.trials[index], self.policy
        profile = self.profiles[trial.model]
        if self.setup.method.is_challenge:
            policy = replace(policy, prompt=self.dataset.prompts[trial.utterance])
        if isinstance(profile, str):
            return _make_refused_row(index, profile)
        try:
            score = probe.verify(profile, policy)
        except Refusal as refusal:
            return _make_refused_row(index, _get_refusal_reason(refusal))
        return index, score.score, score.threshold, score.accepted, None


def _raise_if_error(audio: Audio | PysvError) -> Audio:
    if isinstance(audio, PysvError):
        raise audio
    return audio


def _make_refused_row(index: int, reason: str) -> _Row:
    return index, -np.inf, np.nan, False, reason


def _get_refusal_reason(error: PysvError) -> str:
    """The message of an audio error, which refuses its trials. Any other error is raised."""
    if isinstance(error, AudioError):
        return str(error)
    if isinstance(error, Refusal) and error.status.is_audio_error:
        return error.status.text
    raise error
