"""The part of a corpus that the spotter's teacher labels."""

from pathlib import Path

import numpy as np

from pysv.params import HOP, SAMPLE_RATE
from pysv.training.data.store import SpeechStore, UtteranceLabels, write_store
from pysv.training.networks.sampler import Indices

_MAX_SPEAKER_HOPS = 20 * SAMPLE_RATE // HOP  # Reached or passed by a speaker's last utterance.
_REPEATED_TEXT_WEIGHT = 0.3  # A corpus that repeats a few texts has little phonetic variety.


def write_spotter_store(
    store: SpeechStore, utterances: Indices, hours: float, directory: Path, seed: int
) -> SpeechStore:
    """About `hours` of `utterances`, from many speakers, each speaker's in one run."""
    rng = np.random.default_rng(seed)
    _, text_ids, text_counts = np.unique(store.texts, return_inverse=True, return_counts=True)
    is_repeated = (text_counts[text_ids] > 1) & (store.texts != "")
    by_speaker: dict[str, list[int]] = {}
    for index in rng.permutation(utterances):
        by_speaker.setdefault(store.speakers[index], []).append(index)

    def draw_priority(indices: list[int]) -> float:
        return rng.exponential(1 / _REPEATED_TEXT_WEIGHT if is_repeated[indices[0]] else 1)

    hop_counts, selected = np.diff(store.offsets), []
    for indices in sorted(by_speaker.values(), key=draw_priority):
        selected += indices[: np.searchsorted(hop_counts[indices].cumsum(), _MAX_SPEAKER_HOPS) + 1]
    count = np.searchsorted(hop_counts[selected].cumsum(), hours * 3600 * SAMPLE_RATE / HOP) + 1
    return write_store(
        directory,
        (
            (UtteranceLabels(store.names[index], store.speakers[index]), store.get_samples(index))
            for index in selected[:count]
        ),
    )
