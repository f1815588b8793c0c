"""The interface of a method: the float counterpart of struct pysv_method."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pysv.formats.profile import Profile, StoredTake
from pysv.params import BLOCK_FRAMES
from pysv.reference.types import Flags, Floats
from pysv.session import Quality, Setup
from pysv.status import Refusal, Status


@dataclass(frozen=True)
class Match:
    score: float
    same_words: bool = True
    threshold: float | None = None  # Th1 or Th2, or one that overrides the calibration.


class Method[Probe](ABC):
    """A Probe is the method's features of one utterance."""

    block_frames = BLOCK_FRAMES
    min_frames = 0  # In an enrollment, if not the default for its kind of method.

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def begin(self) -> None:  # noqa: B027
        """Resets the state before an utterance."""

    def filter_hops(self, hops: Floats) -> Flags:
        """Receives every hop of samples, a row each; False drops the frame that ends with it."""
        return np.ones(len(hops), bool)

    @abstractmethod
    def extract_features(self, frames: Floats, mel_db: Floats) -> Floats:
        """Raw frames and their mel spectra to rows, in the units of the C core's int8 rows."""

    @abstractmethod
    def analyze(self, blocks: Iterable[Floats]) -> Probe:
        """The utterance's rows of speech, in one or more blocks: `process_block` and `end` in C."""

    @abstractmethod
    def score(self, probe: Probe, quality: Quality, profile: Profile) -> Match: ...

    def get_threshold_scale(self, profile: Profile) -> float:
        """The weights' thresholds are multiples of this."""
        return 1.0

    def begin_enrollment(self, base_profile: Profile | None) -> None:  # noqa: B027
        """Starts an enrollment, empty or from an earlier profile."""

    @abstractmethod
    def add(self, probe: Probe, quality: Quality, takes: Sequence[StoredTake]) -> bytes:
        """Refuses the utterance, or returns its data for the profile."""

    def add_cohort_utterance(self, probe: Probe, takes: Sequence[StoredTake]) -> None:
        """The utterance is another speaker's."""
        raise Refusal(Status.UNSUPPORTED)

    @abstractmethod
    def finish(self, takes: Sequence[StoredTake]) -> bytes:
        """The profile's summary."""
