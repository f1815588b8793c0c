"""speech-lite: the adapted codebook alone."""

from collections.abc import Iterable

import numpy as np

from pysv.reference.methods.text_independent import SpeakerFeatures, TextIndependent
from pysv.reference.models import map_adaptation
from pysv.reference.types import Floats
from pysv.tables.map_adaptation import BLOCK_FRAMES


class SpeechLite(TextIndependent):
    block_frames = BLOCK_FRAMES

    def analyze(self, blocks: Iterable[Floats]) -> SpeakerFeatures:
        rows = (map_adaptation.project_frames(self.background, spectra) for spectra in blocks)
        return SpeakerFeatures(map_adaptation.adapt_codebook(self.background, rows), np.empty(0))
