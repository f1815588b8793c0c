"""Refits the cohort score of a background codebook, so that it also detects a shared device.

The cohort belongs to the back end, so existing profiles stay valid.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from numpy.random import Generator
from pydantic import PositiveInt

from pysv.training.networks.encoder_batches import COHORT_BATCHES, BatchSettings, BatchSource
from pysv.training.networks.encoder_loss import compute_target_losses
from pysv.training.networks.feature_cache import NEUTRAL_WARP
from pysv.training.projections.codebook_model import CodebookModel

_GROUPS_PER_STEP = 16
_LOGIT_SCALE = 20


@dataclass(frozen=True)
class CodebookCohortSettings:
    batch_count: PositiveInt = 600  # Drawn once and held in memory: 0.3 MB each.
    step_count: PositiveInt = 400
    learning_rate: float = 0.02
    batches: BatchSettings = COHORT_BATCHES


def refit_cohort(
    rng: Generator,
    record: bytes,
    source: BatchSource,
    settings: CodebookCohortSettings,
    progress: Callable[[int, int], None],
) -> bytes:
    """Returns the record BACK with another cohort."""
    model, offset_batches, masks = CodebookModel(record), [], []
    for index in range(settings.batch_count):
        warps = NEUTRAL_WARP + rng.integers(-1, 2, source.settings.group_count)
        batch = source.draw_batch(rng, max(source.settings.frame_counts), warps)
        with torch.no_grad():
            directions = model.compute_directions(*model.accumulate_statistics(batch.mel_db))
        offset_batches.append(directions.half().unflatten(0, (*batch.targets.shape, 2)))
        masks.append(batch.is_impostor)
        progress(index + 1, settings.batch_count)

    groups, is_impostor = torch.cat(offset_batches), torch.cat(masks)
    parameters = [each for name, each in model.named_parameters() if name.startswith("cohort")]
    optimizer = torch.optim.Adam(parameters)
    for step in range(settings.step_count):
        indices = rng.integers(len(groups), size=_GROUPS_PER_STEP)
        directions = groups[indices].float()
        enrollments, probes = directions.flatten(-2).unbind(2)
        enrollment_scores, probe_scores = model.compute_cohort_scores(directions).unbind(2)
        scores = probes @ enrollments.mT - probe_scores[:, :, None] - enrollment_scores[:, None]
        optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - step / settings.step_count)
        optimizer.zero_grad()
        # The logarithm keeps targets that a device has ruined from dominating.
        compute_target_losses(_LOGIT_SCALE * scores, is_impostor[indices]).log1p().mean().backward()
        optimizer.step()
        model.clamp_parameters()
    return model.pack_record()
