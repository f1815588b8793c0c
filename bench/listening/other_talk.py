"""Hours of talk and noise in which nobody makes an attempt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bench.corpus import load_noises, read_transcripts
from bench.listening.streams import add_noise_floor, enroll_samples, find_attempts
from bench.report import format_table
from bench.trials import PHRASE_METHODS, Benchmark, get_samples, make_rng
from pysv.formats.profile import Profile
from pysv.native.engine import NativeSession
from pysv.params import SAMPLE_RATE
from pysv.simulation.signals import Samples, set_level

GROUP_COUNT = 10  # Of profiles that are watched together.
OTHER_TALK, NEAR_MISS, SAME_PHRASE = "Other talk and noise", "Near misses", "The phrase"


class Sound(NamedTuple):
    samples: np.ndarray
    words: Sequence[str]  # Empty unless it is from a set of pass phrases.


def load_sounds(benchmark: Benchmark) -> list[Sound]:
    """English read speech, Arabic words and phrases, German phrases and sentences, and noise."""
    sounds = [Sound(each, ()) for each in load_noises(benchmark.corpus / "noise/test").values()]
    for name in ("speech", "speech-one-mic", "word", "phrase", "field-off-axis"):
        samples = Benchmark(benchmark.corpus).load_set(name).samples or {}
        transcripts = {} if name.startswith("speech") else read_transcripts(benchmark.corpus / name)
        sounds += [Sound(each, transcripts.get(key, ())) for key, each in samples.items()]
    return [sounds[index] for index in make_rng("sounds").permutation(len(sounds))]


def enroll_group(
    benchmark: Benchmark, session: NativeSession, group_index: int
) -> dict[tuple[str, ...], Profile]:
    """One profile of each of the four Arabic and the six German phrases."""
    profiles = {}
    for name in ("phrase", "field-off-axis"):
        dataset = Benchmark(benchmark.corpus).load_set(name)
        transcripts = read_transcripts(benchmark.corpus / name)
        models = list(dataset.models.values())
        for index in make_rng(f"group {group_index}").permutation(len(models)):
            phrase = Counter(tuple(transcripts[each]) for each in models[index]).most_common(1)[0][
                0
            ]
            if phrase not in profiles:
                utterances = (set_level(get_samples(dataset, each)) for each in models[index])
                if profile := enroll_samples(session, utterances):
                    profiles[phrase] = profile
    return profiles


def classify_sound(words: Sequence[str], phrase: Sequence[str]) -> str:
    """A near miss has at least half of the phrase's words."""
    if tuple(words) == tuple(phrase):
        return SAME_PHRASE
    return NEAR_MISS if 2 * len(set(words) & set(phrase)) >= len(phrase) else OTHER_TALK


def iterate_blocks(sounds: Sequence[Sound], gaps: Sequence[int]) -> Iterator[Samples]:
    rng = make_rng("floor")
    for sound, gap in zip(sounds, gaps, strict=True):
        yield add_noise_floor(rng, np.pad(set_level(sound.samples), (0, gap)))


def count_attempts(
    benchmark: Benchmark, method: str, sounds: Sequence[Sound]
) -> Counter[tuple[str, str]]:
    """By kind of sound, the profile-samples that were played and the attempts' outcomes."""
    session = NativeSession(benchmark.make_setup(method))
    gaps = make_rng("gaps").integers(SAMPLE_RATE, size=len(sounds)).tolist()
    lengths = [len(sound.samples) + gap for sound, gap in zip(sounds, gaps, strict=True)]
    ends = np.cumsum(lengths)
    counts: Counter[tuple[str, str]] = Counter()
    for group_index in range(0, GROUP_COUNT, benchmark.model_stride):
        group = enroll_group(benchmark, session, group_index)
        for phrase in group:
            for sound, length in zip(sounds, lengths, strict=True):
                counts[classify_sound(sound.words, phrase), "samples"] += length
        for attempt in find_attempts(session, list(group.values()), iterate_blocks(sounds, gaps)):
            assert attempt.score.samples
            sound = sounds[int(np.searchsorted(ends, sum(attempt.score.samples) // 2))]
            kind = classify_sound(sound.words, list(group)[attempt.profile_index])
            counts[kind, "accepted" if attempt.score.accepted else "failed"] += 1
    return counts


def build_table(benchmark: Benchmark) -> str:
    sounds, rows = load_sounds(benchmark), []
    for method in PHRASE_METHODS:
        counts = count_attempts(benchmark, method, sounds)
        for kind in (OTHER_TALK, NEAR_MISS):
            hours = counts[kind, "samples"] / SAMPLE_RATE / 3600
            failures_per_hour = f"{counts[kind, 'failed'] / hours:.2f}"
            rows.append(
                [f"`{method}`", kind, f"{hours:.1f}", counts[kind, "accepted"], failures_per_hour]
            )
    return format_table(["Method", "Sound", "Profile-hours", "Accepted", "Failures an hour"], rows)
