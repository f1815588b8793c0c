"""The phrase as it occurs in a home: over talk or music, inside a sentence, with a hesitation."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bench.listening.streams import (
    PADDING_SAMPLES,
    add_noise_floor,
    enroll_samples,
    find_attempts,
    load_talk,
)
from bench.report import format_table
from bench.trials import PHRASE_METHODS, Benchmark, format_rate, get_samples, make_rng
from pysv.native.engine import NativeSession
from pysv.simulation.scenes import add_adjacent_speech, add_background, add_music, insert_hesitation
from pysv.simulation.signals import Samples, set_level

type Scene = Callable[[Generator, Samples, Samples], Samples]  # (rng, phrase, talk)

QUIET, TALKER = "Quiet", "A talker 20 dB down"
TALKER_ENROLLMENT = "Quiet, enrolled with a talker 20 dB down"


def pad_silence(samples: Samples) -> Samples:
    return np.pad(samples, PADDING_SAMPLES)


SCENES: dict[str, Scene] = {
    QUIET: lambda rng, phrase, talk: pad_silence(phrase),
    TALKER: lambda rng, phrase, talk: add_background(rng, pad_silence(phrase), talk, 20),
    "A talker 10 dB down": lambda rng, phrase, talk: add_background(
        rng, pad_silence(phrase), talk, 10
    ),
    "Music 15 dB down": lambda rng, phrase, talk: add_music(rng, pad_silence(phrase), 15),
    "Other speech follows at once": lambda rng, phrase, talk: pad_silence(
        add_adjacent_speech(rng, phrase, talk, 0, 1.5)
    ),
    "In mid-sentence": lambda rng, phrase, talk: pad_silence(
        add_adjacent_speech(rng, phrase, talk, 1.5, 1.5)
    ),
    "A pause of 0.5 s inside": lambda rng, phrase, talk: pad_silence(
        insert_hesitation(phrase, 0.5)
    ),
}


def count_outcomes(benchmark: Benchmark, method: str) -> Counter[tuple[str, bool, str]]:
    """By scene, by whether the owner speaks, and by outcome: played, counted or accepted. Each
    model gets one target and one non-target trial in each scene."""
    dataset, talk = benchmark.load_set("phrase"), load_talk(benchmark)
    session = NativeSession(benchmark.make_setup(method))
    order = make_rng("scenes").permutation(len(dataset.trials))
    probes = {(t.model, t.is_target): t.utterance for t in map(dataset.trials.__getitem__, order)}
    counts: Counter[tuple[str, bool, str]] = Counter()
    for model, names in dataset.models.items():
        rng = make_rng(model)
        utterances = [set_level(get_samples(dataset, name)) for name in names]
        clean = enroll_samples(session, utterances)
        mixtures = [add_noise_floor(rng, SCENES[TALKER](rng, each, talk)) for each in utterances]
        conditions = [(label, scene, clean) for label, scene in SCENES.items()]
        conditions.append((TALKER_ENROLLMENT, SCENES[QUIET], enroll_samples(session, mixtures)))
        for label, scene, profile in conditions:
            for is_owner in (True, False):
                phrase = set_level(get_samples(dataset, probes[model, is_owner]))
                samples = add_noise_floor(rng, scene(rng, phrase, talk))
                if not profile and label != TALKER_ENROLLMENT:
                    continue
                attempts = find_attempts(session, [profile], [samples]) if profile else []
                counts[label, is_owner, "played"] += 1
                counts[label, is_owner, "counted"] += bool(attempts)
                counts[label, is_owner, "accepted"] += any(a.score.accepted for a in attempts)
    return counts


def build_table(benchmark: Benchmark) -> str:
    counts = [count_outcomes(benchmark, method) for method in PHRASE_METHODS]

    def format_rates(label: str, is_owner: bool, outcome: str) -> list[str]:
        return [
            format_rate(100 * each[label, is_owner, outcome] / each[label, is_owner, "played"])
            for each in counts
        ]

    header = ["Scene", *(f"`{name}`" for name in PHRASE_METHODS), "Impostors accepted", "Counted"]
    rows = [
        [
            label,
            *format_rates(label, True, "accepted"),
            *("/".join(format_rates(label, False, outcome)) for outcome in ("accepted", "counted")),
        ]
        for label in (*SCENES, TALKER_ENROLLMENT)
    ]
    return format_table(header, rows)
