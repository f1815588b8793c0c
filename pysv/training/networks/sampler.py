"""Chooses the speech of each training crop, as indices of a store's hops."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from pysv.training.data.store import SpeechStore

Indices = NDArray[np.int64]

_PIECE_COUNT = 2  # Segments joined into a crop of free speech.
_DURATION_EXPONENT = 0.6  # A speaker with three times the speech is drawn twice as often.
_MAX_TEXTS = 6  # Joined into a phrase.
_MIN_SPEAKERS_PER_TEXT = 2


class CropPairs(NamedTuple):
    """Groups of speakers, with an enrollment crop and a probe crop of each."""

    hops: Indices  # (group, speaker, 2, hop)
    speakers: Indices  # (group, speaker)


class CropSampler:
    def __init__(
        self,
        store: SpeechStore,
        utterances: Indices,
        multi_session_weight: float = 1,
        margin_hops: int = 5,
    ) -> None:
        """Draws from `utterances` only. Speakers with several sessions are drawn
        `multi_session_weight` times as often as others. `margin_hops` of silence are kept on each
        side of speech."""
        utterances = utterances[
            np.lexsort((store.sessions[utterances], store.speakers[utterances]))
        ]
        _, speakers = np.unique(store.speakers[utterances], return_inverse=True)
        self.speaker_count = int(speakers[-1]) + 1
        is_kept = maximum_filter1d(store.is_speech, 2 * margin_hops + 1)
        kept_hops = [
            (start + np.flatnonzero(is_kept[start:end])).astype(np.int32)
            for start, end in zip(
                store.offsets[utterances], store.offsets[utterances + 1], strict=True
            )
        ]
        # Every range below indexes this array, which is ordered by speaker and session.
        self._hops = np.concatenate(kept_hops)
        self._utterance_starts = np.cumsum([0, *map(len, kept_hops)])

        sessions = store.sessions[utterances]
        is_new_session = np.r_[True, (sessions[1:] != sessions[:-1]) | (np.diff(speakers) > 0)]
        self._session_starts = self._utterance_starts[np.r_[is_new_session, True]]
        self._session_counts = np.bincount(speakers[is_new_session])
        self._first_sessions = np.cumsum(self._session_counts) - self._session_counts

        weights = np.bincount(speakers, np.diff(self._utterance_starts)) ** _DURATION_EXPONENT
        self._speaker_cdf = np.cumsum(
            weights * np.where(self._session_counts > 1, multi_session_weight, 1)
        )
        self._index_repeated_texts(speakers, store.texts[utterances], weights)

    def _index_repeated_texts(
        self, speakers: Indices, texts: NDArray[np.str_], weights: NDArray[np.float64]
    ) -> None:
        """Finds the texts that several speakers have each recorded at least twice."""
        text_names, text_ids = np.unique(texts, return_inverse=True)
        keys = text_ids * self.speaker_count + speakers
        self._utterances_by_text = np.argsort(keys, kind="stable")
        keys, starts, counts = np.unique(
            keys[self._utterances_by_text], return_index=True, return_counts=True
        )
        text_ids, speakers = np.divmod(keys, self.speaker_count)
        is_usable = (counts > 1) & (text_names[text_ids] != "")
        speaker_counts = np.bincount(text_ids[is_usable], minlength=len(text_names))
        is_usable &= speaker_counts[text_ids] >= _MIN_SPEAKERS_PER_TEXT
        usable_texts, rows = np.unique(text_ids[is_usable], return_inverse=True)
        self._text_starts, self._text_counts = np.zeros(
            (2, len(usable_texts), self.speaker_count), np.int32
        )
        self._text_starts[rows, speakers[is_usable]] = starts[is_usable]
        self._text_counts[rows, speakers[is_usable]] = counts[is_usable]
        self._text_speaker_cdf = np.cumsum(weights * self._text_counts.sum(axis=0))
        self.has_repeated_texts = bool(len(usable_texts))

    def draw_speakers(self, rng: Generator, shape: int | tuple[int, int]) -> Indices:
        return _draw_from_cdf(rng, self._speaker_cdf, shape)

    def draw_free_speech(
        self, rng: Generator, group_count: int, group_size: int, hop_count: int
    ) -> CropPairs:
        """A pair comes from two sessions if its speaker has them, else from two halves of one."""
        speakers = self.draw_speakers(rng, (group_count, group_size))
        session_counts = self._session_counts[speakers]
        first = rng.integers(session_counts)
        second = (first + 1 + rng.integers(np.maximum(session_counts - 1, 1))) % session_counts
        sessions = self._first_sessions[speakers][..., None] + np.stack([first, second], axis=-1)
        starts = self._session_starts[sessions]
        lengths = self._session_starts[sessions + 1] - starts
        spans = np.where(session_counts[..., None] > 1, lengths, (lengths + 1) // 2)
        origins = rng.integers(lengths[..., :1]) + spans * [0, 1]

        piece_starts = rng.integers(spans[..., None], size=(*spans.shape, _PIECE_COUNT))
        positions = piece_starts[..., None] + np.arange(hop_count // _PIECE_COUNT)
        positions = positions.reshape(*spans.shape, -1) % spans[..., None] + origins[..., None]
        return CropPairs(self._hops[starts[..., None] + positions % lengths[..., None]], speakers)

    def draw_phrases(
        self, rng: Generator, group_count: int, group_size: int, hop_count: int
    ) -> CropPairs:
        """Every crop of a group holds the same texts, and a pair never shares a recording."""
        texts = np.empty((group_count, _MAX_TEXTS), np.int64)
        speakers = np.empty((group_count, group_size), np.int64)
        for group, anchor in enumerate(_draw_from_cdf(rng, self._text_speaker_cdf, group_count)):
            texts[group] = np.resize(
                rng.permutation(np.flatnonzero(self._text_counts[:, anchor])), _MAX_TEXTS
            )
            eligible = np.flatnonzero(self._text_counts[texts[group]].all(axis=0))
            speakers[group] = np.resize(rng.permutation(eligible), group_size)

        cells = texts[:, None, :], speakers[:, :, None]
        counts = self._text_counts[cells]
        first = rng.integers(counts)
        repetitions = np.stack([first, (first + 1 + rng.integers(counts - 1)) % counts], axis=2)
        utterances = self._utterances_by_text[self._text_starts[cells][:, :, None] + repetitions]
        return CropPairs(self._join_utterances(utterances, hop_count), speakers)

    def _join_utterances(self, utterances: Indices, hop_count: int) -> Indices:
        """The first `hop_count` hops of the utterances along the last axis, looped if too short."""
        starts = self._utterance_starts[utterances]
        lengths = self._utterance_starts[utterances + 1] - starts
        ends = lengths.cumsum(axis=-1)
        positions = np.arange(hop_count) % ends[..., -1:]
        pieces = np.zeros_like(positions)
        for piece in range(_MAX_TEXTS - 1):
            pieces += positions >= ends[..., piece, None]
        return self._hops[np.take_along_axis(starts - ends + lengths, pieces, -1) + positions]


def _draw_from_cdf(
    rng: Generator, cdf: NDArray[np.float64], shape: int | tuple[int, int]
) -> Indices:
    return np.searchsorted(cdf, rng.uniform(0, cdf[-1], shape), side="right")
