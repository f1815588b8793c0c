"""The whitening of the encoder's embeddings, which is fitted after its layers."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from pysv.training.networks.encoder_batches import BatchSource
from pysv.training.networks.feature_cache import NEUTRAL_WARP
from pysv.training.networks.models import EncoderModel

Floats = NDArray[np.float64]

_RIDGE = 0.2  # Of the mean variance.


class Whitening(NamedTuple):
    center: Floats
    matrix: Floats

    def apply(self, embeddings: Floats) -> Floats:
        return (embeddings - self.center) @ self.matrix


class EmbeddedGroups(NamedTuple):
    embeddings: Floats  # (group, speaker, enrollment or probe, dimension)
    is_impostor: Tensor  # (group, speaker, speaker)


@torch.no_grad()
def embed_groups(
    rng: Generator, model: EncoderModel, source: BatchSource, batch_count: int
) -> EmbeddedGroups:
    """Of training batches, in the speakers' own voices."""
    warps, embeddings, masks = np.full(source.settings.group_count, NEUTRAL_WARP), [], []
    for _ in range(batch_count):
        batch = source.draw_batch(rng, max(source.settings.frame_counts), warps)
        outputs = model.compute_embeddings(model(batch.mel_db))
        embeddings.append(outputs.view(*batch.targets.shape, 2, -1))
        masks.append(batch.is_impostor)
    return EmbeddedGroups(torch.cat(embeddings).double().numpy(), torch.cat(masks))


def fit_whitening(embeddings: Floats) -> Whitening:
    """Whitens the total covariance. That shrinks what varies with the words and the device, and
    the few directions, such as sex and age, that would outweigh all others. The within-speaker
    covariance of the training speakers alone gives more errors across sessions."""
    rows = embeddings.reshape(-1, embeddings.shape[-1])
    variances, axes = np.linalg.eigh(np.cov(rows, rowvar=False))
    return Whitening(rows.mean(axis=0), axes / np.sqrt(variances / variances.mean() + _RIDGE))
