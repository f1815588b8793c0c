"""Starts an encoder's training from a quantized network, in place of random weights."""

from typing import cast

import torch
from torch import Tensor

from pysv.tables.encoder import INPUT_ZERO, Network
from pysv.training.networks.models import INPUT_SCALE, ConvolutionLayer, EncoderModel, stack_windows

_ROW_NORM = 1.6  # Where weight decay holds a trained row, so that the learning rate suits it.


def get_layer_shapes(network: Network) -> tuple[tuple[int, int], ...]:
    return tuple((layer.span, len(layer.weights)) for layer in network.layers)


@torch.no_grad()
def load_network(model: EncoderModel, network: Network, mel_db: Tensor) -> None:
    """Makes `model` compute the network's layers and projection. Each batch normalization is set
    to undo itself on the crops `mel_db`."""
    step = INPUT_SCALE / 2  # Of every integer activation, in the model's units.
    x, zero = model.normalize_input(mel_db), INPUT_ZERO
    for layer, matrix in zip(
        cast(list[ConvolutionLayer], model.layers), network.layers, strict=True
    ):
        scales = matrix.gain / 2**matrix.shift
        weights = x.new_tensor(matrix.weights * scales[:, None])
        bias = step * (x.new_tensor(matrix.bias * scales) + zero * weights.sum(1) - 0.5)
        outputs = stack_windows(x, layer.span, layer.stride, is_causal=False) @ weights.T
        layer.linear.weight.copy_(_ROW_NORM * torch.nn.functional.normalize(weights))
        layer.norm.weight.copy_(outputs.std((0, 1)))
        layer.norm.bias.copy_(outputs.mean((0, 1)) + bias)
        x, zero = (outputs + bias).relu(), 0
    projection = x.new_tensor(network.projection.weights * network.projection.gain[:, None])
    projection *= torch.cat([x.mean(1), x.std(1)], 1).std(0)
    model.projection.weight[: len(projection)] = (
        _ROW_NORM * projection / projection.norm(dim=1).mean()
    )
