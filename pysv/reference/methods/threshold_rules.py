"""What vq, dtw and vq-dtw share: their three rules for a threshold. A score is a negated distance.

A summary starts with Th1, Th2, or the scale of the weights' thresholds. Noise and a narrow band
shrink every distance, an impostor's too, so that scale follows the spacing of a codebook of the
enrollment.
"""

import math
import struct
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pysv.formats.profile import Profile, StoredTake
from pysv.methods import FEATURES
from pysv.params import BLOCK_FRAMES, MAX_PHRASE_TAKES
from pysv.reference.methods.base import Match
from pysv.reference.methods.paper_features import PaperMethod
from pysv.reference.models.distances import compute_centroid_spacing
from pysv.reference.models.thresholds import compute_th1, compute_th2
from pysv.reference.types import Floats
from pysv.session import Setup
from pysv.status import Refusal, Status
from pysv.tables.paper_features import COHORT_FRAMES, WIDTH

HEADER = struct.Struct("<d")


def get_scale_tag(method_id: int) -> str:
    """The record holds, in Q16, the maximum spacing, then factors for a method's sizes."""
    return f"UN{method_id:02d}"


def subsample_rows(rows: NDArray[Any]) -> NDArray[Any]:
    """At most a block of the rows, evenly spaced."""
    count = min(len(rows), BLOCK_FRAMES)
    return rows[np.arange(count) * len(rows) // count]


def _get_size_slice(size: int) -> slice:
    """The powers of two on either side of a size."""
    return slice(math.floor(math.log2(size or 1)), math.ceil(math.log2(size or 1)) + 1)


def pack_rows(rows: Floats) -> bytes:
    return rows.astype("<f4").tobytes()


def unpack_rows(data: bytes) -> Floats:
    if not data or len(data) % (4 * WIDTH):
        raise Refusal(Status.DAMAGED)
    return np.frombuffer(data, "<f4").reshape(-1, WIDTH).astype(float)


class ThresholdRuleMethod[Probe](PaperMethod[Probe]):
    """Under Th1 or Th2, a profile keeps the rows of its first MAX_PHRASE_TAKES utterances."""

    def __init__(self, setup: Setup, factors: tuple[int, int]) -> None:
        super().__init__(setup)
        weights = setup.weights
        scales, cohort = weights[get_scale_tag(setup.method.id)], weights["COHO"]
        takes, remainder = divmod(len(cohort), COHORT_FRAMES * WIDTH)
        kind = bytes([FEATURES.index(setup.options.features)])
        if (
            weights["FEAT"] != kind
            or len(scales) != 4 + 4 * math.prod(factors)
            or takes < 2
            or remainder
        ):
            raise Refusal(Status.BAD_WEIGHTS, weights.name)
        self._max_spacing, *table = np.frombuffer(scales, "<u4") / 2**16
        # For sizes between two powers of two, the smallest factor: it errs toward rejecting.
        neighbors = _get_size_slice(setup.options.probe_size), _get_size_slice(setup.options.size)
        self._factor = np.reshape(table, factors)[neighbors].min()
        self.rule = setup.options.rule
        self._cohort = np.frombuffer(cohort, np.int8).reshape(takes, -1, WIDTH).astype(float)
        self._target_distances: list[float] = []  # Empty until the owner's utterances are complete.
        self._impostor_distances: list[float] = []
        self._best = 0  # Th2's best reference: the utterance nearest to the owner's others.

    @abstractmethod
    def measure_from_utterance(self, reference: Floats, utterance: Floats) -> float:
        """The distance of an utterance from a reference made of one utterance."""

    @abstractmethod
    def measure_from_enrollment(self, enrolled: Sequence[Floats], utterance: Floats) -> float:
        """The same from the whole enrollment. `utterance` may be one of `enrolled`."""

    @abstractmethod
    def summarize(self, takes: Sequence[StoredTake]) -> Floats:
        """The enrollment as a codebook of SPACING_SIZE."""

    def begin_enrollment(self, base_profile: Profile | None) -> None:
        self._target_distances, self._impostor_distances = [], []

    def check_order(self) -> None:
        """The owner's utterances come before the others'."""
        if self._target_distances:
            raise Refusal(Status.BAD_ORDER)

    def measure_cohort(self, others: Sequence[Floats], takes: Sequence[StoredTake]) -> None:
        if self.rule == "calibrated":
            raise Refusal(Status.UNSUPPORTED)
        enrolled = [unpack_rows(utterance.data) for utterance in takes[:MAX_PHRASE_TAKES]]
        if len(enrolled) < 2:
            raise Refusal(Status.NEEDS_MORE)
        if self.rule == "th1":
            self._target_distances = self._target_distances or [
                self.measure_from_enrollment(enrolled, utterance) for utterance in enrolled
            ]
            self._impostor_distances += [
                self.measure_from_enrollment(enrolled, utterance) for utterance in others
            ]
            return
        if not self._target_distances:
            pair_distances = [
                [self.measure_from_utterance(a, b) for b in enrolled if b is not a]
                for a in enrolled
            ]
            self._best = int(np.sum(pair_distances, axis=1).argmin())
            self._target_distances = pair_distances[self._best]
        self._impostor_distances += [
            self.measure_from_utterance(enrolled[self._best], utterance) for utterance in others
        ]

    def pack_header(self, takes: Sequence[StoredTake]) -> bytes:
        if self.rule == "calibrated":
            return HEADER.pack(
                min(compute_centroid_spacing(self.summarize(takes)), self._max_spacing)
                * self._factor
            )
        if not self._impostor_distances:
            self.measure_cohort(list(self._cohort), takes)
        if (
            self.rule == "th1" and len(self._impostor_distances) < 2
        ):  # One distance has no deviation.
            raise Refusal(Status.NEEDS_MORE)
        return HEADER.pack(
            (compute_th1 if self.rule == "th1" else compute_th2)(
                self._target_distances, self._impostor_distances
            )
        )

    def get_threshold_scale(self, profile: Profile) -> float:
        if len(profile.summary) < HEADER.size:
            raise Refusal(Status.DAMAGED)
        return HEADER.unpack_from(profile.summary)[0]

    def make_match(self, profile: Profile, distance: float) -> Match:
        header = self.get_threshold_scale(profile)
        return Match(-distance, threshold=None if self.rule == "calibrated" else -header)
