"""The distances of vq, dtw and vq-dtw for many codebook sizes, from cached features."""

from contextlib import closing, suppress
from functools import cache

import numpy as np

from pysv.engines import Engine
from pysv.enrollment import enroll_with_session
from pysv.evaluation import Dataset
from pysv.methods import METHODS
from pysv.native.codebook import Rows, train_codebook
from pysv.native.distances import compute_distance
from pysv.reference.models.frame_reservoir import FrameReservoir
from pysv.session import Setup
from pysv.status import Refusal
from pysv.tables.paper_features import WIDTH

_MAX_FRAMES = METHODS["vq"].defaults.max_frames


def extract_rows(dataset: Dataset, features: str) -> dict[str, Rows]:
    """The C core's feature rows of each utterance that `dtw` can enroll, read from its profile."""
    rows = {}
    with closing(Engine().open_session(Setup.of("dtw", features=features))) as session:
        for name, load in dataset.read_utterances(dataset.utterances):
            with suppress(Refusal):
                (utterance,) = enroll_with_session(session, [load()]).takes
                rows[name] = np.frombuffer(utterance.data, np.int8).reshape(-1, WIDTH).copy()
    return rows


class CodebookScorer:
    """Trains each codebook once, with the C core. `rows` holds each utterance's features."""

    def __init__(self, rows: dict[str, Rows]) -> None:
        self.rows = rows
        self.get_codebook = cache(self._train_codebook)

    def _train_codebook(self, names: tuple[str, ...], size: int) -> Rows:
        """The LBG codebook of the utterances `names`, or their frames if `size` is 0."""
        if size:
            return train_codebook("lbg", self.get_codebook(names, 0), size)[0]
        reservoir = FrameReservoir(_MAX_FRAMES)
        for name in names:
            reservoir.merge(
                FrameReservoir.from_blocks([self.rows[name].astype(float)], _MAX_FRAMES)
            )
        return reservoir.rows.astype(np.int8)

    def compute_distance(
        self, method: str, size: int, probe_size: int, enrollment: tuple[str, ...], probe: str
    ) -> float:
        """For `dtw`, the minimum over the `enrollment` utterances other than `probe`."""
        probe_rows = self.get_codebook((probe,), probe_size)
        if method == "dtw":
            references = (self.rows[name] for name in enrollment if name != probe)
            return min(compute_distance(method, rows, probe_rows) for rows in references)
        return compute_distance(method, self.get_codebook(enrollment, size), probe_rows)
