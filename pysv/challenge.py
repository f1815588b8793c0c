"""The prompts of the method `challenge`, and the words of its enrollment lists."""

import random
from collections.abc import Iterable, Iterator, Sequence

from pysv.session import Audio
from pysv.status import AudioError, PysvError
from pysv.tables.challenge import (
    LIST_COUNT,
    MAX_PROMPT_LENGTH,
    MIN_PROMPT_LENGTH,
    PROMPT_LENGTH,
    WORD_COUNT,
)
lazy from pysv.audio.word_list import find_words

type Prompt = tuple[int, ...]

MAX_LIST_SECONDS = 60


def draw_prompt(length: int = PROMPT_LENGTH) -> Prompt:
    """Distinct word indices, from the operating system's random generator. Use each prompt once."""
    _check_length(length)
    return tuple(random.SystemRandom().sample(range(WORD_COUNT), length))


def check_prompt(prompt: Sequence[int]) -> Prompt:
    _check_length(len(prompt))
    for index in prompt:
        if isinstance(index, float) or index not in range(WORD_COUNT):
            raise PysvError(f"the prompt has {index!r}; a word index is from 0 to {WORD_COUNT - 1}")
    return tuple(map(int, prompt))


def _check_length(length: int) -> None:
    if not MIN_PROMPT_LENGTH <= length <= MAX_PROMPT_LENGTH:
        raise PysvError(
            f"the prompt's length is {length}; it must be from {MIN_PROMPT_LENGTH} to "
            f"{MAX_PROMPT_LENGTH}"
        )


def split_word_list(audio: Audio) -> list[Audio]:
    """The ten words of one recording. Raises AudioError if it has another number."""
    data = bytearray()
    for block in audio.blocks():
        data += block
        if len(data) > 2 * MAX_LIST_SECONDS * audio.rate:
            raise AudioError(f"{audio.name}: a word list may last at most {MAX_LIST_SECONDS} s")
    spans = find_words(data, audio.rate, WORD_COUNT)
    if len(spans) != WORD_COUNT:
        raise AudioError(
            f"{audio.name}: found {len(spans)} words; expected {WORD_COUNT}, with a short pause "
            "after each"
        )

    def make_word(index: int, start: int, end: int) -> Audio:
        samples = bytes(data[2 * start : 2 * end])
        return Audio(f"{audio.name}, word {index}", audio.rate, lambda: [samples])

    return [make_word(index, *span) for index, span in enumerate(spans)]


def split_word_lists(lists: Iterable[Audio]) -> Iterator[Audio]:
    """The 30 words of an enrollment. All lists are checked before the first word is returned."""
    recordings = list(lists)
    if len(recordings) != LIST_COUNT:
        raise PysvError(
            f"challenge needs {LIST_COUNT} recordings of the same {WORD_COUNT} words; "
            f"{len(recordings)} given"
        )
    return iter([word for audio in recordings for word in split_word_list(audio)])
