"""What both phrase methods share: DTW between the probe's template and each enrolled one."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pysv.formats.profile import StoredTake
from pysv.params import BANDS
from pysv.reference.methods.fusion import Features, FusedMethod
from pysv.reference.models import encoder
from pysv.reference.models.dtw import run_dtw
from pysv.reference.models.phonetic_projection import unpack_projection
from pysv.reference.models.shared_segment import measure_shared_segment, normalize_spectra
from pysv.reference.types import Floats
from pysv.session import Quality, Setup
from pysv.status import Refusal, Status
from pysv.tables import phonetic_projection
from pysv.tables import template as k
from pysv.tables.fusion import Feature
from pysv.tables.shared_segment import MIN_SPECTRUM_RUN, MIN_TEMPLATE_RUN


class PhraseFeatures(NamedTuple):
    """One utterance. A stored one starts with its mean distance from the earlier ones."""

    rows: Floats
    phonetic: Floats
    method_data: Floats  # What the method adds.
    log_norm: float = 0  # Of a probe's embedding. It is not stored.


EnrolledUtterance = tuple[PhraseFeatures, Quality]

_PHONETIC_STRIDE = k.STRIDE * phonetic_projection.SPAN


class TextDependent(FusedMethod[PhraseFeatures]):
    width: int  # Of PhraseFeatures.rows.
    stride: int  # Frames per row.

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.constants = k.Constants.unpack(setup.weights[k.TAG])
        self.projection = unpack_projection(setup.weights[phonetic_projection.TAG])

    def extract_features(self, frames: Floats, mel_db: Floats) -> Floats:
        return encoder.quantize_mel(mel_db)

    @abstractmethod
    def prepare_templates(
        self, utterances: Sequence[EnrolledUtterance]
    ) -> tuple[list[Floats], Features]:
        """The templates of the probe and then of the enrolled utterances, and extra features."""

    def unpack_utterance(self, utterance: StoredTake) -> tuple[PhraseFeatures, float]:
        """An enrolled utterance, and its mean distance from the earlier ones."""
        values = np.frombuffer(utterance.data, "<f4").astype(float)
        shapes = (
            (utterance.quality.frames // self.stride, self.width),
            (utterance.quality.frames // _PHONETIC_STRIDE, phonetic_projection.WIDTH),
        )
        (distance,), *parts, method_data = np.split(
            values, np.cumsum([1, *np.prod(shapes, axis=1)])
        )
        rows, phonetic = map(np.reshape, parts, shapes, strict=True)
        return PhraseFeatures(rows, phonetic, method_data), distance

    def compare(
        self,
        probe: PhraseFeatures,
        quality: Quality,
        takes: Sequence[StoredTake],
        summary: bytes | None,
    ) -> Features:
        enrolled, stored_distances = zip(*map(self.unpack_utterance, takes), strict=True)
        qualities = [utterance.quality for utterance in takes]
        (probe_template, *templates), extra_features = self.prepare_templates(
            [(probe, quality), *zip(enrolled, qualities, strict=True)]
        )
        costs = [
            run_dtw(template, probe_template, k.BAND, window_prior=k.TYPICAL_DISTANCE)
            for template in templates
        ]
        means, window_maxima = np.transpose(costs) / 2**k.DISTANCE_BITS
        phonetic_means = [
            run_dtw(each.phonetic, probe.phonetic, phonetic_projection.BAND).mean
            for each in enrolled
        ]
        pair_counts = np.arange(len(takes))  # Utterance i was compared with i others.
        spread = float(pair_counts @ stored_distances / max(pair_counts.sum(), 1))
        lagged = [np.roll(probe_template, -(len(probe_template) // n), axis=0) for n in (2, 4)]
        self_cosines = np.sum(probe_template * lagged, axis=-1) / 2**k.DISTANCE_BITS
        return extra_features | {
            Feature.SELF_COSINE: self_cosines.mean(),
            Feature.SELF_SQUARED_COSINE: np.square(self_cosines).mean(),
            Feature.MEAN_DISTANCE: means.mean(),
            Feature.MIN_DISTANCE: means.min(),
            Feature.MAX_WINDOW_DISTANCE: window_maxima.mean(),
            Feature.CLAMPED_ENROLLMENT_SPREAD: min(
                max(spread, self.constants.min_spread), self.constants.max_spread
            ),
            Feature.ENROLLMENT_SPREAD: spread,
            Feature.PHONETIC_DISTANCE: np.mean(phonetic_means) / 2**k.DISTANCE_BITS,
        }

    def add(
        self,
        probe: PhraseFeatures,
        quality: Quality,
        takes: Sequence[StoredTake],
        is_trusted: bool = False,
    ) -> bytes:
        distance = self.check_agreement(probe, quality, takes, is_trusted)[Feature.MEAN_DISTANCE]
        enrolled_rows = (self.unpack_utterance(utterance)[0].rows for utterance in takes)
        if not is_trusted and any(self._has_shared_segment(probe.rows, b) for b in enrolled_rows):
            raise Refusal(Status.REPEATED_TAKE)
        return np.concatenate([[distance], *map(np.ravel, probe[:3])], dtype="<f4").tobytes()

    def _has_shared_segment(self, a: Floats, b: Floats) -> bool:
        if self.width != BANDS:
            return measure_shared_segment(a, b) >= MIN_TEMPLATE_RUN
        run = measure_shared_segment(normalize_spectra(a), normalize_spectra(b))
        return run >= MIN_SPECTRUM_RUN

    def finish(self, takes: Sequence[StoredTake]) -> bytes:
        return b""
