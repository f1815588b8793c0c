"""Trains the spotter's network to give the teacher's phonetic units from degraded speech."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from pysv.tables.spotter import STRIDE, WIDTH
from pysv.training.data.store import SpeechStore
from pysv.training.networks.augmentation import AugmentationSettings, CropRenderer, RenderedCrops
from pysv.training.networks.feature_cache import WARPS
from pysv.training.networks.models import SPOTTER_DELAY_STEPS, SpotterModel
from pysv.training.networks.optimizer import Progress, minimize_loss, select_device
from pysv.training.networks.sampler import CropSampler
from pysv.training.networks.teacher import VECTOR_LENGTH, PhoneticTargets

_HOP_COUNT = 128
_FRAME_COUNTS = (128, 112)  # Alternately continuous, and without the quietest frames.
_AUGMENTATION = AugmentationSettings(
    tempo_share=0.4,
    talker_share=0.35,
    talker_attenuation_db=(7, 26),
    noise_share=0.3,
    faulty_response_share=0.8,
    device_noise_share=0.3,
    gain_control_share=0.06,
)


@dataclass(frozen=True)
class SpotterSettings:
    layers: tuple[tuple[int, int], ...] = ((4, 48), (3, 48), (3, 48), (3, 48))  # Span, outputs.
    teacher: str = "openai/whisper-base"  # A model on the Hugging Face hub, or its directory.
    hours: float = 5  # Of speech that the teacher labels.
    step_count: int = 9000
    batch_size: int = 64
    learning_rate: float = 0.008
    weight_decay: float = 0.03
    teacher_scale: float = 16  # Multiplies cosines to give logits.
    student_scale: float = 12
    augmentation: AugmentationSettings = _AUGMENTATION


def draw_spotter_crops(
    rng: Generator, sampler: CropSampler, renderer: CropRenderer, count: int, frame_count: int
) -> RenderedCrops:
    hops = sampler.draw_free_speech(rng, count, 1, _HOP_COUNT).hops[:, 0, 0]
    return renderer.render(rng, hops, rng.integers(len(WARPS), size=count), 1, frame_count)


def train_spotter(
    store: SpeechStore,
    sampler: CropSampler,
    renderer: CropRenderer,
    targets: PhoneticTargets,
    settings: SpotterSettings,
    *,
    seed: int,
    checkpoint_path: Path,
    progress: Progress,
) -> SpotterModel:
    torch.manual_seed(seed)
    model = SpotterModel(settings.layers)
    classes = nn.Embedding(len(targets.units) + 1, WIDTH - 1)  # The last is silence.
    nn.init.normal_(classes.weight, std=0.1)
    trained = nn.ModuleDict({"spotter": model, "classes": classes})
    device = select_device()
    unit_logits = torch.tensor(targets.units.T * settings.teacher_scale / VECTOR_LENGTH).to(device)

    def draw_batch(rng: Generator, step: int) -> RenderedCrops:
        frame_count = _FRAME_COUNTS[step % len(_FRAME_COUNTS)]
        return draw_spotter_crops(rng, sampler, renderer, settings.batch_size, frame_count)

    def compute_loss(crops: RenderedCrops, step: int) -> Tensor:
        outputs = model(crops.mel_db.to(device))
        speech_logits, rows = (each[:, SPOTTER_DELAY_STEPS:] for each in outputs)
        # The first frame of a step ends with the hop at the step's center.
        hops = crops.source_hops[:, ::STRIDE][:, :-SPOTTER_DELAY_STEPS]
        scored = np.s_[:, step // len(_FRAME_COUNTS) % 2 :: 2]  # Neighboring steps are redundant.
        is_speech = torch.tensor(store.is_speech[hops], device=device).float()
        vectors = torch.tensor(targets.vectors[hops[scored]], device=device).float()
        speech_weights = is_speech[scored].reshape(-1, 1)
        posteriors = (vectors.flatten(0, 1) @ unit_logits).softmax(-1).mul_(speech_weights)
        class_vectors = settings.student_scale * normalize(classes.weight)
        unit_loss = cross_entropy(
            rows[scored].flatten(0, 1) @ class_vectors.T,
            torch.cat([posteriors, 1 - speech_weights], 1),
        )
        return unit_loss + binary_cross_entropy_with_logits(speech_logits, is_speech)

    minimize_loss(
        trained,
        draw_batch,
        compute_loss,
        step_count=settings.step_count,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        seed=seed,
        checkpoint_path=checkpoint_path,
        progress=progress,
    )
    return model
