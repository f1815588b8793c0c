"""phrase: the encoder for the speaker, and templates on one noise floor for the words."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pysv.formats.profile import StoredTake
from pysv.params import BANDS, BLOCK_FRAMES
from pysv.reference.methods.fusion import Features
from pysv.reference.methods.spectrum_statistics import compare_spectrum_statistics
from pysv.reference.methods.text_dependent import EnrolledUtterance, PhraseFeatures, TextDependent
from pysv.reference.models import encoder
from pysv.reference.models.phonetic_projection import project_phonetic
from pysv.reference.models.template import build_template, estimate_floor
from pysv.reference.types import Floats
from pysv.session import Setup
from pysv.status import Refusal, Status
from pysv.tables.encoder import TAG, Network
from pysv.tables.fusion import Feature


class Phrase(TextDependent):
    """An utterance keeps its spectra, its phonetic template, its noise floor and its embedding."""

    width, stride = BANDS, 1

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.network = Network.unpack(setup.weights[TAG])

    def analyze(self, blocks: Iterable[Floats]) -> PhraseFeatures:
        (spectra,) = blocks
        return self.analyze_spectra(spectra)[0]

    def analyze_spectra(self, spectra: Floats) -> tuple[PhraseFeatures, Floats]:
        """Also returns the output of the encoder's last layer at each step."""
        floor = estimate_floor(spectra)
        template = build_template(self.constants, np.maximum(spectra, floor))
        (outputs,) = encoder.compute_outputs(self.network, [spectra])
        embedding, log_norm = encoder.pool_outputs(self.network, [outputs])
        phonetic = project_phonetic(self.projection, template)
        return PhraseFeatures(spectra, phonetic, np.append(floor, embedding), log_norm), outputs

    def rebuild_utterances(self, takes: Sequence[StoredTake]) -> list[StoredTake]:
        """Runs this extractor on the spectra of utterances that any extractor enrolled."""
        rebuilt: list[StoredTake] = []
        for utterance in takes:
            try:
                spectra = self.unpack_utterance(utterance)[0].rows
            except ValueError:  # Arrays of the wrong size.
                raise Refusal(Status.DAMAGED) from None
            data = self.add(self.analyze([spectra]), utterance.quality, rebuilt, is_trusted=True)
            rebuilt.append(replace(utterance, data=data))
        return rebuilt

    def prepare_templates(
        self, utterances: Sequence[EnrolledUtterance]
    ) -> tuple[list[Floats], Features]:
        floors = [each.method_data[:BANDS] - 2 * quality.level_db for each, quality in utterances]
        shared_floor = np.max(floors, axis=0)
        templates = [
            build_template(
                self.constants, np.maximum(each.rows, shared_floor + 2 * quality.level_db)
            )
            for each, quality in utterances
        ]
        (probe, frame_count), *enrolled = [
            (each.method_data[BANDS:], quality.frames) for each, quality in utterances
        ]
        average = encoder.average_embeddings(enrolled)
        cosine = encoder.compute_cosine(probe, average)
        cohort_scores = [encoder.compute_cohort_score(self.network, e) for e in (probe, average)]
        probe_spectra, *enrolled_spectra = [each.rows for each, _ in utterances]
        return templates, {
            Feature.PHRASE_COSINE: cosine,
            Feature.MIN_PHRASE_COSINE: min(encoder.compute_cosine(probe, e) for e, _ in enrolled),
            Feature.SHORT_PHRASE_COSINE: cosine * (1 - frame_count / BLOCK_FRAMES),
            Feature.EMBEDDING_LOG_NORM: utterances[0][0].log_norm,
            Feature.PHRASE_COHORT_SCORE: sum(cohort_scores),
            **compare_spectrum_statistics(probe_spectra, enrolled_spectra),
        }
