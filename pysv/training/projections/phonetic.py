"""Fits the phonetic projection (record SKET) by linear discriminant analysis.

It keeps the directions of template space in which two speakers' aligned utterances of one text
differ least, relative to the total covariance.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from pydantic import PositiveInt
from scipy.linalg import eigh

from pysv.params import SAMPLE_RATE
from pysv.reference.capture import extract_speech_rows
from pysv.reference.models.encoder import quantize_mel
from pysv.reference.models.template import build_template
from pysv.reference.types import Floats
from pysv.status import PysvError, Refusal
from pysv.tables.phonetic_projection import SPAN, WIDTH
from pysv.tables.template import Constants
from pysv.training.data.selection import draw_subset, group_by_text
from pysv.training.data.store import SpeechStore
from pysv.training.projections.alignment import align_frames

_RIDGE = 0.02  # Relative to the mean within-text variance.
_ITERATION_COUNT = 3  # Each aligns the utterances with the previous iteration's projection.
_MAX_SAMPLES = 3 * SAMPLE_RATE  # Used of an utterance.


@dataclass(frozen=True)
class PhoneticSettings:
    max_text_count: PositiveInt = 50  # Those with the most speakers.
    max_speaker_count: PositiveInt = 200  # For each text.


def fit_phonetic_projection(
    rng: Generator,
    store: SpeechStore,
    speakers: Collection[str],
    template_record: bytes,
    settings: PhoneticSettings,
    progress: Callable[[int, int], None],
) -> bytes:
    constants = Constants.unpack(template_record)
    groups = sorted(group_by_text(store, speakers).values(), key=len, reverse=True)
    groups = groups[: settings.max_text_count]
    templates_by_text = []
    for group_index, group in enumerate(groups):
        templates = []
        for indices in draw_subset(rng, list(group.values()), settings.max_speaker_count):
            samples = store.get_samples(indices[0])[:_MAX_SAMPLES]
            with suppress(Refusal):
                mel_rows = extract_speech_rows(samples, lambda _, mel_db: quantize_mel(mel_db))
                templates.append(build_template(constants, mel_rows))
        if len(templates) > 1:
            templates_by_text.append(templates)
        progress(group_index + 1, len(groups))
    if not templates_by_text:
        raise PysvError("the phonetic projection needs a transcript that 2 training speakers say")
    projection = _solve_projection(rng, templates_by_text)
    return np.round(projection * 127 / np.abs(projection).max()).astype(np.int8).tobytes()


def _stack_rows(rows: Floats) -> Floats:
    """Concatenates each window of SPAN consecutive rows."""
    return sliding_window_view(rows.ravel(), SPAN * rows.shape[1])[:: rows.shape[1]]


def _solve_projection(rng: Generator, templates_by_text: Sequence[Sequence[Floats]]) -> Floats:
    """Returns (WIDTH, SPAN * template width)."""
    stacked = [list(map(_stack_rows, templates)) for templates in templates_by_text]
    pairs = [(query, group[rng.integers(len(group))]) for group in stacked for query in group]
    total = np.cov(np.concatenate([query for query, _ in pairs]).T)
    projection = identity = np.eye(len(total))
    for _ in range(_ITERATION_COUNT):
        differences = [
            query - reference[align_frames(query @ projection.T, reference @ projection.T)]
            for query, reference in pairs
        ]
        within = np.cov(np.concatenate(differences).T) / 2
        ridge = _RIDGE * within.diagonal().mean() * identity
        eigenvalues, eigenvectors = eigh(total, within + ridge)
        projection = (eigenvectors * np.abs(eigenvalues) ** 0.25).T[-WIDTH:]
    return projection
