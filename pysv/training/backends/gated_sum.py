"""One output of the fusion as a trainable model: linear terms, and terms that gates scale."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn.functional import softplus

from pysv.tables.fusion import FEATURE_COUNT, Feature
from pysv.tables.fusion_weights import TERM_WEIGHT_STEP

_BATCH_SIZE = 4096
_BATCH_CONDITIONS = 80
_CONVEXITY_RATE = 0.02  # Above this soft false accept rate, a condition's cost grows faster.
_OFFSET_SCALE = 3  # A gate's offset is larger than a weight, so it must learn faster.
_EPSILON = 1e-6
_L1_PENALTY = 2e-3  # On standardized weights.
_QUANTILE_SMOOTHING = 0.4  # In log odds.


class Inputs(NamedTuple):
    """The features that a sum may read. Those that are constant in the trials are left out."""

    similarities: Mapping[int, int]  # The sign of each one's weight, which holds for any gates.
    linear: Sequence[int] = ()
    gate_inputs: Sequence[int] = ()
    similarity_gate_count: int = 0  # Gates that change the similarities' weights.
    offset_gate_count: int = 0  # Gates that only add a constant.
    max_gate_input_count: int = FEATURE_COUNT  # For each gate.
    # Similarities that simulated sessions overrate. Every other member of an ensemble omits them.
    overrated: Sequence[int] = ()

    def select_for_member(self, index: int) -> Inputs:
        omitted = self.overrated if index % 2 else ()
        kept = {key: sign for key, sign in self.similarities.items() if key not in omitted}
        return self._replace(similarities=kept)


class GatedSum(NamedTuple):
    """linear.x + sum over k of clamp(gates[k].x, 0, 1) * gated[k].x, on unscaled features x."""

    linear: NDArray[np.float64]  # (FEATURE_COUNT,)
    gates: NDArray[np.float64]  # (gate count, FEATURE_COUNT)
    gated: NDArray[np.float64]

    def evaluate(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        gate_values = (features @ self.gates.T).clip(0, 1)
        return features @ self.linear + (gate_values * (features @ self.gated.T)).sum(axis=1)

    def shift(self, offset: float) -> GatedSum:
        return self._replace(linear=self.linear + offset * np.eye(FEATURE_COUNT)[Feature.BIAS])

    def scale(self, factor: float) -> GatedSum:
        return self._replace(linear=factor * self.linear, gated=factor * self.gated)


def average_sums(sums: Sequence[GatedSum]) -> GatedSum:
    """The result has the gates of all `sums`."""
    linear, gates, gated = zip(*sums, strict=True)
    return GatedSum(np.mean(linear, axis=0), np.vstack(gates), np.vstack(gated) / len(sums))


class GatedSumModel(nn.Module):
    """A GatedSum on standardized features, for the trials in `features`. During a fit, `offsets`
    are added to the trials' scores."""

    def __init__(
        self, features: NDArray[np.float32], inputs: Inputs, seed: int, offsets: ArrayLike = 0
    ) -> None:
        super().__init__()
        self._generator = torch.Generator().manual_seed(seed)
        self._inputs = inputs
        self._mean, deviation = (
            features.mean(axis=0, dtype=float),
            features.std(axis=0, dtype=float),
        )
        self._scale = np.divide(1, deviation, np.zeros(FEATURE_COUNT), where=deviation > 1e-4)
        self._features = torch.tensor((features - self._mean) * self._scale, dtype=torch.float32)
        self._offsets = torch.tensor(np.broadcast_to(offsets, len(features)), dtype=torch.float32)

        def make_mask(values: Mapping[int, int]) -> Tensor:
            row = [values.get(i, 0) * bool(scale) for i, scale in enumerate(self._scale)]
            return torch.tensor(row, dtype=torch.float32)

        gate_count = inputs.similarity_gate_count + inputs.offset_gate_count
        self._signs = make_mask(inputs.similarities)
        self._linear_mask = make_mask(dict.fromkeys(inputs.linear, 1))
        self._gate_mask = make_mask(dict.fromkeys(inputs.gate_inputs, 1)).repeat(gate_count, 1)
        initial_gates = torch.randn(gate_count, FEATURE_COUNT, generator=self._generator)
        self.gate_weights = nn.Parameter(
            0.25 * initial_gates / (len(inputs.gate_inputs) + 1) ** 0.5
        )
        self.gate_biases = nn.Parameter(torch.full((gate_count,), 0.5))
        self.gate_offsets = nn.Parameter(torch.zeros(gate_count))
        # Non-negative: the first row always applies, then a row for each gate and for 1 - gate.
        row_count = 1 + 2 * inputs.similarity_gate_count
        self.similarity_weights = nn.Parameter(torch.full((row_count, FEATURE_COUNT), 0.2))
        self.linear_weights = nn.Parameter(torch.zeros(FEATURE_COUNT))
        self.bias = nn.Parameter(torch.tensor(-2.0))

    def forward(self, rows: Tensor, is_offset_only: bool = False) -> Tensor:
        """With `is_offset_only`, no gradient reaches what weights the similarities."""
        features, count = self._features[rows], self._inputs.similarity_gate_count
        gates = (features @ (self.gate_weights * self._gate_mask).T + self.gate_biases).clamp(0, 1)
        if is_offset_only:
            gates = torch.cat([gates[:, :count].detach(), gates[:, count:]], dim=1)
        shares = torch.cat(
            [torch.ones(len(rows), 1), gates[:, :count], 1 - gates[:, :count]], dim=1
        )
        similarity = (shares * (features @ (self.similarity_weights * self._signs).T)).sum(dim=1)
        return (
            (similarity.detach() if is_offset_only else similarity)
            + features @ (self.linear_weights * self._linear_mask)
            + gates @ self.gate_offsets * _OFFSET_SCALE
            + self._offsets[rows]
            + self.bias
        )

    def fit_log_odds(
        self,
        positive_weights: NDArray[np.floating],
        negative_weights: NDArray[np.floating],
        negative_cost: float,
        step_count: int,
    ) -> None:
        """Logistic regression. Each class has a weight for each trial, which is 0 outside it."""
        draw_positives = self._make_sampler(positive_weights, _BATCH_SIZE // 4)
        draw_negatives = self._make_sampler(negative_weights, _BATCH_SIZE * 3 // 4)

        def compute_loss() -> Tensor:
            miss_loss = softplus(-self(draw_positives())).mean()
            return miss_loss + negative_cost * softplus(self(draw_negatives())).mean()

        self._minimize(compute_loss, step_count, learning_rate=0.08)

    def fit_detection(
        self,
        target_weights: NDArray[np.floating],
        impostor_weights: NDArray[np.floating],
        conditions: Sequence[NDArray[np.integer]],
        impostor_cost: float,
        step_count: int,
    ) -> None:
        """Minimizes misses plus a cost that is convex in each condition's false accept rate, so
        that a condition with more false accepts than the others is offset until it has not.

        Each of `conditions` gives every trial's index in one partition of the trials. The first
        is sorted: a batch holds whole conditions of it.
        """
        targets, impostors = torch.tensor(target_weights), torch.tensor(impostor_weights)
        partitions = [torch.tensor(each, dtype=torch.int64) for each in conditions]
        rows_by_condition = torch.arange(len(targets)).split(np.bincount(conditions[0]).tolist())

        def compute_loss() -> Tensor:
            order = torch.randperm(len(rows_by_condition), generator=self._generator)
            rows = torch.cat([rows_by_condition[index] for index in order[:_BATCH_CONDITIONS]])
            scores = self(rows)
            # The logarithm keeps trials that cannot be saved from dominating.
            misses = targets[rows] * softplus(-scores).log1p()
            loss = misses.sum() / (targets[rows].sum() + _EPSILON)
            weights, accepts = impostors[rows], softplus(scores)
            for partition in partitions:
                zeros = torch.zeros(int(partition[rows].max()) + 1, dtype=weights.dtype)
                counts = zeros.index_add(0, partition[rows], weights) + _EPSILON
                rates = zeros.index_add(0, partition[rows], weights * accepts) / counts
                costs = rates * (1 + (rates / _CONVEXITY_RATE).log1p())
                loss = loss + impostor_cost * (counts @ costs) / counts.sum() / len(partitions)
            return loss

        self._minimize(compute_loss, step_count, learning_rate=0.08)

    def fit_quantile(self, weights: NDArray[np.floating], rate: float, step_count: int) -> None:
        """Refits the offsets so that, at any quality, about `rate` of the trials score above 0."""
        draw_rows = self._make_sampler(weights, _BATCH_SIZE)

        def compute_loss() -> Tensor:
            scores = self(draw_rows(), is_offset_only=True)
            pinball = softplus(scores, beta=1 / _QUANTILE_SMOOTHING) - rate * scores
            return 0.15 * pinball.mean() / min(rate, 1 - rate)  # Sized like the logistic loss.

        self._minimize(compute_loss, step_count, learning_rate=0.04)

    def _make_sampler(self, weights: NDArray[np.floating], count: int) -> Callable[[], Tensor]:
        cumulative = torch.tensor(np.cumsum(weights, dtype=float))
        return lambda: torch.searchsorted(
            cumulative,
            cumulative[-1] * torch.rand(count, dtype=torch.float64, generator=self._generator),
            right=True,
        )

    def _minimize(
        self, compute_loss: Callable[[], Tensor], step_count: int, learning_rate: float
    ) -> None:
        optimizer = torch.optim.Adam(self.parameters(), learning_rate)
        for step in range(step_count):
            optimizer.param_groups[0]["lr"] = learning_rate * min(2 - 2 * step / step_count, 1)
            optimizer.zero_grad()
            loss = compute_loss()
            penalized = self.gate_weights[self._inputs.similarity_gate_count :], self.linear_weights
            (loss + _L1_PENALTY * sum(each.abs().sum() for each in penalized)).backward()
            optimizer.step()
            self.similarity_weights.data.clamp_(min=0)
            if step == step_count // 2:
                self._prune_gates()

    def _prune_gates(self) -> None:
        magnitudes = (self.gate_weights.detach() * self._gate_mask).abs()
        ranks = magnitudes.argsort(dim=1, descending=True).argsort(dim=1)
        self._gate_mask = self._gate_mask * (ranks < self._inputs.max_gate_input_count)

    @torch.no_grad()
    def to_gated_sum(self) -> GatedSum:

        def unscale_weights(weights: Tensor, constants: Tensor) -> NDArray[np.float64]:
            # Rounded first, so that the constant absorbs the rounding error at the mean.
            unscaled = np.round(weights.numpy() * self._scale / TERM_WEIGHT_STEP) * TERM_WEIGHT_STEP
            unscaled[..., Feature.BIAS] = constants.numpy() - unscaled @ self._mean
            return unscaled

        count = self._inputs.similarity_gate_count
        always, when_open, when_closed = (self.similarity_weights * self._signs).split(
            [1, count, count]
        )
        linear = always[0] + when_closed.sum(dim=0) + self.linear_weights * self._linear_mask
        gated = torch.zeros_like(self.gate_weights)
        gated[:count] = when_open - when_closed
        return GatedSum(
            unscale_weights(linear, self.bias),
            unscale_weights(self.gate_weights * self._gate_mask, self.gate_biases),
            unscale_weights(gated, self.gate_offsets * _OFFSET_SCALE),
        )
