"""Fusion features to log odds: weighted sums of a method's similarities and of quality features."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from pysv.formats.profile import Profile, StoredTake
from pysv.reference.methods.base import Match, Method
from pysv.reference.types import Flags, Floats
from pysv.session import Quality, Setup
from pysv.status import Refusal, Status
from pysv.tables import fusion as k
from pysv.tables.fusion import Feature, Output
from pysv.tables.fusion_weights import FusionWeights

type Features = dict[Feature, float]


def _compute_duration_deficit(frame_count: int, full_frame_count: int) -> float:
    return max(float(np.log2(full_frame_count / max(frame_count, k.MIN_FRAMES))), 0)


def _compute_level_deficit(db: int, full_db: int) -> float:
    return min(max(full_db - db, 0), k.SPAN_DB) / k.SPAN_DB


def compute_quality_features(probe: Quality, enrolled: Sequence[Quality]) -> Features:
    probe_deficit, *enrolled_deficits = (
        _compute_level_deficit(each.snr_db, k.CLEAN_SNR_DB) for each in (probe, *enrolled)
    )
    enrolled_deficit = sum(enrolled_deficits) / len(enrolled)
    high_band_db = max(each.high_band_level_db for each in (probe, *enrolled))
    return {
        Feature.BIAS: 1,
        Feature.ENROLLMENT_COUNT_RECIPROCAL: 1 / len(enrolled),
        Feature.PROBE_DURATION_DEFICIT: _compute_duration_deficit(probe.frames, k.PROBE_FRAMES),
        Feature.ENROLLMENT_DURATION_DEFICIT: _compute_duration_deficit(
            sum(each.frames for each in enrolled), k.ENROLLED_FRAMES
        ),
        Feature.PROBE_SNR_DEFICIT: probe_deficit,
        Feature.ENROLLMENT_SNR_DEFICIT: enrolled_deficit,
        Feature.SHARED_SNR_DEFICIT: min(probe_deficit, enrolled_deficit),
        Feature.HIGH_BAND_DEFICIT: _compute_level_deficit(high_band_db, k.FULL_HIGH_BAND_DB),
        Feature.PROBE_LOW_SNR_DEFICIT: _compute_level_deficit(probe.snr_db, k.POOR_SNR_DB),
        Feature.PROBE_WORD_DURATION_DEFICIT: _compute_duration_deficit(probe.frames, k.WORD_FRAMES),
    }


def compute_logits(weights: FusionWeights, features: Floats) -> Floats:
    """The log odds of each Output. The last axis of `features` is indexed by Feature, and the first
    axis of the result by Output."""
    registers = np.zeros((k.REGISTER_COUNT, *features.shape[:-1]))
    registers[: len(weights.dense)] = weights.dense @ features[..., : k.DENSE_FEATURE_COUNT].T
    registers[k.NO_GATE] = 1
    for destination, feature, weight, gate in weights.terms:
        registers[destination] += weight * features[..., feature] * registers[gate].clip(0, 1)
    return registers[: len(Output)]


def is_phrase_in_any_voice(logits: Floats) -> Flags:
    return logits[Output.PHRASE_ANY_SPEAKER] >= 0


class FusedMethod[Probe](Method[Probe]):
    """A method whose score is a fusion of features."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._fusion_weights = FusionWeights.unpack(setup.weights.records, setup.method)

    @abstractmethod
    def compare(
        self, probe: Probe, quality: Quality, takes: Sequence[StoredTake], summary: bytes | None
    ) -> Features:
        """The method's own features. `summary` is None while the enrollment is open."""

    def compute_fusion_features(
        self, probe: Probe, quality: Quality, takes: Sequence[StoredTake], summary: bytes | None
    ) -> Floats:
        """FEATURE_COUNT values, indexed by Feature."""
        features = compute_quality_features(quality, [utterance.quality for utterance in takes])
        features |= self.compare(probe, quality, takes, summary)
        vector = np.zeros(k.FEATURE_COUNT)
        vector[list(features)] = list(features.values())
        return vector

    def score(self, probe: Probe, quality: Quality, profile: Profile) -> Match:
        features = self.compute_fusion_features(probe, quality, profile.takes, profile.summary)
        logits = compute_logits(self._fusion_weights, features)
        if not self.setup.method.is_phrase:
            return Match(logits[Output.SPEAKER])
        score = min(logits[Output.SPEAKER], logits[Output.PHRASE])
        return Match(score, same_words=bool(score >= 0 or is_phrase_in_any_voice(logits)))

    @abstractmethod
    def add(
        self, probe: Probe, quality: Quality, takes: Sequence[StoredTake], is_trusted: bool = False
    ) -> bytes:
        """A trusted utterance is known to be the owner's, and is never refused."""

    def check_agreement(
        self, probe: Probe, quality: Quality, takes: Sequence[StoredTake], is_trusted: bool
    ) -> Floats:
        """Refuses an utterance that may not join `takes`. Returns its features against them."""
        if not takes:
            return np.zeros(k.FEATURE_COUNT)
        features = self.compute_fusion_features(probe, quality, takes, None)
        if is_trusted:
            return features
        logits = compute_logits(self._fusion_weights, features)
        if min(logits[Output.SPEAKER_AGREEMENT], logits[Output.PHRASE_AGREEMENT]) < 0:
            raise Refusal(Status.TAKES_DISAGREE)
        return features
