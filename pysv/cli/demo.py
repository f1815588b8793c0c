"""pysv demo"""

import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import click

from pysv.audio import Source, open_audio
from pysv.challenge import Prompt, split_word_list
from pysv.cli import options, output
from pysv.engines import Engine
from pysv.enrollment import enroll
from pysv.session import Audio
from pysv.status import PysvError
from pysv.transaction import Transaction
from pysv.verifier import verify

CLIP_DIRECTORY = Path(__file__).parents[1] / "data" / "demo"

_ANSWER, _NEXT_PROMPT = (3, 0, 7, 1), (5, 2, 9, 4)


class _Attempt(NamedTuple):
    label: str
    audio: Source
    is_expected_to_pass: bool
    prompt: Prompt | None = None


@click.command()
@click.option(
    "--method", type=click.Choice(["phrase", "phrase-lite", "challenge"]), help="[default: phrase]"
)
@options.engine
@click.option("--save", metavar="DIR", help="Only copy the clips there, to try other commands on.")
def demo(method: str | None, engine: Engine, save: str | None) -> None:
    """Enroll a synthetic voice, then try three attempts on it."""
    if save is not None:
        _save_clips(Path(save))
        return
    if method == "challenge":
        stem, text, attempts = "owner-words", "the ten digits", _make_challenge_attempts()
    else:
        stem, text, attempts = "owner", '"Open the garden door"', _make_phrase_attempts()
    profile = enroll([_get_clip(f"{stem}-{number}") for number in (1, 2, 3)], method, engine=engine)
    click.echo(
        f"Enrolled three takes of {text} with the method {profile.method.name}: "
        f"a profile of {len(profile.data):,} bytes.\n"
    )
    width = max(len(attempt.label) for attempt in attempts) + 2
    for label, audio, is_expected_to_pass, prompt in attempts:
        decision = verify(profile, audio, engine=engine, prompt=prompt)
        click.echo(f"{label:{width}}{output.format_decision(decision)}")
        output.print_cost(decision.cost)
        if decision.reason or decision.accepted != is_expected_to_pass:
            raise PysvError("the demo gave a wrong decision, so this installation is faulty")
    command = "pysv" if shutil.which("pysv") else f"{sys.executable} -m pysv"
    click.echo(
        "\nThese voices are synthetic, and say nothing about accuracy. Now try your own:\n"
        f"  {command} enroll me.psv take1.wav take2.wav take3.wav\n"
        f"  {command} verify me.psv attempt.wav"
    )


def _get_clip(name: str) -> Path:
    return CLIP_DIRECTORY / f"{name}.flac"


def _make_phrase_attempts() -> list[_Attempt]:
    return [
        _Attempt("The owner", _get_clip("owner-4"), True),
        _Attempt("A stranger, same phrase", _get_clip("stranger"), False),
        _Attempt("The owner, wrong phrase", _get_clip("owner-wrong-phrase"), False),
    ]


def _make_challenge_attempts() -> list[_Attempt]:
    answer, stranger = map(_join_answer, ("owner-words-4", "stranger-words"))
    first, second = (",".join(map(str, prompt)) for prompt in (_ANSWER, _NEXT_PROMPT))
    return [
        _Attempt(f"The owner answers {first}", answer, True, _ANSWER),
        _Attempt(f"A stranger answers {first}", stranger, False, _ANSWER),
        _Attempt(f"The owner's audio replayed for {second}", answer, False, _NEXT_PROMPT),
    ]


def _join_answer(word_list_name: str) -> Audio:
    """The words of _ANSWER, cut from a clip of all ten."""
    words = split_word_list(open_audio(_get_clip(word_list_name)))
    blocks = [block for index in _ANSWER for block in words[index].blocks()]
    return Audio(word_list_name, words[0].rate, lambda: blocks)


def _save_clips(directory: Path) -> None:
    sources = sorted(CLIP_DIRECTORY.glob("*.flac"))
    with Transaction() as transaction:
        transaction.make_directory(directory)
        for source in sources:
            path, data = directory / source.name, source.read_bytes()
            if path.exists() and path.read_bytes() != data:
                raise PysvError(f"{path} exists, and has other content")
            transaction.write(path, data)
        click.echo(f"Saved {len(sources)} synthetic clips in {directory}")
