"""Trains the background model of the adapted codebook (record BACK).

The initial model is cepstra and a K-means codebook. Gradient descent then optimizes every parameter
so that one threshold separates each speaker from impostors of similar pitch, whether or not the
probe shares the enrollment's device.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import linear, softplus

from pysv.params import BANDS, HOP, SAMPLE_RATE
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.models.kmeans import train_kmeans
from pysv.reference.types import Floats, Indices
from pysv.simulation.devices import TRAINING_FAMILIES, Device, draw_device
from pysv.simulation.rooms import draw_room_response
from pysv.simulation.signals import add_noise, apply_response, change_speed, set_level
from pysv.tables.map_adaptation import BLOCK_FRAMES, CODEWORD_COUNT, WIDTH
from pysv.tables.spectrum import make_dct
from pysv.training.data.selection import draw_audio, group_by_speaker
from pysv.training.data.store import SpeechStore
from pysv.training.projections.codebook_model import ROW_SCALE, CodebookModel, normalize_level

_EPISODE_SPEAKERS = 8  # They share the episode's devices.
_BATCH_EPISODES = 8
_MARGIN, _LOGIT_SCALE = 0.1, 20
_SPEEDS = np.exp(0.045 * np.arange(-2, 3))  # Each scales pitch and formants: a new voice.
_MIN_SPEAKER_SECONDS = 20  # So that two crops of a speaker seldom overlap.
# A clock error would change the voice, and with it the label.
_DEVICE_FAMILIES = tuple(family for family in TRAINING_FAMILIES if family != "clock_error")


@dataclass(frozen=True)
class CodebookSettings:
    steps: PositiveInt = 600  # More steps overfit the training speakers' microphones.
    episode_count: PositiveInt = 2400  # Simulated once and held in memory: 0.25 MB each.


def train_codebook(
    rng: Generator,
    store: SpeechStore,
    speakers: Collection[str],
    noises: Sequence[NDArray[np.int16]],
    settings: CodebookSettings,
    progress: Callable[[int, int], None],
) -> bytes:
    episode_count, total_count = settings.episode_count, settings.episode_count + settings.steps
    utterances = list(group_by_speaker(store, speakers).values())
    labels, speeds = _draw_episode_speakers(rng, store, utterances, episode_count)
    episodes = torch.empty(
        episode_count, 3, _EPISODE_SPEAKERS, BLOCK_FRAMES, BANDS, dtype=torch.half
    )
    for index in range(episode_count):
        enrollment_device = _draw_optional_device(rng)
        probe_device = enrollment_device if index % 2 else _draw_optional_device(rng)
        for role, device in enumerate((enrollment_device, enrollment_device, probe_device)):
            for column, (label, speed) in enumerate(zip(labels[index], speeds[index], strict=True)):
                speech = _draw_crop(rng, store, utterances[label], speed)
                mel_db = _simulate_recording(rng, speech, device, noises)
                episodes[index, role, column] = torch.from_numpy(mel_db)
        progress(index + 1, total_count)

    torch.manual_seed(int(rng.integers(2**32)))
    initial_batch = episodes[:: max(episode_count // 100, 1), 0].flatten(0, 1).float()
    model = _initialize_model(rng, initial_batch)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 20, 1, (1 - step / settings.steps) / 0.6)
    )
    batch_size = min(_BATCH_EPISODES, episode_count)
    window = max(episode_count // 12, batch_size)  # Adjacent episodes have similar pitch.
    for step in range(settings.steps):
        batch = rng.integers(episode_count - window + 1) + rng.choice(window, batch_size, False)
        batch_db = episodes[batch].transpose(0, 1).flatten(1, 2).float()
        optimizer.zero_grad()
        _compute_loss(model, batch_db, torch.from_numpy(labels[batch].ravel())).backward()
        optimizer.step()
        schedule.step()
        model.clamp_parameters()
        progress(episode_count + step + 1, total_count)
    model.center = linear(normalize_level(initial_batch), model.projection).mean((0, 1))
    return model.pack_record()


def _initialize_model(rng: Generator, mel_db: Tensor) -> CodebookModel:
    model, spectra = CodebookModel(), normalize_level(mel_db)
    spectra = (spectra - spectra.mean(1, keepdim=True)).flatten(0, 1)[::5]
    dct = torch.tensor(make_dct(1 + WIDTH)[1:], dtype=torch.float32)
    model.projection.data = dct / linear(spectra, dct).std(0)[:, None]
    rows = ROW_SCALE * linear(spectra, model.projection.data).double().numpy()
    centroids = train_kmeans(rows, CODEWORD_COUNT, int(rng.integers(2**32))).centroids
    model.codewords.data = torch.tensor(centroids / ROW_SCALE, dtype=torch.float32)
    model.importance.data.fill_(1)
    model.cohort_rows.data.normal_(0, 0.3)
    model.cohort_codewords.data.normal_(0, 0.3)
    model.cohort_weights.data.fill_(0.3)
    return model


def _compute_loss(model: CodebookModel, mel_db: Tensor, labels: Tensor) -> Tensor:
    """Compares each target score with the soft maximum of all non-target scores.

    `mel_db` is (3, speaker, frame, band): two enrollment crops and a probe.
    """
    residuals, occupancy = model.accumulate_statistics(mel_db)
    models = model.compute_directions(residuals[:2].sum(0), occupancy[:2].sum(0))
    probes = model.compute_directions(residuals[2], occupancy[2])
    cohort_scores = model.compute_cohort_scores(probes)[:, None] + model.compute_cohort_scores(
        models
    )
    scores = _LOGIT_SCALE * (probes.flatten(1) @ models.flatten(1).T - cohort_scores)
    episode = torch.arange(len(labels)) // _EPISODE_SPEAKERS
    nontargets = (scores + (episode[:, None] == episode))[labels[:, None] != labels]
    threshold = nontargets.logsumexp(0) - math.log(len(labels)) + _LOGIT_SCALE * _MARGIN
    return softplus(threshold - scores.diag()).mean()


def _draw_episode_speakers(
    rng: Generator, store: SpeechStore, utterances: Sequence[list[int]], episode_count: int
) -> tuple[Indices, Floats]:
    """Speaker labels and speeds, each (episode, speaker), approximately sorted by pitch.

    Impostors of the other sex are easy to reject, so they would waste the model's capacity.
    """
    durations = np.diff(store.offsets) * HOP / SAMPLE_RATE
    seconds = np.array([durations[indices].sum() for indices in utterances])
    min_seconds = min(_MIN_SPEAKER_SECONDS, np.sort(seconds)[-_EPISODE_SPEAKERS:][0])
    # Prefers speakers with much speech, in long utterances.
    weights = seconds**1.5 / list(map(len, utterances)) * (seconds >= min_seconds)
    count = episode_count * _EPISODE_SPEAKERS
    labels = rng.choice(len(weights), count, p=weights / weights.sum())
    speeds = rng.choice(_SPEEDS, count)

    @cache
    def measure_harmonic_ripple(label: int, speed: float) -> float:
        """Increases with pitch, because the low mel bands then resolve the harmonics."""
        mel_db = compute_mel(split_frames(_draw_crop(rng, store, utterances[label], speed)))
        return float(np.abs(np.diff(mel_db[:, 2:14], 2)).mean())

    ripples = list(map(measure_harmonic_ripple, labels, speeds, strict=True))
    noisy_ranks = np.argsort(np.argsort(ripples)) + rng.normal(0, 0.06 * count, count)
    order = np.argsort(noisy_ranks).reshape(episode_count, _EPISODE_SPEAKERS)
    return labels[order], speeds[order]


def _draw_optional_device(rng: Generator) -> Device:
    return draw_device(rng, _DEVICE_FAMILIES) if rng.random() < 0.7 else Device()


def _draw_crop(rng: Generator, store: SpeechStore, indices: list[int], speed: float) -> Floats:
    """Audio with more than BLOCK_FRAMES frames of speech, from two random positions."""
    hop_count = math.ceil(0.52 * BLOCK_FRAMES * speed)
    segments = [set_level(draw_audio(rng, store, indices, hop_count)) for _ in range(2)]
    return change_speed(np.concatenate(segments), speed).astype(float)


def _simulate_recording(
    rng: Generator, speech: Floats, device: Device, noises: Sequence[NDArray[np.int16]]
) -> Floats:
    """(BLOCK_FRAMES, band) in dB: the loudest frames of `speech`, after a room and `device`."""
    loudest = np.sort(np.argsort(split_frames(speech).var(axis=1))[-BLOCK_FRAMES:])
    samples: NDArray[np.floating] = speech
    if rng.random() < 0.55:
        samples = apply_response(samples, draw_room_response(rng))
    if rng.random() < 0.4:
        samples = add_noise(
            rng, samples, noises[int(rng.integers(len(noises)))], rng.uniform(5, 30)
        )
    return compute_mel(split_frames(device.record(rng, samples).astype(float))[loudest])
