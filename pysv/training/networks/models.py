"""The networks as they are trained: their float references, with batch normalization."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad, relu

from pysv.params import BANDS
from pysv.tables.encoder import DIMENSIONS, INPUT_ZERO
from pysv.tables.layers import MAX_ACTIVATION
from pysv.tables.spotter import STRIDE, WIDTH
from pysv.training.networks.optimizer import HAS_BFLOAT16

LayerShapes = Sequence[Sequence[int]]  # The span and the output count of each layer.

INPUT_SCALE = 0.1  # Input units in a decibel.
ENCODER_FLOOR_DB = 55
SPOTTER_FLOOR_DB = 60
SPOTTER_DELAY_STEPS = 2
SPEECH_LOGIT_SCALE = 8  # The quantized spotter gives the log odds of speech in Q3.


def stack_windows(x: Tensor, span: int, stride: int, is_causal: bool) -> Tensor:
    """(crop, time, inputs) to (crop, step, span * inputs), padded with zeros."""
    if span == 1:
        return x
    future_count = 0 if is_causal else (span - stride) // 2
    x = pad(x, (0, 0, span - stride - future_count, future_count))
    count = x.shape[1] - span + 1
    return torch.cat([x[:, i : i + count : stride] for i in range(span)], 2)


class ConvolutionLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int, span: int, stride: int, is_causal: bool) -> None:
        super().__init__()
        self.span, self.stride, self.is_causal = span, stride, is_causal
        self.linear = nn.Linear(inputs * span, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        y = self.linear(stack_windows(x, self.span, self.stride, self.is_causal))
        return relu(self.norm(y.flatten(0, 1)).view_as(y))


class LayerStack(nn.Sequential):
    def __init__(self, shapes: LayerShapes, is_causal: bool) -> None:
        widths = [BANDS, *(outputs for _, outputs in shapes)]
        super().__init__(
            *(
                ConvolutionLayer(widths[i], outputs, span, 1 if i else STRIDE, is_causal)
                for i, (span, outputs) in enumerate(shapes)
            )
        )

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and HAS_BFLOAT16):
            return super().forward(x)
        with torch.autocast(x.device.type, torch.bfloat16):
            return super().forward(x.bfloat16()).float()


class EncoderModel(nn.Module):
    def __init__(self, shapes: LayerShapes, has_frame_features: bool) -> None:
        super().__init__()
        channel_count = shapes[-1][1]
        self.layers = LayerStack(shapes, is_causal=False)
        self.pooled_norm = nn.BatchNorm1d(2 * channel_count, affine=False)
        self.projection = nn.Linear(2 * channel_count, DIMENSIONS, bias=False)
        self.embedding_norm = nn.BatchNorm1d(DIMENSIONS, affine=False)
        self.frame_head = nn.Linear(channel_count, WIDTH) if has_frame_features else None

    @staticmethod
    def normalize_input(mel_db: Tensor) -> Tensor:
        """Removes the whole mean spectrum, and with it the response of any linear device."""
        level_db = mel_db.amax(2, keepdim=True).mean(1, keepdim=True)
        floored = (mel_db - level_db).clamp(min=-ENCODER_FLOOR_DB)
        centered = floored - floored.mean(1, keepdim=True)
        return centered.clamp(-INPUT_ZERO / 2, (MAX_ACTIVATION - INPUT_ZERO) / 2) * INPUT_SCALE

    def compute_embeddings(self, activations: Tensor) -> Tensor:
        """From the last layer's (crop, step, channel) outputs, before length normalization."""
        mean = activations.mean(1)
        variance = ((activations * activations).mean(1) - mean * mean).clamp(min=0)
        pooled = torch.cat([mean, (variance + 1e-4).sqrt()], 1)
        return self.embedding_norm(self.projection(self.pooled_norm(pooled)))

    def compute_frame_features(self, activations: Tensor) -> Tensor:
        assert self.frame_head is not None
        return normalize(self.frame_head(activations), dim=-1)

    def forward(self, mel_db: Tensor, band_mask: Tensor | float = 1.0) -> Tensor:
        """(crop, frame, band) decibels to the last layer's outputs."""
        return self.layers(self.normalize_input(mel_db) * band_mask)


class SpotterModel(nn.Module):
    def __init__(self, shapes: LayerShapes) -> None:
        super().__init__()
        self.layers = LayerStack(shapes, is_causal=True)
        self.head = nn.Linear(shapes[-1][1], WIDTH)

    @staticmethod
    def normalize_input(mel_db: Tensor) -> Tensor:
        """Decibels under a peak tracker that falls by half a decibel a step, above the floor."""
        steps = mel_db.unflatten(1, (-1, STRIDE))
        decay_db = 0.5 * torch.arange(steps.shape[1], device=mel_db.device)
        level_db = (steps.amax((2, 3)) + decay_db).cummax(1).values - decay_db
        above_floor_db = relu(steps - level_db[..., None, None] + SPOTTER_FLOOR_DB)
        return above_floor_db.flatten(1, 2) * INPUT_SCALE

    def forward(self, mel_db: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds of speech, and unit-length phonetic rows, each SPOTTER_DELAY_STEPS late."""
        outputs = self.head(self.layers(self.normalize_input(mel_db)))
        return outputs[..., 0], normalize(outputs[..., 1:], dim=-1)
