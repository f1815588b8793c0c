"""A background codebook MAP-adapted to a speaker: an offset for each codeword.

`background` is one record of pysv.tables.map_adaptation.BACKGROUND.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pysv.reference.models.codebook import compute_squared_distances
from pysv.reference.types import Floats
from pysv.tables.map_adaptation import (
    CODEWORD_COUNT,
    DYNAMIC_RANGE,
    HALF_LIFE_BITS,
    MAX_OCCUPANCY,
    PRUNING_BEAM,
    RELEVANCE,
    WIDTH,
)

_MAX_STORED_OCCUPANCY = 255 / 4  # In frames: a stored occupancy is a uint8 in Q2.


class MapModel(NamedTuple):
    offsets: Floats  # (CODEWORD_COUNT, WIDTH)
    occupancy: Floats  # (CODEWORD_COUNT, 1), in frames.
    mean: Floats  # (WIDTH,) of the rows: the speaker, the room and the microphone.


class MapSimilarity(NamedTuple):
    cosine: float  # Of the weighted offsets.
    cohort_score: float  # The sum of both models' cohort scores.
    mean_distance: float  # log2 of 1 + the squared distance between the means.
    offsets_log_norms: Floats  # log2 of the length of each model's weighted offsets.


def project_frames(background: np.void, spectra: Floats) -> Floats:
    """From spectra in half dB, at any level."""
    shape = np.maximum(spectra - spectra.max(axis=1, keepdims=True), -DYNAMIC_RANGE)
    return np.clip(shape @ background["projection_q7"].T / 128 - background["center"], -128, 127)


class MapAccumulator:
    """The MAP statistics of one utterance."""

    def __init__(self, background: np.void) -> None:
        self._codewords = background["codewords"].astype(float)
        self._distance_offsets = background["distance_offsets_q5"] / 32
        self._residuals, self._occupancy = (
            np.zeros((CODEWORD_COUNT, WIDTH)),
            np.zeros((CODEWORD_COUNT, 1)),
        )
        self._mean, self._frame_count = np.zeros(WIDTH), 0

    def push(self, block: Floats) -> None:
        """Subtracts the running mean from `block`, and accumulates its rows by posterior."""
        self._frame_count += len(block)
        mean_step = (block - self._mean).sum(axis=0) / self._frame_count
        self._mean += mean_step
        self._residuals -= self._occupancy * mean_step  # Re-centers the earlier rows.
        centered = np.clip(block - self._mean, -128, 127)
        log2_costs = (
            compute_squared_distances(centered, self._codewords) / 2**HALF_LIFE_BITS
            + self._distance_offsets
        )
        log2_costs -= log2_costs.min(axis=1, keepdims=True)
        posteriors = np.where(log2_costs < PRUNING_BEAM, 0.5**log2_costs, 0)
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        occupancy = posteriors.sum(axis=0)[:, None]
        decay = np.where(self._occupancy >= MAX_OCCUPANCY, 0.5, 1)
        residuals = decay * self._residuals + posteriors.T @ centered - occupancy * self._codewords
        self._residuals, self._occupancy = (
            np.clip(residuals, -4096, 4096),
            decay * self._occupancy + occupancy,
        )

    def finalize(self) -> MapModel:
        offsets = np.clip(self._residuals / (self._occupancy + RELEVANCE), -64, 63.5)
        return MapModel(offsets, np.minimum(self._occupancy, _MAX_STORED_OCCUPANCY), self._mean)


def adapt_codebook(background: np.void, blocks: Iterable[Floats]) -> MapModel:
    accumulator = MapAccumulator(background)
    for block in blocks:
        accumulator.push(block)
    return accumulator.finalize()


def merge_models(models: Sequence[MapModel]) -> MapModel:
    """Equivalent to adapting the codebook to the utterances of all `models`."""
    offsets, occupancies, means = map(np.array, zip(*models, strict=True))
    occupancy, weights = occupancies.sum(axis=0), occupancies.sum(axis=(1, 2))
    return MapModel(
        np.clip(
            (offsets * (occupancies + RELEVANCE)).sum(axis=0) / (occupancy + RELEVANCE), -64, 63.5
        ),
        np.minimum(occupancy, _MAX_STORED_OCCUPANCY),
        weights @ means / max(weights.sum(), 1),
    )


def _normalize_offsets(background: np.void, model: MapModel) -> tuple[Floats, float]:
    """The direction and the length of the weighted offsets."""
    weighted = np.clip(model.offsets * background["importance_q6"] / 64, -64, 63.5)
    length = max(float(np.linalg.norm(weighted)), 0.5)
    return weighted / length, length


def _compute_cohort_score(background: np.void, direction: Floats) -> float:
    projections = (
        direction @ background["cohort_rows_q6"].T * background["cohort_codewords_q6"]
    ).sum(axis=0)
    activations = np.maximum(projections / 64**2 + background["cohort_thresholds_q10"] / 1024, 0)
    return float(activations @ background["cohort_weights_q10"] / 1024)


def compare_models(background: np.void, a: MapModel, b: MapModel) -> MapSimilarity:
    (first, second), lengths = zip(
        *(_normalize_offsets(background, m) for m in (a, b)), strict=True
    )
    return MapSimilarity(
        float(np.vdot(first, second)),
        _compute_cohort_score(background, first) + _compute_cohort_score(background, second),
        float(np.log2(1 + np.sum((a.mean - b.mean) ** 2))),
        np.log2(lengths),
    )
