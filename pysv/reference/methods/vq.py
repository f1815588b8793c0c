"""Pop and Lupu's `vq` and `vq-dtw`. The summary holds one codebook of all the utterances."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pysv.formats.profile import Profile, StoredTake
from pysv.params import MAX_PHRASE_TAKES, MIN_FRAMES
from pysv.reference.methods.base import Match
from pysv.reference.methods.threshold_rules import (
    HEADER,
    ThresholdRuleMethod,
    pack_rows,
    subsample_rows,
    unpack_rows,
)
from pysv.reference.models.distances import compute_vq_distance, compute_vq_dtw_distance
from pysv.reference.models.frame_reservoir import FrameReservoir
from pysv.reference.models.lbg import train_lbg
from pysv.reference.types import Floats
from pysv.session import Quality, Setup
from pysv.status import Refusal, Status
from pysv.tables.paper_features import COVERAGE_RATIO, SIZE_STEPS, SPACING_SIZE

REJECTING_THRESHOLD = 1.0  # No score is above 0.


class ProbeFeatures(NamedTuple):
    reservoir: FrameReservoir
    probe: Floats


class Vq(ThresholdRuleMethod[ProbeFeatures]):
    """Measures a probe's frames against the codebook."""

    distance = staticmethod(compute_vq_distance)
    min_frames = MIN_FRAMES  # It serves short phrases too.

    def __init__(self, setup: Setup) -> None:
        self.options = options = setup.options
        super().__init__(setup, (SIZE_STEPS if options.probe_size else 1, SIZE_STEPS))
        self._enrollment_frames = FrameReservoir(options.max_frames)
        self._codebook: Floats | None = None

    def make_probe(self, frames: Floats) -> Floats:
        return frames

    def analyze(self, blocks: Iterable[Floats]) -> ProbeFeatures:
        reservoir = FrameReservoir.from_blocks(blocks, self.options.max_frames)
        return ProbeFeatures(reservoir, self.make_probe(reservoir.rows))

    def score(self, probe: ProbeFeatures, quality: Quality, profile: Profile) -> Match:
        codebook = unpack_rows(profile.summary[HEADER.size :])
        distance = self.distance(codebook, probe.probe)
        checks_coverage = self.rule == "calibrated" and not self.options.probe_size
        if (
            checks_coverage
            and compute_vq_distance(probe.probe, codebook) > COVERAGE_RATIO * distance
        ):
            return Match(-distance, threshold=REJECTING_THRESHOLD)
        return self.make_match(profile, distance)

    def measure_from_utterance(self, reference: Floats, utterance: Floats) -> float:
        return self.distance(
            train_lbg(reference, self.options.size).centroids, self.make_probe(utterance)
        )

    def measure_from_enrollment(self, enrolled: Sequence[Floats], utterance: Floats) -> float:
        return self.distance(self._train_codebook(), self.make_probe(utterance))

    def summarize(self, takes: Sequence[StoredTake]) -> Floats:
        return train_lbg(self._enrollment_frames.rows, SPACING_SIZE).centroids

    def begin_enrollment(self, base_profile: Profile | None) -> None:
        if base_profile:  # A codebook does not keep its frames.
            raise Refusal(Status.UNSUPPORTED)
        super().begin_enrollment(base_profile)
        self._enrollment_frames = FrameReservoir(self.options.max_frames)

    def add(self, probe: ProbeFeatures, quality: Quality, takes: Sequence[StoredTake]) -> bytes:
        self.check_order()
        self._enrollment_frames.merge(probe.reservoir)
        self._codebook = None
        if self.rule == "calibrated" or len(takes) >= MAX_PHRASE_TAKES:
            return b""
        return pack_rows(subsample_rows(probe.reservoir.rows))

    def add_cohort_utterance(self, probe: ProbeFeatures, takes: Sequence[StoredTake]) -> None:
        self.measure_cohort([probe.reservoir.rows], takes)

    def finish(self, takes: Sequence[StoredTake]) -> bytes:
        return self.pack_header(takes) + pack_rows(self._train_codebook())

    def _train_codebook(self) -> Floats:
        if self._codebook is None:
            self._codebook = train_lbg(self._enrollment_frames.rows, self.options.size).centroids
        return self._codebook


class VqDtw(Vq):
    """Aligns a codebook of the probe's frames to the enrollment's."""

    distance = staticmethod(compute_vq_dtw_distance)

    def make_probe(self, frames: Floats) -> Floats:
        return train_lbg(frames, self.options.probe_size).centroids
