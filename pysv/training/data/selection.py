"""Selects utterances of a speech store by speaker and by transcript."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pysv.training.data.store import SpeechStore


def group_by_speaker(store: SpeechStore, speakers: Collection[str]) -> dict[str, list[int]]:
    """The utterance indices of each of `speakers`, in sorted speaker order."""
    groups = defaultdict(list)
    for index in np.flatnonzero(np.isin(store.speakers, list(speakers))).tolist():
        groups[str(store.speakers[index])].append(index)
    return dict(sorted(groups.items()))


def group_by_text(store: SpeechStore, speakers: Collection[str]) -> dict[str, dict[str, list[int]]]:
    """Utterance indices by transcript and then by speaker, for the transcripts that at least two
    of `speakers` say."""
    groups: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for speaker, indices in group_by_speaker(store, speakers).items():
        for index in indices:
            groups[str(store.texts[index])][speaker].append(index)
    return {text: dict(group) for text, group in sorted(groups.items()) if text and len(group) > 1}


def draw_subset[Item](rng: Generator, items: Sequence[Item], max_count: int) -> list[Item]:
    """At most `max_count` distinct items, in random order."""
    return [items[index] for index in rng.permutation(len(items))[:max_count]]


def draw_audio(
    rng: Generator, store: SpeechStore, indices: Sequence[int], speech_hop_count: int
) -> NDArray[np.int16]:
    """Concatenates segments of the utterances `indices`, with their pauses, until they contain
    `speech_hop_count` hops of speech."""
    segments = []
    while speech_hop_count > 0:
        index = indices[int(rng.integers(len(indices)))]
        start, end = store.offsets[index : index + 2]
        speech_hops = start + np.flatnonzero(store.is_speech[start:end])
        count = min(speech_hop_count, len(speech_hops))
        first = rng.integers(len(speech_hops) - count + 1)
        segments.append(store.hops[speech_hops[first] : speech_hops[first + count - 1] + 1].ravel())
        speech_hop_count -= count
    return np.concatenate(segments)
