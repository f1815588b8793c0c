"""The loss of a speaker encoder on one batch."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize, pad, softplus

from pysv.tables.layers import MAX_ACTIVATION
from pysv.tables.spotter import OUTPUT_ZERO, STRIDE, SpotterNetwork
from pysv.training.networks.am_softmax import AmSoftmaxHead
from pysv.training.networks.encoder_batches import BatchSource, EncoderBatch
from pysv.training.networks.models import (
    INPUT_SCALE,
    SPEECH_LOGIT_SCALE,
    EncoderModel,
    SpotterModel,
    stack_windows,
)
from pysv.training.networks.optimizer import compute_learning_rate_factor

_MARGIN_RAMP_SHARE = 0.05  # Of the steps.


@dataclass(frozen=True)
class LossSettings:
    margin: float = 0.15  # Of the additive-margin softmax.
    shared_device_weight: float = 8  # Of the mean cosine between a group's impostors.
    frame_weight: float = 0.5  # Of the loss on pairs of frame-level features.
    frame_scale: float = 30  # Multiplies their cosine to give a logit.


class FrameMatches(NamedTuple):
    """In place of an alignment, every other probe step is matched to the phonetically nearest step
    of each enrollment in its group. The shapes are (group, probe, step, enrollment, 1)."""

    indices: Tensor
    weights: Tensor  # They sum to at most 1 over the steps.


class EncoderLoss(nn.Module):
    def __init__(
        self, model: EncoderModel, source: BatchSource, settings: LossSettings, step_count: int
    ) -> None:
        super().__init__()
        self.model, self.head = model, AmSoftmaxHead(source.class_count)
        self._settings, self._step_count = settings, step_count
        self._phrase_group_count = source.phrase_group_count

    def forward(self, batch: EncoderBatch, step: int, matches: FrameMatches | None) -> Tensor:
        settings, targets = self._settings, batch.targets
        activations = self.model(batch.mel_db, batch.band_mask)
        embeddings = normalize(self.model.compute_embeddings(activations))
        margin = settings.margin * min(step / (_MARGIN_RAMP_SHARE * self._step_count), 1)
        rate = compute_learning_rate_factor(step, self._step_count)
        crop_targets = targets[..., None].expand(-1, -1, 2).flatten()
        loss = self.head(embeddings, batch.classes, crop_targets, margin, rate)

        is_impostor = batch.is_impostor
        enrollments, probes = embeddings.view(*targets.shape, 2, -1).unbind(2)
        impostor_sum = (probes @ enrollments.mT * is_impostor).sum()
        loss = loss + settings.shared_device_weight * impostor_sum / is_impostor.sum().clamp(min=1)
        if matches:
            cosines = _compare_steps(self.model.compute_frame_features(activations), targets.shape)
            scores = (matches.weights * cosines.gather(-1, matches.indices)).sum((2, 4))
            count = self._phrase_group_count
            for groups in (slice(count), slice(count, None)) if count else (slice(None),):
                logits = settings.frame_scale * scores[groups]
                losses = compute_target_losses(logits, is_impostor[groups])
                loss = loss + settings.frame_weight * losses.mean()
        return loss


class FrameMatcher:
    """Runs a quantized spotter in floating point, on `device`."""

    def __init__(self, spotter: SpotterNetwork, device: torch.device) -> None:
        self._delay, self._layers = spotter.delay, []
        for layer in spotter.layers:
            scales = layer.gain / 2**layer.shift
            weights, bias = (
                torch.tensor(each, dtype=torch.float32, device=device)
                for each in (layer.weights * scales[:, None], layer.bias * scales - 0.5)
            )
            self._layers.append((layer.span, weights, bias))

    @torch.no_grad()
    def match_frames(self, batch: EncoderBatch) -> FrameMatches:
        padded = pad(batch.mel_db, (0, 0, 0, STRIDE * self._delay), "replicate")
        x = SpotterModel.normalize_input(padded) * (2 / INPUT_SCALE)  # In half decibels.
        for index, (span, weights, bias) in enumerate(self._layers):
            windows = stack_windows(x, span, 1 if index else STRIDE, is_causal=True)
            x = linear(windows, weights, bias).clamp_(0, MAX_ACTIVATION)
        outputs = x[:, self._delay :] - OUTPUT_ZERO
        speech_weights = (outputs[..., :1] / SPEECH_LOGIT_SCALE).sigmoid() ** 0.25
        rows = normalize(outputs[..., 1:], dim=-1) * speech_weights
        similarity, indices = _compare_steps(rows, batch.targets.shape).max(-1, keepdim=True)
        weights = similarity.clamp(min=0) ** 4  # A poor match says little about the speaker.
        return FrameMatches(indices, weights / (weights.sum(2, keepdim=True) + 1e-3))


def _compare_steps(rows: Tensor, shape: tuple[int, ...]) -> Tensor:
    """(group, probe, every other step, enrollment, step) dot products."""
    enrollments, probes = rows.view(*shape, 2, *rows.shape[1:]).unbind(2)
    return torch.einsum("gpsd,getd->gpset", probes[:, :, ::2], enrollments)


def compute_target_losses(logits: Tensor, is_impostor: Tensor) -> Tensor:
    """From (group, probe, enrollment) logits. Each target competes with the impostors of every
    group, so that one threshold suits every device."""
    impostor_logit = logits.masked_fill(~is_impostor, -1e4).logsumexp((0, 1, 2))
    targets = logits.diagonal(dim1=1, dim2=2)
    return softplus(impostor_logit - math.log(targets.numel() / 4) - targets)
