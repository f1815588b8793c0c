"""An additive-margin softmax over many classes, of which each step scores a sample."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from pysv.tables.encoder import DIMENSIONS
from pysv.training.networks.optimizer import FAST_FLOAT

_LOGIT_SCALE = 32
_STEP_SIZE = 0.2  # How far a misclassified crop moves its class's center, at the full rate.
_MIN_RATE = 0.2


class AmSoftmaxHead(nn.Module):
    """The centers update themselves by SGD during the backward pass, because an optimizer would
    visit every class at every step. Each grows to length 1 and stays there."""

    centers: Tensor

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.register_buffer("centers", 0.1 * normalize(torch.randn(class_count, DIMENSIONS)))

    def forward(
        self, embeddings: Tensor, rows: Tensor, targets: Tensor, margin: float, rate: float
    ) -> Tensor:
        """The loss of unit-length `embeddings` among the classes `rows`, which `targets` index."""
        centers = self.centers[rows].requires_grad_()

        def update_centers(gradient: Tensor) -> None:
            step_size = max(rate, _MIN_RATE) * _STEP_SIZE * len(targets) / _LOGIT_SCALE
            moved = self.centers[rows] - step_size * gradient
            self.centers[rows] = moved / moved.norm(dim=1, keepdim=True).clamp(min=0.9)

        centers.register_hook(update_centers)
        cosines = (embeddings.to(FAST_FLOAT) @ centers.to(FAST_FLOAT).T).float()
        cosines.scatter_add_(1, targets[:, None], cosines.new_full((len(targets), 1), -margin))
        return cross_entropy(_LOGIT_SCALE * cosines, targets)
