"""The summary of a `phrase` profile: its utterances' rows, averaged along their alignments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pysv.reference.models import matcher
from pysv.reference.models.spotter import normalize_rows
from pysv.reference.types import Floats
from pysv.tables.matcher import EDGE_ROWS, MatchFeatures
from pysv.tables.spotter import ROW_LENGTH, WIDTH


class PhraseSummary(NamedTuple):
    template: Floats
    speaker_rows: Floats  # Zeros if the weights have no frame-level layer.
    # Means over the utterances, each against the average of those before it.
    mean_cost: float
    worst_cost: float
    frame_cosine: float

    def pack(self) -> bytes:
        return np.concatenate([self[2:], *map(np.ravel, self[:2])], dtype="<f4").tobytes()

    @classmethod
    def unpack(cls, data: bytes) -> PhraseSummary:
        """Raises ValueError if the size is wrong."""
        values = np.frombuffer(data, "<f4").astype(float)
        mean_cost, worst_cost, frame_cosine = values[:3]
        template, speaker_rows = values[3:].reshape(2, -1, WIDTH)
        return cls(template, speaker_rows, mean_cost, worst_cost, frame_cosine)

    def get_enrolled_features(self) -> MatchFeatures:
        return MatchFeatures(enrolled_mean_cost=self.mean_cost, enrolled_worst_cost=self.worst_cost)


def compute_frame_cosine(speaker_rows: Floats, aligned_rows: Floats) -> float:
    return float((speaker_rows * aligned_rows).sum(axis=1).mean() / ROW_LENGTH**2)


def summarize_utterances(utterances: Sequence[tuple[Floats, Floats]]) -> PhraseSummary:
    """Each utterance is its spotter rows and its speaker rows. The first gives the time axis."""
    (rows, frame_rows), *others = utterances
    is_speech = rows[:, 0] > 0.5  # The C core's log odds are rounded.
    path = np.flatnonzero(is_speech | (is_speech.sum() < EDGE_ROWS))
    vector_mask = np.arange(WIDTH) > 0
    template, speaker_rows = rows[path] * vector_mask, frame_rows[path]
    sums = np.zeros(3)
    for count, (rows, frame_rows) in enumerate(others, 1):
        path = matcher.align_template(template, rows)
        features = matcher.describe_path(template, rows, path)
        cosine = compute_frame_cosine(speaker_rows, frame_rows[path])
        sums += features.match_mean_cost, features.match_worst_cost, cosine
        template = normalize_rows(count * template + rows[path] * vector_mask)
        speaker_rows = normalize_rows(count * speaker_rows + frame_rows[path])
    return PhraseSummary(template, speaker_rows, *sums / max(len(others), 1))
