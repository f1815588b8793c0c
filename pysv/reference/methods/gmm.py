"""Memon and Lech's four methods. The profile's summary is one mixture of all the utterances.

The score is in bits per frame: how much likelier the probe is under that mixture than under the
background's. These rules keep one threshold safe on audio that the background does not model.

- A frame's density has a floor under the background, and one OUTLIER_BITS lower under the speaker.
  So a sound that fits neither counts against the probe, and one click cannot outweigh a sentence.
- An unusual microphone raises the ratio of everyone who speaks into it, and so that of the enrolled
  frames too. What those score above TYPICAL_BITS is the score offset.
- A coarser mixture fits impostors better, so each halving of the usual size adds a bit to the
  score offset, up to COARSE_BITS.
- A probe's total is reduced by UNCERTAINTY_BITS, so a short one cannot pass by chance.
- Voices differ less in a narrow band, so such a probe is reduced by a fitted margin.
"""

import math
import struct
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pysv.formats.profile import Profile, StoredTake
from pysv.methods import FEATURES
from pysv.params import NARROWBAND_LEVEL_DB, SCORE_ONE
from pysv.reference.frontend.lynch_vad import LynchVad
from pysv.reference.methods.base import Match
from pysv.reference.methods.paper_features import PaperMethod
from pysv.reference.models import em
from pysv.reference.models.frame_reservoir import FrameReservoir
from pysv.reference.models.gmm import (
    Mixture,
    build_from_codebook,
    compute_log_likelihoods,
    compute_variance_floor,
)
from pysv.reference.models.kmeans import train_kmeans
from pysv.reference.models.lbg import train_lbg
from pysv.reference.models.vqit import train_vqit
from pysv.reference.types import Flags, Floats
from pysv.session import Quality, Setup
from pysv.status import Refusal, Status
from pysv.tables.mixture import (
    COARSE_BITS,
    FITTED_SIZE_BITS,
    MAX_SCORE_BITS,
    OUTLIER_BITS,
    TYPICAL_BITS,
    UNCERTAINTY_BITS,
)
from pysv.tables.paper_features import COEFFICIENTS, WIDTH

_HEADER = struct.Struct("<Iii")  # The kind of features, the floor (Q6), the narrow margin (Q16).


class Background(NamedTuple):
    """The weights' record BACK."""

    features: str
    floor: float
    narrow_margin: float
    components: bytes  # As in csrc/models/gmm.h.

    def pack(self) -> bytes:
        header = FEATURES.index(self.features), round(self.floor * 64)
        return _HEADER.pack(*header, round(self.narrow_margin * SCORE_ONE)) + self.components

    @classmethod
    def unpack(cls, record: bytes) -> Background:
        kind, floor_q6, margin_q16 = _HEADER.unpack_from(record)
        return cls(FEATURES[kind], floor_q6 / 64, margin_q16 / SCORE_ONE, record[_HEADER.size :])


class ProbeFeatures(NamedTuple):
    reservoir: FrameReservoir
    background_score: float


class Model(NamedTuple):
    score_offset: float
    mixture: Mixture


def _compute_mean_log2_density(rows: Floats, mixture: Mixture, floor: float) -> float:
    return float(np.maximum(compute_log_likelihoods(rows, mixture) / math.log(2), floor).mean())


class Gmm(PaperMethod[ProbeFeatures]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.options = options = setup.options
        self._feature_count = COEFFICIENTS[options.features]
        self._enrollment_frames = FrameReservoir(options.max_frames)
        try:
            kind, self._floor, self._margin, stored = Background.unpack(setup.weights["BACK"])
            with np.errstate(all="ignore"):
                self._background = Mixture.from_fixed(stored, WIDTH)
        except struct.error, ValueError, IndexError:
            raise Refusal(Status.BAD_WEIGHTS, setup.weights.name) from None
        in_range = -MAX_SCORE_BITS <= self._floor <= 0 <= self._margin <= MAX_SCORE_BITS
        if not (
            kind == options.features and in_range and self._background.is_valid(self._feature_count)
        ):
            raise Refusal(Status.BAD_WEIGHTS, setup.weights.name)

    @abstractmethod
    def train(self, rows: Floats) -> Mixture: ...

    def begin(self) -> None:
        self._lynch = LynchVad()

    def filter_hops(self, hops: Floats) -> Flags:
        return self._lynch(hops)

    def analyze(self, blocks: Iterable[Floats]) -> ProbeFeatures:
        reservoir = FrameReservoir.from_blocks(
            (rows[:, : self._feature_count] for rows in blocks), self.options.max_frames
        )
        return ProbeFeatures(
            reservoir, _compute_mean_log2_density(reservoir.rows, self._background, self._floor)
        )

    def train_model(self, rows: Floats) -> Model:
        mixture = self.train(rows)
        enrollment_ratio = _compute_mean_log2_density(rows, mixture, self._floor - OUTLIER_BITS)
        enrollment_ratio -= _compute_mean_log2_density(rows, self._background, self._floor)
        size_offset = np.clip(FITTED_SIZE_BITS - math.log2(self.options.size), 0, COARSE_BITS)
        return Model(
            min(max(enrollment_ratio - TYPICAL_BITS, 0) + size_offset, MAX_SCORE_BITS), mixture
        )

    def compare(self, probe: ProbeFeatures, quality: Quality, model: Model) -> float:
        rows = probe.reservoir.rows
        ratio = (
            _compute_mean_log2_density(rows, model.mixture, self._floor - OUTLIER_BITS)
            - probe.background_score
        )
        margin = self._margin if quality.high_band_level_db < NARROWBAND_LEVEL_DB else 0
        return ratio - UNCERTAINTY_BITS / len(rows) - model.score_offset - margin

    def score(self, probe: ProbeFeatures, quality: Quality, profile: Profile) -> Match:
        values = np.frombuffer(profile.summary, "<f4").astype(float)
        table = values[1:].reshape(-1, 1 + 2 * self._feature_count)
        mixture = Mixture(table[:, 0], *np.hsplit(table[:, 1:], 2))
        if not (mixture.is_valid(self._feature_count) and 0 <= values[0] <= MAX_SCORE_BITS):
            raise Refusal(Status.DAMAGED)
        return Match(self.compare(probe, quality, Model(values[0], mixture)))

    def begin_enrollment(self, base_profile: Profile | None) -> None:
        if base_profile:  # A mixture does not keep its frames.
            raise Refusal(Status.UNSUPPORTED)
        self._enrollment_frames = FrameReservoir(self.options.max_frames)

    def add(self, probe: ProbeFeatures, quality: Quality, takes: Sequence[StoredTake]) -> bytes:
        self._enrollment_frames.merge(probe.reservoir)
        return b""

    def finish(self, takes: Sequence[StoredTake]) -> bytes:
        """The score offset, then each component's weight, means and variances."""
        score_offset, mixture = self.train_model(self._enrollment_frames.rows)
        return np.append(score_offset, np.column_stack(mixture)).astype("<f4").tobytes()


class GmmEm(Gmm):
    def train(self, rows: Floats) -> Mixture:
        floor = compute_variance_floor(rows)
        return em.train_em(
            rows, em.init_mixture(rows, self.options.size, floor, self.options.seed), floor
        )[0]


class GmmKmeans(Gmm):
    def train(self, rows: Floats) -> Mixture:
        codebook = train_kmeans(rows, self.options.size, self.options.seed)
        return build_from_codebook(rows, codebook.centroids, compute_variance_floor(rows))


class GmmLbg(Gmm):
    def train(self, rows: Floats) -> Mixture:
        return build_from_codebook(
            rows, train_lbg(rows, self.options.size).centroids, compute_variance_floor(rows)
        )


class GmmVqit(Gmm):
    def train(self, rows: Floats) -> Mixture:
        codebook = train_vqit(rows, self.options.size, self.options.seed)
        return build_from_codebook(rows, codebook.centroids, compute_variance_floor(rows))
