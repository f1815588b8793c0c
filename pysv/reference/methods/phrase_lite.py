"""phrase-lite: templates alone."""

from collections.abc import Iterable, Sequence

import numpy as np

from pysv.reference.methods.fusion import Features
from pysv.reference.methods.text_dependent import EnrolledUtterance, PhraseFeatures, TextDependent
from pysv.reference.models.phonetic_projection import project_phonetic
from pysv.reference.models.template import build_template
from pysv.reference.types import Floats
from pysv.tables.template import STRIDE, WIDTH


class PhraseLite(TextDependent):
    width, stride = WIDTH, STRIDE

    def analyze(self, blocks: Iterable[Floats]) -> PhraseFeatures:
        (spectra,) = blocks
        rows = build_template(self.constants, spectra)
        return PhraseFeatures(rows, project_phonetic(self.projection, rows), np.empty(0))

    def prepare_templates(
        self, utterances: Sequence[EnrolledUtterance]
    ) -> tuple[list[Floats], Features]:
        return [each.rows for each, _ in utterances], {}
