"""The rates at which valid and invalid enrollments are refused."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

import pysv
from bench.accuracy.devices import double_samples, swap_sample_pairs
from bench.report import format_table
from bench.trials import (
    MAIN_METHODS,
    PHRASE_METHODS,
    Benchmark,
    Metrics,
    format_rate,
    get_samples,
    make_rng,
)
from pysv.evaluation import Dataset
from pysv.formats.profile import Profile
from pysv.params import SAMPLE_RATE
from pysv.session import Setup
from pysv.simulation.scenes import join_segments
from pysv.simulation.signals import (
    Samples,
    change_speed,
    change_tempo,
    round_to_int16,
    set_level,
    trim_silence,
)

_UTTERANCE_COUNT = 3
_PROMPT_SECONDS = 1


class Material(NamedTuple):
    """The recordings from which one model's enrollments are built, at the nominal level."""

    utterances: list[Samples]  # _UTTERANCE_COUNT of the owner.
    impostor: Samples  # For a phrase method, with the same phrase.
    other_phrase: Samples | None  # Of the owner; None for a free-speech method.
    other_talk: Samples  # Of another speaker, with other words.


class Attempt(NamedTuple):
    utterances: Sequence[np.ndarray]
    base_utterances: Sequence[np.ndarray] = ()  # If given, `utterances` are added to their profile.


def try_enrollment(
    setup: Setup, utterances: Sequence[np.ndarray], base_profile: Profile | None = None
) -> Profile | None:
    """Returns None if the enrollment is refused."""
    sources = [(round_to_int16(samples), SAMPLE_RATE) for samples in utterances]
    try:
        return pysv.enroll(sources, setup.method.name, add_to=base_profile, weights=setup.weights)
    except pysv.Refusal:
        return None


def _add_noise_floor(rng: Generator, samples: Samples) -> Samples:
    """Random padding, and white noise 35 dB under the speech."""
    padded = np.pad(samples, rng.integers(SAMPLE_RATE // 10, SAMPLE_RATE // 2, 2))
    return padded + set_level(rng.standard_normal(len(padded)), 35)


def _vary_delivery(rng: Generator, material: Material) -> Attempt:
    """Each utterance differs by up to 15% in tempo, 3% in pitch and formants, and 6 dB."""
    return Attempt(
        [
            change_speed(
                change_tempo(samples, rng.uniform(0.85, 1.15)), rng.uniform(0.97, 1.03), 100
            )
            * 10 ** (rng.uniform(-6, 6) / 20)
            for samples in material.utterances
        ]
    )


def _replay_recording(rng: Generator, material: Material) -> Attempt:
    return Attempt([_add_noise_floor(rng, material.utterances[0]) for _ in material.utterances])


def _prepend_prompt(rng: Generator, material: Material) -> Attempt:
    prompt = trim_silence(material.other_talk)[: _PROMPT_SECONDS * SAMPLE_RATE]
    joined = (join_segments([prompt, trim_silence(x)], 0.3) for x in material.utterances)
    return Attempt([_add_noise_floor(rng, samples) for samples in joined])


def _replace_utterance(rng: Generator, material: Material, replacement: Samples) -> Attempt:
    utterances = list(material.utterances)
    utterances[rng.integers(len(utterances))] = replacement
    return Attempt(utterances)


def _join_two_speakers(_: Generator, material: Material) -> Attempt:
    parts = map(trim_silence, (material.utterances[0], material.impostor))
    return Attempt([join_segments(list(parts), 0.3)])


def _apply_to_all(fault: Callable[[Generator, Samples], np.ndarray]) -> AttemptBuilder:
    return lambda rng, material: Attempt([fault(rng, samples) for samples in material.utterances])


type AttemptBuilder = Callable[[Generator, Material], Attempt | None]

_CASES: dict[str, AttemptBuilder] = {
    "Valid: as recorded": lambda _, material: Attempt(material.utterances),
    "Valid: varied delivery": _vary_delivery,
    "One utterance by an impostor": lambda rng, m: _replace_utterance(rng, m, m.impostor),
    "One utterance of another phrase": lambda rng, m: (
        None if m.other_phrase is None else _replace_utterance(rng, m, m.other_phrase)
    ),
    "An impostor's utterance added later": lambda _, m: Attempt([m.impostor], m.utterances),
    "Two speakers in one file": _join_two_speakers,
    "One recording replayed three times": _replay_recording,
    "A recorded prompt before each utterance": _prepend_prompt,
    "Swapped sample pairs": _apply_to_all(swap_sample_pairs),
    "Doubled samples": _apply_to_all(double_samples),
    "Swapped bytes": _apply_to_all(lambda _, samples: round_to_int16(samples).byteswap()),
    "Sample clock doubled": _apply_to_all(lambda _, samples: change_speed(samples, 0.5)),
    "Sample clock halved": _apply_to_all(lambda _, samples: change_speed(samples, 2)),
}


def _iterate_material(dataset: Dataset, is_phrase: bool) -> Iterator[Material]:
    """A free-speech enrollment is joined and cut into _UTTERANCE_COUNT equal parts."""
    rng, impostors = make_rng("material"), defaultdict(set)
    for model, probe, is_target in dataset.trials:
        if not is_target:
            impostors[model].add(probe)
    speakers = {name: utterance.speaker for name, utterance in dataset.utterances.items()}

    def draw_utterance(names: Sequence[str] | set[str]) -> Samples:
        return set_level(get_samples(dataset, rng.choice(sorted(names))))

    for model, names in dataset.models.items():
        owner = speakers[names[0]]
        utterances = [set_level(get_samples(dataset, name)) for name in names]
        if is_phrase:
            targets = {t.utterance for t in dataset.trials if t.is_target and t.model != model}
            other_phrases = targets - impostors[model]
            owner_phrases = {name for name in other_phrases if speakers[name] == owner}
            other_phrase = draw_utterance(owner_phrases) if owner_phrases else None
            impostor, talk = (
                draw_utterance(impostors[model]),
                draw_utterance(other_phrases - owner_phrases),
            )
            yield Material(utterances, impostor, other_phrase, talk)
        else:
            parts = np.array_split(np.concatenate(utterances), _UTTERANCE_COUNT)
            impostor_id = speakers[rng.choice(sorted(impostors[model]))]
            clips = [name for name in sorted(speakers) if speakers[name] == impostor_id]
            talk = np.concatenate([set_level(get_samples(dataset, name)) for name in clips])
            yield Material(parts, talk[: len(parts[0])], None, talk)


def _measure_method(benchmark: Benchmark, method: str) -> Metrics:
    is_phrase = method in PHRASE_METHODS
    set_name = "phrase" if is_phrase else "speech-one-mic"

    def compute_metrics(setup: Setup) -> Metrics:
        rng, refusals = make_rng("attempts"), defaultdict(list)
        for material in _iterate_material(benchmark.load_set(set_name), is_phrase):
            for case, build_attempt in _CASES.items():
                if not (attempt := build_attempt(rng, material)):
                    continue
                utterances, base_utterances = attempt
                base_profile = try_enrollment(setup, base_utterances) if base_utterances else None
                if base_profile or not base_utterances:
                    refusals[case].append(not try_enrollment(setup, utterances, base_profile))
        return {case: 100 * float(np.mean(flags)) for case, flags in refusals.items()}

    return benchmark.get_metrics(method, set_name, "enrollments", compute_metrics)


def build_table(benchmark: Benchmark) -> str:
    columns = [_measure_method(benchmark, method) for method in MAIN_METHODS]
    rows = [
        [case, *(format_rate(rates[case]) if case in rates else "" for rates in columns)]
        for case in _CASES
    ]
    return format_table(["Enrollment", *(f"`{method}`" for method in MAIN_METHODS)], rows)
