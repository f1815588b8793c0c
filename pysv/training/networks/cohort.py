"""The encoder's cohort: vectors whose nearest few predict how well impostors will score."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from pysv.training.networks.clustering import cluster_directions
from pysv.training.networks.whitening import EmbeddedGroups, Floats, Whitening

_STEP_COUNT = 500
_GROUPS_PER_STEP = 96
_LEARNING_RATE = 0.004
_TAIL_RATE = 0.04  # Of impostors of either sex.
_SMOOTHING = 0.025  # Of the quantile loss, as a cosine.
_MAX_VALUE = 0.49  # The range of an int8 embedding.


def fit_cohort(
    groups: EmbeddedGroups, whitening: Whitening, size: int, nearest_count: int, seed: int
) -> Floats:
    """At most `size` rows. They start as typical voices. Quantile regression then moves them, so
    that a pair's mean cohort score follows the upper tail of the cosines between impostors who
    share a device. That tail is higher for a common voice, and for a device's distortion."""
    generator = torch.Generator().manual_seed(seed)
    units = normalize(torch.tensor(whitening.apply(groups.embeddings)).float(), dim=-1)
    voices = units.flatten(0, 2)
    shuffled = voices[torch.randperm(len(voices), generator=generator)]
    cohort = cluster_directions(shuffled, size).requires_grad_()
    offset = torch.zeros((), requires_grad=True)

    def compute_loss(indices: Tensor) -> Tensor:
        pairs = units[indices]
        scores = (pairs @ cohort.T).topk(min(nearest_count, len(cohort))).values.mean(-1)
        tails = (scores[:, :, None, 0] + scores[:, None, :, 1]) / 2 + offset
        excess = (pairs[:, :, 0] @ pairs[:, :, 1].mT - tails)[groups.is_impostor[indices]]
        return (softplus(excess, 1 / _SMOOTHING) - _TAIL_RATE * excess).sum() / max(len(excess), 1)

    optimizer = torch.optim.Adam([cohort, offset])
    for step in range(_STEP_COUNT):
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / _STEP_COUNT)
        optimizer.zero_grad()
        compute_loss(torch.randint(len(units), (_GROUPS_PER_STEP,), generator=generator)).backward()
        optimizer.step()
        cohort.data.clamp_(-_MAX_VALUE, _MAX_VALUE)
    return cohort.detach().double().numpy()
