"""What both free-speech methods share: a background codebook adapted to the speaker."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from pysv.formats.profile import Profile, StoredTake
from pysv.reference.methods.fusion import Features, FusedMethod
from pysv.reference.models import encoder, map_adaptation
from pysv.reference.models.map_adaptation import MapModel
from pysv.reference.types import Floats
from pysv.session import Quality, Setup
from pysv.status import Refusal, Status
from pysv.tables import shared_segment
from pysv.tables.fusion import Feature
from pysv.tables.map_adaptation import BACKGROUND, CODEWORD_COUNT, TAG, WIDTH


class SpeakerFeatures(NamedTuple):
    map_model: MapModel
    method_data: Floats  # What the method adds.
    quality_features: Mapping[Feature, float] = MappingProxyType(
        {}
    )  # Of a probe; they are not stored.


def _pack_floats(*parts: Floats) -> bytes:
    return np.concatenate([part.ravel() for part in parts], dtype="<f4").tobytes()


def _unpack_features(data: bytes, method_data_size: int = 0) -> SpeakerFeatures:
    ends = np.cumsum([CODEWORD_COUNT * WIDTH, CODEWORD_COUNT, WIDTH])
    if len(data) != 4 * (ends[-1] + method_data_size):
        raise Refusal(Status.DAMAGED)
    offsets, occupancy, mean, method_data = np.split(np.frombuffer(data, "<f4").astype(float), ends)
    return SpeakerFeatures(
        MapModel(offsets.reshape(CODEWORD_COUNT, WIDTH), occupancy[:, None], mean), method_data
    )


def _is_replay(frame_count: int, cosine: float, takes: Sequence[StoredTake]) -> bool:
    """Whether an utterance is probably an enrolled one's recording, played again."""
    tolerance = frame_count // shared_segment.LENGTH_TOLERANCE_DIVISOR
    return (
        cosine >= shared_segment.MIN_MAP_COSINE_Q16 / 2**16
        and frame_count <= shared_segment.MAX_REPLAY_FRAMES
        and any(abs(utterance.quality.frames - frame_count) <= tolerance for utterance in takes)
    )


class TextIndependent(FusedMethod[SpeakerFeatures]):
    """A profile keeps each utterance's SpeakerFeatures, and the MAP model of them all."""

    method_data_size = 0

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if len(setup.weights[TAG]) != BACKGROUND.itemsize:
            raise Refusal(Status.BAD_WEIGHTS, setup.weights.name)
        self.background = np.frombuffer(setup.weights[TAG], BACKGROUND)[0]

    def extract_features(self, frames: Floats, mel_db: Floats) -> Floats:
        return encoder.quantize_mel(mel_db)

    def compute_extra_features(
        self, probe: Floats, enrolled: Sequence[tuple[Floats, int]]
    ) -> Features:
        """From the method data. Each enrolled utterance's comes with its frame count."""
        return {}

    def compare(
        self,
        probe: SpeakerFeatures,
        quality: Quality,
        takes: Sequence[StoredTake],
        summary: bytes | None,
    ) -> Features:
        enrolled = [
            (
                _unpack_features(utterance.data, self.method_data_size).method_data,
                utterance.quality.frames,
            )
            for utterance in takes
        ]
        model = _unpack_features(self.finish(takes) if summary is None else summary).map_model
        similarity = map_adaptation.compare_models(self.background, model, probe.map_model)
        return self.compute_extra_features(probe.method_data, enrolled) | {
            Feature.MAP_COSINE: similarity.cosine,
            Feature.MAP_COHORT_SCORE: similarity.cohort_score,
            Feature.MAP_MEAN_DISTANCE: similarity.mean_distance,
            Feature.ENROLLMENT_OFFSETS_LOG_NORM: similarity.offsets_log_norms[0],
            Feature.PROBE_OFFSETS_LOG_NORM: similarity.offsets_log_norms[1],
            **probe.quality_features,
        }

    def begin_enrollment(self, base_profile: Profile | None) -> None:
        for utterance in base_profile.takes if base_profile else ():
            _unpack_features(utterance.data, self.method_data_size)

    def add(
        self,
        probe: SpeakerFeatures,
        quality: Quality,
        takes: Sequence[StoredTake],
        is_trusted: bool = False,
    ) -> bytes:
        cosine = self.check_agreement(probe, quality, takes, is_trusted)[Feature.MAP_COSINE]
        if not is_trusted and _is_replay(quality.frames, cosine, takes):
            raise Refusal(Status.REPEATED_TAKE)
        return _pack_floats(*probe.map_model, probe.method_data)

    def finish(self, takes: Sequence[StoredTake]) -> bytes:
        return _pack_floats(
            *map_adaptation.merge_models(
                [_unpack_features(utterance.data, self.method_data_size)[0] for utterance in takes]
            )
        )
