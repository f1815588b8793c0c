"""Non-target trials among held-out speakers, in several acoustic conditions."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from pysv.evaluation import Dataset, Trial, fit_calibration
from pysv.evaluation.dataset import Utterance
from pysv.params import DEFAULT_FAR_PPM, FAR_GRID_PPM, HOP, RECOMMENDED_UTTERANCES, SAMPLE_RATE
from pysv.reference.types import Floats
from pysv.session import Calibration
from pysv.simulation.devices import draw_device
from pysv.simulation.rooms import make_room_response
from pysv.simulation.signals import (
    Samples,
    add_noise,
    apply_response,
    change_speed,
    round_to_int16,
    set_level,
)
from pysv.status import PysvError
from pysv.training.data.selection import draw_audio, draw_subset, group_by_speaker, group_by_text
from pysv.training.data.store import SpeechStore

DEFAULT_FAR_INDEX = FAR_GRID_PPM.index(DEFAULT_FAR_PPM)

_MIN_GROUP_SPEAKERS = 12  # With 4 probes each, they give over 300 trials, which resolve 1%.
_PROBE_SECONDS = (3, 3, 1.5, 0.6)  # Of speech, for each probe of a speaker.
_PADDING_SAMPLES = SAMPLE_RATE // 4
_FLOOR_RMS = 3  # Of the noise floor, in int16 units.


@dataclass(frozen=True)
class ConditionSettings:
    max_speaker_count: PositiveInt = 24  # In one condition.
    enrollment_seconds: PositiveFloat = 20  # Of speech, for the free-speech trials.
    device_count: NonNegativeInt = 3  # Random shared devices for each group of speakers.
    # Speakers whose ids start with one of these form a group: they share a real microphone.
    group_prefixes: tuple[str, ...] = ()


class Condition(NamedTuple):
    dataset: Dataset
    is_narrowband: bool


class _Speaker(NamedTuple):
    enrollment: Sequence[NDArray[np.int16]]
    probes: Sequence[NDArray[np.int16]]


def iterate_conditions(
    rng: Generator,
    store: SpeechStore,
    speakers: Collection[str],
    noises: Sequence[NDArray[np.int16]],
    settings: ConditionSettings,
    is_text_dependent: bool,
) -> Iterator[Condition]:
    """For each group of speakers: clean, narrowband, far-field probes, and the shared devices."""
    if is_text_dependent:
        groups = _draw_phrase_groups(rng, store, speakers, settings)
    else:
        groups = _draw_free_speech_groups(rng, store, speakers, settings)
    for group in groups:
        clean = _build_dataset(rng, group)
        probes = {trial.utterance for trial in clean.trials}
        yield Condition(clean, False)
        yield Condition(_transform_samples(clean, clean.utterances, limit_bandwidth), True)
        far_field = partial(_simulate_far_field, rng, noises)
        yield Condition(_transform_samples(clean, probes, far_field), False)
        for _ in range(settings.device_count):
            record = partial(draw_device(rng).record, rng)
            yield Condition(_transform_samples(clean, clean.utterances, record), False)


def fit_thresholds(score_sets: Sequence[Floats]) -> Calibration:
    """Thresholds for the worst condition. A condition whose trials were mostly refused, so that it
    cannot resolve DEFAULT_FAR_PPM, is left out."""
    min_trial_count = 3e6 / DEFAULT_FAR_PPM  # The rule of three, for 95% confidence.
    usable = [scores for scores in score_sets if np.isfinite(scores).sum() >= min_trial_count]
    if not usable:
        raise PysvError(
            f"no condition has the {min_trial_count:.0f} non-target trials that the thresholds "
            f"need; hold out at least {_MIN_GROUP_SPEAKERS} speakers, who for dtw say the same text"
        )
    return fit_calibration(*usable)


def limit_bandwidth(samples: NDArray[np.generic]) -> Samples:
    """Removes everything above 4 kHz, as a recording at 8 kHz does."""
    return change_speed(change_speed(samples, 2), 0.5)


def _partition_speakers(speakers: Collection[str], prefixes: Sequence[str]) -> list[list[str]]:
    """One group for each prefix with enough speakers, and one of all other speakers."""
    groups, remaining = [], sorted(speakers)
    for prefix in prefixes:
        members = [speaker for speaker in remaining if speaker.startswith(prefix)]
        if len(members) >= _MIN_GROUP_SPEAKERS:
            groups.append(members)
            remaining = [speaker for speaker in remaining if not speaker.startswith(prefix)]
    return [*groups, remaining] if len(remaining) > 1 else groups


def _draw_free_speech_groups(
    rng: Generator, store: SpeechStore, speakers: Collection[str], settings: ConditionSettings
) -> Iterator[list[_Speaker]]:
    """Each group has the speakers with the most audio."""
    utterances, hop_counts = group_by_speaker(store, speakers), np.diff(store.offsets)

    def draw_speech(speaker: str, seconds: float) -> NDArray[np.int16]:
        return draw_audio(rng, store, utterances[speaker], round(seconds * SAMPLE_RATE / HOP))

    for members in _partition_speakers(utterances, settings.group_prefixes):
        members.sort(key=lambda speaker: -hop_counts[utterances[speaker]].sum())
        yield [
            _Speaker(
                [draw_speech(speaker, settings.enrollment_seconds)],
                [draw_speech(speaker, seconds) for seconds in _PROBE_SECONDS],
            )
            for speaker in members[: settings.max_speaker_count]
        ]


def _draw_phrase_groups(
    rng: Generator, store: SpeechStore, speakers: Collection[str], settings: ConditionSettings
) -> Iterator[list[_Speaker]]:
    """Each group says the transcript that most of its speakers repeat."""
    for members in _partition_speakers(speakers, settings.group_prefixes):
        repetitions = defaultdict(list)
        for text, group in group_by_text(store, members).items():
            repetitions[text] = [indices for indices in group.values() if len(indices) > 1]
        candidates = max(repetitions.values(), key=len, default=[])
        if len(candidates) > 1:
            # A speaker is only scored against the others, so one utterance may have both roles.
            yield [
                _Speaker(
                    [store.get_samples(index) for index in indices[:RECOMMENDED_UTTERANCES]],
                    [store.get_samples(index) for index in indices[-len(_PROBE_SECONDS) :]],
                )
                for indices in draw_subset(rng, candidates, settings.max_speaker_count)
            ]


def _build_dataset(rng: Generator, speakers: Sequence[_Speaker]) -> Dataset:
    """Every probe against every other speaker's model, at the nominal level over a noise floor."""
    utterances, samples = {}, {}

    def add_utterances(speaker: str, role: str, clips: Sequence[NDArray[np.int16]]) -> list[str]:
        names = [f"{speaker}-{role}-{index}" for index in range(len(clips))]
        for name, clip in zip(names, clips, strict=True):
            padded = np.pad(set_level(clip), _PADDING_SAMPLES)
            utterances[name] = Utterance(Path(name), speaker)
            samples[name] = round_to_int16(padded + rng.normal(0, _FLOOR_RMS, len(padded)))
        return names

    names = [str(index) for index in range(len(speakers))]
    models, trials = {}, []
    for name, speaker in zip(names, speakers, strict=True):
        models[name] = tuple(add_utterances(name, "enrollment", speaker.enrollment))
        for probe in add_utterances(name, "probe", speaker.probes):
            trials += [Trial(model, probe, False) for model in names if model != name]
    return Dataset(utterances, models, trials, samples)


def _transform_samples(
    dataset: Dataset, names: Collection[str], transform: Callable[[NDArray[np.int16]], Samples]
) -> Dataset:
    samples = {
        name: round_to_int16(transform(clip)) if name in names else clip
        for name, clip in (dataset.samples or {}).items()
    }
    return replace(dataset, samples=samples)


def _simulate_far_field(
    rng: Generator, noises: Sequence[NDArray[np.int16]], samples: NDArray[np.int16]
) -> Samples:
    response = make_room_response(rng, rng.uniform(0.25, 0.5), rng.uniform(-2, 8))
    noise = noises[int(rng.integers(len(noises)))]
    return add_noise(rng, apply_response(samples, response), noise, rng.uniform(10, 20))
