"""The synthetic demo clips, which are the default input of every measurement."""

from pathlib import Path

from pysv.audio import open_audio
from pysv.challenge import split_word_list
from pysv.methods import Method
from pysv.session import Audio, Policy

DEMO_DIRECTORY = Path(__file__).parents[1] / "data" / "demo"
DEMO_PROMPT = 0, 1, 2, 3


def open_demo_clip(name: str) -> Audio:
    return open_audio(DEMO_DIRECTORY / f"{name}.flac")


def make_demo_policy(method: Method) -> Policy:
    return Policy(prompt=DEMO_PROMPT if method.is_challenge else None)


def open_owner_clips(method: Method) -> list[Audio]:
    """The utterances of an enrollment, followed by a probe of the same speaker."""
    if method.is_challenge:
        *word_lists, last = (open_demo_clip(f"owner-words-{number}") for number in range(1, 5))
        words = split_word_list(last)
        blocks = [block for index in DEMO_PROMPT for block in words[index].blocks()]
        return [*word_lists, Audio("the demo's answer", last.rate, lambda: blocks)]
    if method.is_phrase:
        return [open_demo_clip(f"owner-{number}") for number in range(1, 5)]
    return [open_demo_clip(f"owner-speech-{number}") for number in (1, 2)]
