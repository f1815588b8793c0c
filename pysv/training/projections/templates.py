"""Trains the projection and the temporal filters of the phrase templates (record TEMP).

The loss is contrastive: a frame should be near the aligned frame of the same speaker's repetition,
in any room and noise, and far from the aligned frames of other speakers.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from pysv.params import BANDS, FRAME, SAMPLE_RATE
from pysv.reference.frontend.energy_vad import compute_levels
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.types import Floats
from pysv.simulation.noises import make_hiss
from pysv.simulation.rooms import make_room_response
from pysv.simulation.signals import add_noise, apply_response
from pysv.status import PysvError
from pysv.tables import energy_vad
from pysv.tables.spectrum import make_dct
from pysv.tables.template import MEAN_FRACTION_Q4, TAPS, WEIGHT_BITS, WIDTH, Constants
from pysv.training.data.selection import draw_subset, group_by_speaker, group_by_text
from pysv.training.data.store import SpeechStore
from pysv.training.projections.alignment import align_frames

_VARIANT_COUNT = 4  # Of each utterance: the original and three augmented copies.
_NEGATIVE_COUNT = 4  # Other speakers' frames for each positive pair.
_BATCH_SIZE = 256
_LOGIT_SCALE = 8.0
_ROW_RMS = 14  # Of a projected row, so that int8 rarely saturates.
_CURRENT_TAP = TAPS - 2
_MAX_SAMPLES = 3 * SAMPLE_RATE  # Used of an utterance.
_MAX_SPREAD = 4  # The whole range of the distance: the back end narrows it.


@dataclass(frozen=True)
class TemplateSettings:
    steps: PositiveInt = 800
    max_pair_count: PositiveInt = 3000  # Of repetitions: one text, said twice by one speaker.
    max_sentence_count: PositiveInt = 500  # Of free speech, for phones that the texts lack.


class _TrainingSet(NamedTuple):
    spectra: Tensor  # (variant, frame, band): all utterances, with the repetitions first.
    context: Tensor  # (frame, TAPS): the frame indices under each frame's filter.
    matches: Tensor  # (match, 2 + _NEGATIVE_COUNT) frame indices: anchor, positive, negatives.


def train_templates(
    rng: Generator,
    store: SpeechStore,
    speakers: Collection[str],
    noises: Sequence[NDArray[np.int16]],
    settings: TemplateSettings,
    progress: Callable[[int, int], None],
) -> bytes:
    training_set = _build_training_set(rng, store, speakers, noises, settings)
    torch.manual_seed(int(rng.integers(2**32)))
    projection, filters = _optimize_parameters(training_set, settings.steps, progress)
    half_db = 2 * training_set.spectra[0].numpy()
    rms = np.sqrt(np.mean((half_db @ projection.T) ** 2, axis=0)) / 2**WEIGHT_BITS
    gain = np.minimum(_ROW_RMS / rms, 126 / np.abs(projection).max(axis=1))[:, None]
    # Rounding the cumulative sums keeps each row's sum at exactly 0.
    projection_int8 = np.diff(np.round((projection * gain).cumsum(axis=1)), prepend=0)
    filters_int8 = np.round(filters / gain * 127 / np.abs(filters / gain).max())
    matrices = projection_int8.astype(np.int8), filters_int8.astype(np.int8)
    return Constants(0, _MAX_SPREAD, *matrices).pack()


def _make_initial_projection() -> Floats:
    """Liftered cepstra 1 to WIDTH, without the two bands of mains hum."""
    basis = make_dct(WIDTH + 1, BANDS - 2)[1:] * np.arange(2, WIDTH + 2)[:, None] ** 0.8
    return np.pad(basis, ((0, 0), (2, 0))) * 0.3 / np.abs(basis).max()


def _compute_variants(
    rng: Generator, utterance: NDArray[np.int16], noises: Sequence[NDArray[np.int16]]
) -> NDArray[np.float32]:
    """(_VARIANT_COUNT, speech frame, band) in dB, with MEAN_FRACTION_Q4 of the mean removed."""
    clean = np.pad(utterance[:_MAX_SAMPLES].astype(float), (0, max(FRAME - len(utterance), 0)))
    levels = compute_levels(split_frames(clean))
    threshold = min(max(levels.max() - energy_vad.UNDER_PEAK, levels.min() + 12), levels.max())
    is_speech = np.convolve(levels >= threshold, np.ones(3))[1:-1] > 0
    variants: list[NDArray[np.floating]] = [clean]
    while len(variants) < _VARIANT_COUNT:
        response = make_room_response(rng, rng.uniform(0.2, 0.6), rng.uniform(-4, 10))
        reverberant = apply_response(clean, response) if rng.random() < 0.75 else clean
        recorded = noises[int(rng.integers(len(noises)))]
        noise = recorded if rng.random() < 0.8 else 1000 * make_hiss(rng, len(clean))
        variants.append(add_noise(rng, reverberant, noise, rng.uniform(6, 26)))
    spectra = np.array(
        [compute_mel(split_frames(samples.astype(float))[is_speech]) for samples in variants],
        np.float32,
    )
    return spectra - MEAN_FRACTION_Q4 / 16 * spectra.mean(axis=1, keepdims=True)


def _build_training_set(
    rng: Generator,
    store: SpeechStore,
    speakers: Collection[str],
    noises: Sequence[NDArray[np.int16]],
    settings: TemplateSettings,
) -> _TrainingSet:
    repetitions = [
        (text, indices[:2])
        for text, group in group_by_text(store, speakers).items()
        for indices in group.values()
        if len(indices) > 1
    ]
    pairs_by_text: dict[str, list[list[int]]] = {}
    for text, pair in draw_subset(rng, repetitions, settings.max_pair_count):
        pairs_by_text.setdefault(text, []).append(pair)
    groups = [pairs for pairs in pairs_by_text.values() if len(pairs) > 1]
    if not groups:
        raise PysvError("the templates need a transcript that 2 training speakers each say twice")
    paired = [index for pairs in groups for pair in pairs for index in pair]
    all_indices = {i for indices in group_by_speaker(store, speakers).values() for i in indices}
    sentences = draw_subset(rng, sorted(all_indices - set(paired)), settings.max_sentence_count)
    spectra = {i: _compute_variants(rng, store.get_samples(i), noises) for i in paired + sentences}

    starts, context, frame_count = {}, [], 0
    for index, variants in spectra.items():
        length = variants.shape[1]
        taps = np.arange(length)[:, None] + np.arange(TAPS) - _CURRENT_TAP
        starts[index] = frame_count
        context.append(frame_count + taps.clip(0, length - 1))
        frame_count += length

    initial_projection, matches = _make_initial_projection(), []
    cepstra = {index: spectra[index][0] @ initial_projection.T for index in paired}
    for pairs in groups:
        for pair_index, pair in enumerate(pairs):
            for anchor, positive in pair, pair[::-1]:
                others = (pair_index + rng.integers(1, len(pairs), _NEGATIVE_COUNT)) % len(pairs)
                columns = [starts[anchor] + np.arange(len(cepstra[anchor]))]
                for index in positive, *(pairs[other][0] for other in others):
                    columns.append(starts[index] + align_frames(cepstra[anchor], cepstra[index]))
                matches.append(np.stack(columns, axis=1))
    arrays = np.hstack(list(spectra.values())), np.concatenate(context), np.concatenate(matches)
    return _TrainingSet(*map(torch.from_numpy, arrays))


def _optimize_parameters(
    training_set: _TrainingSet, step_count: int, progress: Callable[[int, int], None]
) -> tuple[Floats, Floats]:
    """Returns the projection (WIDTH, BANDS), whose rows sum to 0, and the filters (WIDTH, TAPS)."""
    spectra, context, matches = training_set
    projection = torch.tensor(_make_initial_projection(), dtype=torch.float32, requires_grad=True)
    filters = torch.eye(TAPS)[_CURRENT_TAP].repeat(WIDTH, 1).requires_grad_()
    optimizer = torch.optim.Adam([projection, filters])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=step_count)
    diagonal = torch.arange(_BATCH_SIZE)
    first_sentence_frame = min(int(matches.max()), len(context) - 2)

    def center_projection() -> Tensor:
        return projection - projection.mean(dim=1, keepdim=True)

    def compute_rows(frames: Tensor, clean_probability: float) -> Tensor:
        shape = (_BATCH_SIZE, *[1] * frames.ndim)
        variant = torch.randint(1, _VARIANT_COUNT, shape) * (torch.rand(shape) >= clean_probability)
        projected = spectra[variant, context[frames]] @ center_projection().T
        return normalize((projected * filters.T).sum(dim=-2), dim=-1)

    for step in range(step_count):
        batch = matches[torch.randint(len(matches), (_BATCH_SIZE,))]
        anchors, candidates = compute_rows(batch[:, 0], 0.25), compute_rows(batch[:, 1:], 0.7)
        frames = torch.randint(first_sentence_frame, len(context) - 1, (_BATCH_SIZE,))
        noisy = compute_rows(frames, 0)
        neighbors = compute_rows(frames + torch.randint(2, (_BATCH_SIZE,)), 0.7)
        speaker_logits = _LOGIT_SCALE * torch.einsum("bd,bkd->bk", anchors, candidates)
        loss = cross_entropy(speaker_logits, torch.zeros_like(diagonal))
        loss += cross_entropy(_LOGIT_SCALE * anchors @ candidates[:, 0].T, diagonal) / 2
        loss += cross_entropy(_LOGIT_SCALE * noisy @ neighbors.T, diagonal) / 2
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        progress(step + 1, step_count)
    return center_projection().detach().double().numpy(), filters.detach().double().numpy()
