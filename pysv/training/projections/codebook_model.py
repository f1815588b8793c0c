"""The differentiable form of pysv.reference.models.map_adaptation, scaled for Adam."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.functional import linear, relu

from pysv.tables.map_adaptation import BACKGROUND, DYNAMIC_RANGE, HALF_LIFE_BITS, RELEVANCE

ROW_SCALE = 16  # Steps of the core's int8 rows in one unit of the model.

_COHORT_SCALE = 0.1
# For each parameter: its field of BACKGROUND, and that field's steps in one unit.
_FIELDS = {
    "projection": ("projection_q7", ROW_SCALE / 20 * 128),
    "codewords": ("codewords", ROW_SCALE),
    "importance": ("importance_q6", 64),
    "cohort_rows": ("cohort_rows_q6", 64),
    "cohort_codewords": ("cohort_codewords_q6", 64),
    "cohort_thresholds": ("cohort_thresholds_q10", 1024 / 10),
    "cohort_weights": ("cohort_weights_q10", 1024 * _COHORT_SCALE),
    "distance_offsets": ("distance_offsets_q5", 32 / math.log(2)),
}


def normalize_level(mel_db: Tensor) -> Tensor:
    """In units of 10 dB, relative to each frame's loudest band."""
    return (mel_db - mel_db.amax(-1, keepdim=True)).clamp(min=-DYNAMIC_RANGE / 2) / 10


class CodebookModel(torch.nn.Module):
    projection: Parameter
    codewords: Parameter
    importance: Parameter
    cohort_rows: Parameter
    cohort_codewords: Parameter
    cohort_thresholds: Parameter
    cohort_weights: Parameter
    distance_offsets: Parameter

    def __init__(self, record: bytes = bytes(BACKGROUND.itemsize)) -> None:
        super().__init__()
        background = np.frombuffer(record, BACKGROUND)[0]
        self.center = torch.tensor(background["center"] / ROW_SCALE)  # No score depends on it.
        for name, (field, scale) in _FIELDS.items():
            setattr(self, name, Parameter(torch.tensor(background[field] / scale).float()))

    def accumulate_statistics(self, mel_db: Tensor) -> tuple[Tensor, Tensor]:
        """Each codeword's sum of residuals and occupancy."""
        rows = linear(normalize_level(mel_db), self.projection)
        rows = rows - rows.mean(-2, keepdim=True)
        precision = math.log(2) * ROW_SCALE**2 / 2**HALF_LIFE_BITS
        bias = -precision * self.codewords.square().sum(1) - self.distance_offsets
        posteriors = linear(rows, 2 * precision * self.codewords, bias).softmax(-1)
        occupancy = posteriors.sum(-2)[..., None]
        return posteriors.mT @ rows - occupancy * self.codewords, occupancy

    def compute_directions(self, residuals: Tensor, occupancy: Tensor) -> Tensor:
        """(..., codeword, value): the weighted MAP offsets at unit length."""
        offsets = self.importance * residuals / (occupancy + RELEVANCE)
        return offsets / offsets.norm(dim=(-2, -1), keepdim=True)

    def compute_cohort_scores(self, directions: Tensor) -> Tensor:
        """In units of a cosine."""
        similarities = (linear(directions, self.cohort_rows) * self.cohort_codewords).sum(-2)
        excess = relu(similarities + self.cohort_thresholds / 10)
        return _COHORT_SCALE * excess @ self.cohort_weights

    @torch.no_grad()
    def clamp_parameters(self) -> None:
        """To what their fields can hold. A common distance offset changes no posterior."""
        for name, (field, scale) in _FIELDS.items():
            parameter, limits = self.get_parameter(name), np.iinfo(BACKGROUND[field].base)
            if not limits.min and parameter.min() < 0:
                parameter.sub_(parameter.min())
            parameter.clamp_(limits.min / scale, limits.max / scale)

    def pack_record(self) -> bytes:
        background = np.zeros((), BACKGROUND)
        for name, (field, scale) in _FIELDS.items():
            background[field] = (scale * self.get_parameter(name)).round().tolist()
        background["center"] = (ROW_SCALE * self.center).round().tolist()
        return background.tobytes()
