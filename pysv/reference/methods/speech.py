"""speech: the encoder and the MAP-adapted codebook, which make errors on different speakers."""

from collections.abc import Iterable, Sequence

from pysv.reference.methods.fusion import Features
from pysv.reference.methods.spectrum_statistics import StatisticsAverage
from pysv.reference.methods.text_independent import SpeakerFeatures, TextIndependent
from pysv.reference.models import encoder, map_adaptation
from pysv.reference.types import Floats
from pysv.session import Setup
from pysv.tables.encoder import BLOCK_FRAMES, TAG, Network
from pysv.tables.fusion import SPECTRUM_STATISTICS, Feature


class Speech(TextIndependent):
    """An utterance's method data is its embedding."""

    block_frames = BLOCK_FRAMES

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._network = Network.unpack(setup.weights[TAG])
        self.method_data_size = len(self._network.projection.weights)

    def analyze(self, blocks: Iterable[Floats]) -> SpeakerFeatures:
        accumulator, statistics = (
            map_adaptation.MapAccumulator(self.background),
            StatisticsAverage(),
        )

        def accumulate_block(spectra: Floats) -> Floats:
            accumulator.push(map_adaptation.project_frames(self.background, spectra))
            statistics.push(spectra)
            return spectra

        outputs = encoder.compute_outputs(self._network, map(accumulate_block, blocks))
        embedding, log_norm = encoder.pool_outputs(self._network, outputs)
        quality_features = dict(zip(SPECTRUM_STATISTICS, statistics.values, strict=True))
        quality_features[Feature.EMBEDDING_LOG_NORM] = log_norm
        return SpeakerFeatures(accumulator.finalize(), embedding, quality_features)

    def compute_extra_features(
        self, probe: Floats, enrolled: Sequence[tuple[Floats, int]]
    ) -> Features:
        average = encoder.average_embeddings(enrolled)
        return {
            Feature.SPEECH_COSINE: encoder.compute_cosine(probe, average),
            Feature.SPEECH_COHORT_SCORE: sum(
                encoder.compute_cohort_score(self._network, each) for each in (probe, average)
            ),
        }
