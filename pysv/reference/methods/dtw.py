"""Pop and Lupu's `dtw`. The profile is the utterances' rows; the distance is to the nearest."""

from collections.abc import Iterable, Sequence

import numpy as np

from pysv.formats.profile import Profile, StoredTake
from pysv.reference.methods.base import Match
from pysv.reference.methods.threshold_rules import (
    ThresholdRuleMethod,
    pack_rows,
    subsample_rows,
    unpack_rows,
)
from pysv.reference.models.distances import compute_dtw_distance
from pysv.reference.models.lbg import train_lbg
from pysv.reference.types import Floats
from pysv.session import Quality, Setup
from pysv.status import Refusal, Status
from pysv.tables.paper_features import SPACING_SIZE


class Dtw(ThresholdRuleMethod[Floats]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, (1, 1))

    def analyze(self, blocks: Iterable[Floats]) -> Floats:
        return np.concatenate(list(blocks))

    def measure_from_utterance(self, reference: Floats, utterance: Floats) -> float:
        return compute_dtw_distance(reference, utterance)

    def measure_from_enrollment(self, enrolled: Sequence[Floats], utterance: Floats) -> float:
        return min(
            compute_dtw_distance(reference, utterance)
            for reference in enrolled
            if reference is not utterance
        )

    def summarize(self, takes: Sequence[StoredTake]) -> Floats:
        rows = np.concatenate([unpack_rows(utterance.data) for utterance in takes])
        return train_lbg(subsample_rows(rows), SPACING_SIZE).centroids

    def score(self, probe: Floats, quality: Quality, profile: Profile) -> Match:
        enrolled = [unpack_rows(utterance.data) for utterance in profile.takes]
        return self.make_match(profile, self.measure_from_enrollment(enrolled, probe))

    def begin_enrollment(self, base_profile: Profile | None) -> None:
        super().begin_enrollment(base_profile)
        if (
            base_profile and self.rule != "calibrated"
        ):  # The other speakers' utterances are not kept.
            raise Refusal(Status.UNSUPPORTED)

    def add(self, probe: Floats, quality: Quality, takes: Sequence[StoredTake]) -> bytes:
        self.check_order()
        return pack_rows(probe)

    def add_cohort_utterance(self, probe: Floats, takes: Sequence[StoredTake]) -> None:
        self.measure_cohort([probe], takes)

    def finish(self, takes: Sequence[StoredTake]) -> bytes:
        return self.pack_header(takes)
