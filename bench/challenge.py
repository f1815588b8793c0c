"""Measures `challenge` on the digits of Arabic Speech Commands, at the default threshold.

    python -m bench.challenge CORPUS ARABIC_SPEECH_COMMANDS --write

The first three repetitions of each digit form a speaker's word lists. Answers are joined from the
other seven, with or without pauses.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click
import numpy as np
from numpy.random import Generator

from bench.accuracy.devices import DEVICES
from bench.corpus import load_noises
from bench.report import ROOT, format_table, write_blocks
from bench.trials import make_rng
from pysv.audio import from_array, open_audio, read_samples
from pysv.challenge import Prompt, split_word_lists
from pysv.enrollment import enroll_with_session
from pysv.formats.profile import Profile
from pysv.formats.weights import Weights
from pysv.native.engine import NativeSession
from pysv.params import SAMPLE_RATE
from pysv.session import Audio, Policy, Setup
from pysv.simulation.rooms import make_room_response
from pysv.simulation.scenes import add_background, join_segments
from pysv.simulation.signals import Samples, apply_response, round_to_int16, set_level, trim_silence
from pysv.status import PysvError, Refusal
from pysv.tables.challenge import LIST_COUNT, PROMPT_LENGTH, WORD_COUNT

PAGE = ROOT / "docs/guides/challenge.md"
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
SHARED_DEVICES = ("telephone", "tone-20", "hiss-10", "music-10")
COLUMNS = ("Owner rejected", "Impostor", "Other prompt", "One word changed", "Extra word")

_ANSWER_COUNT = 8  # For each speaker.
_OTHER_PROMPT_COUNT = 8  # For each answer.
_FLOOR_DB = 50  # Of the white noise floor, under the speech.

type Words = list[list[Samples]]  # One speaker's repetitions of each digit.
type Recorder = Callable[[Generator, Samples], Audio]


def load_speakers(directory: Path) -> list[Words]:
    """A file is dataset/DIGIT/SPEAKER_NO_REPETITION.wav."""
    speakers: dict[str, Words] = defaultdict(lambda: [[] for _ in DIGITS])
    for index, digit in enumerate(DIGITS):
        for path in sorted((directory / "dataset" / digit).glob("*.wav")):
            samples = trim_silence(read_samples(open_audio(path)))
            speakers[path.stem.partition("_")[0]][index].append(samples)
    return list(speakers.values())


def make_recorder(device: str, room_noises: Sequence[np.ndarray] = ()) -> Recorder:
    """With `room_noises`, the speaker is across a room that has one of them."""
    record_device, rate = DEVICES[device]

    def record(rng: Generator, speech: Samples) -> Audio:
        if room_noises:
            response = make_room_response(rng, rng.uniform(0.25, 0.5), rng.uniform(-3, 6))
            speech = apply_response(np.pad(speech, (0, len(response) // 2)), response)
        sound = np.pad(set_level(speech), SAMPLE_RATE // 2)
        if room_noises:
            noise = room_noises[int(rng.integers(len(room_noises)))]
            sound = add_background(rng, sound, noise, rng.uniform(10, 20))
            sound *= 10 ** (-rng.uniform(0, 12) / 20)
        sound += set_level(rng.standard_normal(len(sound)), _FLOOR_DB)
        return from_array(round_to_int16(record_device(rng, sound)), rate)

    return record


def enroll_speakers(
    session: NativeSession, speakers: Sequence[Words], record: Recorder, rng: Generator
) -> dict[int, Profile]:
    profiles = {}
    for index, words in enumerate(speakers):
        lists = [
            record(rng, join_segments(each, rng.uniform(0.25, 0.5, WORD_COUNT - 1)))
            for each in list(zip(*words, strict=True))[:LIST_COUNT]
        ]
        try:
            profiles[index] = enroll_with_session(session, split_word_lists(lists))
        except PysvError as error:
            click.echo(f"speaker {index}: {error}", err=True)
    return profiles


def draw_prompt(rng: Generator) -> Prompt:
    return tuple(rng.permutation(WORD_COUNT)[:PROMPT_LENGTH].tolist())


def join_answer(rng: Generator, words: Words, spoken: Prompt) -> Samples:
    segments = [words[word][rng.integers(LIST_COUNT, len(words[word]))] for word in spoken]
    return join_segments(segments, rng.uniform(0, rng.choice([0.01, 0.4]), len(spoken) - 1))


def iterate_wrong_prompts(rng: Generator, spoken: Prompt) -> Iterator[tuple[str, Prompt]]:
    for _ in range(_OTHER_PROMPT_COUNT):
        if (prompt := draw_prompt(rng)) != spoken:
            yield "Other prompt", prompt
    for index in range(len(spoken)):
        other = int(rng.choice([word for word in range(WORD_COUNT) if word not in spoken]))
        yield "One word changed", (*spoken[:index], other, *spoken[index + 1 :])
        yield "Extra word", (*spoken[:index], *spoken[index + 1 :])


def measure_rates(
    session: NativeSession,
    speakers: Sequence[Words],
    profiles: dict[int, Profile],
    record: Recorder,
    rng: Generator,
) -> list[str]:
    """The percentages of COLUMNS. A refused answer counts as a rejection."""
    errors: dict[str, list[bool]] = defaultdict(list)

    def is_accepted(profile: Profile, prompt: Prompt) -> bool:
        with suppress(Refusal):
            return session.verify(profile, Policy(prompt=prompt)).accepted
        return False

    for speaker, words in enumerate(speakers):
        for _ in range(_ANSWER_COUNT):
            spoken = draw_prompt(rng)
            with suppress(Refusal):
                session.capture(record(rng, join_answer(rng, words, spoken)))
            others = [profile for key, profile in profiles.items() if key != speaker]
            errors["Impostor"] += [is_accepted(profile, spoken) for profile in others]
            if profile := profiles.get(speaker):
                errors["Owner rejected"].append(not is_accepted(profile, spoken))
                for column, prompt in iterate_wrong_prompts(rng, spoken):
                    errors[column].append(is_accepted(profile, prompt))
    return [f"{100 * np.mean(errors[column] or [np.nan]):.2f}" for column in COLUMNS]


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("digits", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--weights", "weights_path", type=click.Path(exists=True), help="Other weights.")
@click.option("--device", "devices", multiple=True, default=("clean", *SHARED_DEVICES))
@click.option("--write", is_flag=True, help="Write the table into docs/guides/challenge.md.")
def main(
    corpus: Path, digits: Path, weights_path: str | None, devices: Sequence[str], write: bool
) -> None:
    session = NativeSession(
        Setup.of("challenge", Weights.load(weights_path) if weights_path else None)
    )
    speakers, rows = load_speakers(digits), []
    noises = list(load_noises(corpus / "noise/test").values())
    for device in devices:
        rng, record = make_rng(device), make_recorder(device)
        profiles = enroll_speakers(session, speakers, record, rng)
        conditions = {f"`{device}`": record}
        if device == "clean":
            conditions = {"Quiet": record, "Across a room": make_recorder(device, noises)}
        for name, record_answer in conditions.items():
            rates = measure_rates(session, speakers, profiles, record_answer, rng)
            rows.append([name, f"{len(profiles)} of {len(speakers)}", *rates])
            click.echo(rows[-1], err=True)
    table = format_table(["Condition", "Enrolled", *COLUMNS], rows)
    click.echo(table)
    if write:
        write_blocks(PAGE, {"challenge": table})


if __name__ == "__main__":
    main()
