"""The training loop of both networks: Muon and Adam, a linear schedule, and checkpoints."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import DataLoader

Progress = Callable[[int, int], None]  # Receives the steps done and the steps in all.

_WARMUP_STEPS = 100
_DECAY_SHARE = 0.8  # Of the steps, over which the learning rate falls to nearly zero.
_CHECKPOINT_STEPS = 1000
_MOMENTUM = 0.93
_ADAM_RATE_RATIO = 0.3
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Muon's quintic iteration (Jordan et al., 2024).
_NEWTON_SCHULZ_STEPS = 5


# Where a processor must emulate bfloat16, its products are many times slower than float32's.
HAS_BFLOAT16 = torch.cuda.is_available() or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
FAST_FLOAT = torch.bfloat16 if HAS_BFLOAT16 else torch.float32


def select_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Muon(torch.optim.Optimizer):
    """torch.optim.Muon always uses bfloat16, which doubles the time of a step on a processor
    that must emulate it. This one uses FAST_FLOAT, and zero-pads the matrices into one batch."""

    def __init__(self, matrices: list[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        matrices = group["params"]
        batch = matrices[0].new_zeros(len(matrices), *np.max([m.shape for m in matrices], axis=0))
        for matrix, padded in zip(matrices, batch, strict=True):
            padded[: matrix.shape[0], : matrix.shape[1]] = matrix.grad
        momentum = self.state[matrices[0]].setdefault("momentum", torch.zeros_like(batch))
        batch.lerp_(momentum.lerp_(batch, 1 - _MOMENTUM), _MOMENTUM)
        batch = (batch / (batch.norm(dim=(1, 2), keepdim=True) + 1e-7)).to(FAST_FLOAT)
        linear, cubic, quintic = _NEWTON_SCHULZ
        for _ in range(_NEWTON_SCHULZ_STEPS):
            gram = batch @ batch.mT
            polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
            batch = torch.baddbmm(batch, polynomial, batch, beta=linear)
        for matrix, update in zip(matrices, batch, strict=True):
            row_count, column_count = matrix.shape
            scale = 0.2 * max(row_count, column_count) ** 0.5  # To the RMS of Adam's updates.
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(update[:row_count, :column_count], alpha=group["lr"] * scale)


def compute_learning_rate_factor(step: int, step_count: int) -> float:
    return min((step + 1) / _WARMUP_STEPS, 1, (1 - step / step_count) / _DECAY_SHARE + 0.005)


def _make_optimizers(
    model: nn.Module, learning_rate: float, weight_decay: float
) -> dict[str, torch.optim.Optimizer]:
    matrices = [each.weight for each in model.modules() if isinstance(each, nn.Linear)]
    others = [each for each in model.parameters() if not any(each is m for m in matrices)]
    return {
        "muon": Muon(list(matrices), learning_rate, weight_decay),
        "adam": torch.optim.Adam(others, _ADAM_RATE_RATIO * learning_rate, (0.9, 0.98), fused=True),
    }


def _load_batches[Batch](
    draw_batch: Callable[[Generator, int], Batch], steps: range, seed: int, worker_count: int
) -> Iterable[Batch]:
    """Each step has its own seed, so its batch is the same after a resumption and in any worker."""

    def draw_step(step: Any) -> Batch:
        return draw_batch(np.random.default_rng([seed, step]), step)

    return DataLoader(
        steps,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=draw_step,
        num_workers=worker_count,
        multiprocessing_context="fork" if worker_count else None,  # Shares the memory maps.
        pin_memory=torch.cuda.is_available(),
    )


def minimize_loss[Batch](
    model: nn.Module,
    draw_batch: Callable[[Generator, int], Batch],
    compute_loss: Callable[[Batch, int], Tensor],
    *,
    step_count: int,
    learning_rate: float,
    weight_decay: float,
    seed: int,
    checkpoint_path: Path,
    progress: Progress,
    worker_count: int = 0,
) -> None:
    """Resumes from `checkpoint_path` if it exists. Both functions receive the step's index.
    `worker_count` processes draw the batches; with 0, this process does."""
    optimizers = _make_optimizers(model.to(select_device()), learning_rate, weight_decay)
    stateful: dict[str, nn.Module | torch.optim.Optimizer] = {"model": model, **optimizers}
    first_step = 0
    if checkpoint_path.exists():
        checkpoint = torch.load(checkpoint_path, map_location=select_device())
        first_step = checkpoint["step"]
        for name, each in stateful.items():
            each.load_state_dict(checkpoint[name])

    torch.set_flush_denormal(True)
    model.train()
    steps = range(first_step, step_count)
    for step, batch in zip(
        steps, _load_batches(draw_batch, steps, seed, worker_count), strict=True
    ):
        model.zero_grad()
        compute_loss(batch, step).backward()
        factor = compute_learning_rate_factor(step, step_count)
        for optimizer in optimizers.values():
            optimizer.param_groups[0]["lr"] = factor * optimizer.defaults["lr"]
            optimizer.step()
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == step_count:
            states = {name: each.state_dict() for name, each in stateful.items()}
            temporary_path = checkpoint_path.with_suffix(".partial")
            torch.save({"step": step + 1, **states}, temporary_path)
            temporary_path.replace(checkpoint_path)
        progress(step + 1, step_count)
    model.eval().cpu()
