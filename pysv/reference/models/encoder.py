"""The speaker encoder: blocks of mel spectra to an embedding, and the scores of embeddings."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pysv.reference.models.layers import apply_affine, run_layer
from pysv.reference.types import Floats
from pysv.tables import encoder as table
from pysv.tables.encoder import Network
from pysv.tables.layers import MAX_ACTIVATION


class Encoding(NamedTuple):
    embedding: Floats  # Of length 1.
    log_norm: float  # log2 of its length before it was normalized.


def quantize_mel(mel_db: Floats) -> Floats:
    """Mel spectra in the units that the encoder reads."""
    return np.clip(2 * mel_db - table.ROW_ZERO, -128, 127)


def compute_outputs(network: Network, blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The last layer's output at each step, for each block of one utterance."""
    level, mean, has_mean = 0.0, np.zeros(1), False
    for block in blocks:
        if len(block) < network.stride:
            continue
        weight = min(len(block) / table.MEAN_WINDOW_FRAMES, 1.0) if has_mean else 1.0
        level += weight * (block.max(axis=1).mean() - level)
        floored = np.maximum(block - level, -network.floor)
        mean, has_mean = mean + weight * (floored.mean(axis=0) - mean), True
        centered = floored - apply_affine(network.centering, mean)
        yield _run_padded_layers(network, np.clip(centered + table.INPUT_ZERO, 0, MAX_ACTIVATION))


def pool_outputs(network: Network, block_outputs: Iterable[Floats]) -> Encoding:
    """Projects the mean and the standard deviation of each channel."""
    step_count, sums = 0, np.zeros((2, len(network.layers[-1].weights)))
    for outputs in block_outputs:
        step_count += len(outputs)
        sums += outputs.sum(axis=0), (outputs**2).sum(axis=0)
        if step_count >= table.HALVING_STEPS:
            step_count, sums = step_count // 2, sums / 2
    if not step_count:
        return Encoding(np.zeros(len(network.projection.weights)), 0.0)
    means, squares = sums / step_count
    deviations = np.sqrt(np.maximum(squares - means**2, 0))
    projected = apply_affine(network.projection, np.concatenate([means, deviations]))
    return Encoding(_normalize_length(projected), float(np.log2(np.linalg.norm(projected) or 1.0)))


def compute_embedding(network: Network, blocks: Iterable[Floats]) -> Floats:
    """One utterance's blocks of rows to a vector of length 1."""
    return pool_outputs(network, compute_outputs(network, blocks)).embedding


def average_embeddings(utterances: Iterable[tuple[Floats, int]]) -> Floats:
    """The normalized mean of embeddings, each weighted by its count of speech frames."""
    weighted = [each * min(frames, table.MAX_WEIGHT_FRAMES) for each, frames in utterances]
    return _normalize_length(np.sum(weighted, axis=0))


def compute_cosine(a: Floats, b: Floats) -> float:
    return float(a @ b)


def compute_cohort_score(network: Network, embedding: Floats) -> float:
    """The mean cosine to the nearest cohort embeddings."""
    cosines = network.cohort @ embedding / table.LENGTH
    return float(np.sort(cosines)[-network.nearest_count :].mean())


def _run_padded_layers(network: Network, rows: Floats) -> Floats:
    stride, padding_value = network.stride, table.INPUT_ZERO
    for layer in network.layers:
        padding = (layer.span - stride) // 2
        padded = np.pad(rows, ((padding, padding), (0, 0)), constant_values=padding_value)
        rows = run_layer(layer, padded, stride)
        stride, padding_value = 1, 0
    return rows


def _normalize_length(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) or 1.0)
