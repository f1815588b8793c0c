"""Trains the speaker encoder."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import normalize

from pysv.tables.encoder import Network
from pysv.tables.spotter import SpotterNetwork
from pysv.training.networks.encoder_batches import (
    COHORT_BATCHES,
    BatchSettings,
    BatchSource,
    EncoderBatch,
)
from pysv.training.networks.encoder_loss import EncoderLoss, FrameMatcher, LossSettings
from pysv.training.networks.feature_cache import WARPS
from pysv.training.networks.initialization import get_layer_shapes, load_network
from pysv.training.networks.models import EncoderModel
from pysv.training.networks.optimizer import Progress, minimize_loss, select_device

_COHORT_BATCHES = replace(COHORT_BATCHES, frame_counts=(144,))


@dataclass(frozen=True)
class EncoderSettings:
    # A built-in weights file or a path. Its encoder is fine-tuned, and sets the layers' shapes.
    initial_weights: str = "0.1.0/encoder"
    # Span and outputs of each layer, if `initial_weights` is empty.
    layers: tuple[tuple[int, int], ...] = ((4, 96), (3, 80), (3, 96), (1, 128))
    step_count: int = 7000
    learning_rate: float = 0.002
    weight_decay: float = 0.1
    cohort_batch_count: int = 450  # They also fit the whitening.
    cohort_size: int = 96
    nearest_count: int = 4  # Of the cohort, averaged in a cohort score.
    batches: BatchSettings = field(default_factory=BatchSettings)
    cohort_batches: BatchSettings = _COHORT_BATCHES
    loss: LossSettings = field(default_factory=LossSettings)


def train_encoder(
    source: BatchSource,
    initial_network: Network | None,
    spotter: SpotterNetwork | None,
    settings: EncoderSettings,
    *,
    seed: int,
    checkpoint_path: Path,
    progress: Progress,
) -> EncoderModel:
    """With `spotter`, it also learns frame-level speaker features."""
    torch.manual_seed(seed)
    shapes = get_layer_shapes(initial_network) if initial_network else settings.layers
    model = EncoderModel(shapes, has_frame_features=spotter is not None)
    loss = EncoderLoss(model, source, settings.loss, settings.step_count)
    if initial_network and not checkpoint_path.exists():
        _initialize(np.random.default_rng(seed), loss, initial_network, source)
    device = select_device()
    matcher = FrameMatcher(spotter, device) if spotter else None

    def compute_loss(batch: EncoderBatch, step: int) -> Tensor:
        batch = batch.to(device)
        return loss(batch, step, matcher.match_frames(batch) if matcher else None)

    minimize_loss(
        loss,
        source.draw_training_batch,
        compute_loss,
        step_count=settings.step_count,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        seed=seed,
        checkpoint_path=checkpoint_path,
        progress=progress,
        worker_count=settings.batches.worker_count,
    )
    return model


@torch.no_grad()
def _initialize(rng: Generator, loss: EncoderLoss, network: Network, source: BatchSource) -> None:
    """Loads `network`, and moves most class centers to their speaker's embedding."""
    settings, model = source.settings, loss.model
    for index in range(source.class_count // (settings.group_count * settings.group_size) + 1):
        warps = rng.integers(len(WARPS), size=settings.group_count)
        batch = source.draw_batch(rng, max(settings.frame_counts), warps)
        if not index:
            load_network(model, network, batch.mel_db)
        embeddings = normalize(model.compute_embeddings(model(batch.mel_db)))
        classes = batch.classes[batch.targets.flatten()]
        loss.head.centers[classes] = (embeddings[::2] + embeddings[1::2]) / 2
