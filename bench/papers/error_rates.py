"""Bootstrap samples of FAR, FRR, EER and Pop and Lupu's ERR."""

from functools import lru_cache

import numpy as np

from pysv.evaluation import Results
from pysv.evaluation.metrics import Floats, bootstrap_trial_weights


@lru_cache(1)
def _get_trial_weights(trial_table: bytes) -> Floats:
    """(1 + resample, trial). Cached, because most runs have the same trials."""
    table = np.frombuffer(trial_table, np.intp).reshape(-1, 3)
    return np.array([np.ones(len(table)), *bootstrap_trial_weights(table[:, :2], table[:, 2] > 0)])


class ErrorRates:
    """In percent. Item 0 of each array is the measured value; the others resample the speakers."""

    def __init__(self, results: Results) -> None:
        self._ranking, is_target = results.ranking, results.is_target
        trial_table = np.column_stack([results.speaker_indices, is_target])
        self._weights = _get_trial_weights(trial_table.tobytes())
        classes = np.column_stack([~is_target, is_target])
        errors = classes & (results.accepted != is_target)[:, None]
        self.far, self.frr = 100 * ((self._weights @ errors) / (self._weights @ classes)).T

    @property
    def eer(self) -> Floats:
        return 100 * np.array([self._ranking.compute_curve(w).compute_eer() for w in self._weights])

    @property
    def err(self) -> Floats:
        return np.sqrt(self.far * self.frr)

    @property
    def criteria(self) -> Floats:
        """(sample, 2): ERR, and the half total error rate."""
        return np.column_stack([self.err, (self.far + self.frr) / 2])

    def __str__(self) -> str:
        return f"{self.far[0]:.1f}/{self.frr[0]:.1f}"
