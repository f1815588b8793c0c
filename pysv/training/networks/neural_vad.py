"""Trains the neural VAD, which separates speech from other sounds frame by frame."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import PositiveInt
from scipy.ndimage import maximum_filter1d
from torch import Tensor
from torch.nn.functional import softplus

from pysv.params import BANDS, FRAME, SAMPLE_RATE
from pysv.reference.frontend.energy_vad import EnergyVad, compute_levels
from pysv.reference.frontend.frames import split_frames
from pysv.reference.frontend.mel import compute_mel
from pysv.reference.frontend.neural_vad import compute_vad_features
from pysv.reference.types import Flags, Floats
from pysv.simulation.noises import NOISE_GENERATORS, make_hiss, make_hum
from pysv.simulation.rooms import make_room_response
from pysv.simulation.signals import add_noise, apply_response, change_speed, set_level
from pysv.tables.energy_vad import UNIT_LEVEL
from pysv.tables.neural_vad import INPUTS, LEAK_BITS, UNITS, WEIGHT_BITS
from pysv.training.data.store import SpeechStore

type Recordings = Sequence[NDArray[np.int16]]
type QuantizedLayer = tuple[list[list[int]], list[int]]  # Weights (Q6) and biases (Q10).

_BATCH_SIZE, _SEQUENCE_FRAMES = 40, 112
_MAX_EXAMPLE_FRAMES = 80
_SPEECH_WEIGHT = 2  # In the loss: rejecting speech costs more than passing noise.
_ACTIVATION_ONE = 16  # Activations are Q4.
_SPEECH_RANGE = 44  # Half dB under the dry peak. Quieter frames may be pauses and have no label.


@dataclass(frozen=True)
class NeuralVadSettings:
    steps: PositiveInt = 20_000
    example_count: PositiveInt = 20_000  # Of speech, and as many of other sounds.


class _Example(NamedTuple):
    spectra: NDArray[np.float32]  # (frame, band) in dB.
    is_labeled: Flags  # For each frame.


class _Network(torch.nn.Module):
    """The differentiable form of pysv.reference.frontend.neural_vad."""

    def __init__(self) -> None:
        super().__init__()
        widths = (INPUTS, *(2 * units for units in UNITS))
        self.layers = torch.nn.ModuleList(map(torch.nn.Linear, widths, (*UNITS, 1), strict=True))
        lag = torch.arange(_SEQUENCE_FRAMES)[:, None] - torch.arange(_SEQUENCE_FRAMES)
        self.moving_averages = [(0.5**bits * (1 - 0.5**bits) ** lag).tril() for bits in LEAK_BITS]

    def forward(self, x: Tensor) -> Tensor:
        x = x / _ACTIVATION_ONE
        for layer, moving_average in zip(self.layers, self.moving_averages, strict=False):
            x = layer(x).clamp(0, 127 / _ACTIVATION_ONE)
            x = torch.cat([x, moving_average @ x], dim=-1)
        return self.layers[-1](x)[..., 0]


def train_neural_vad(
    rng: Generator,
    store: SpeechStore,
    speakers: Collection[str],
    noises: Recordings,
    settings: NeuralVadSettings,
    progress: Callable[[int, int], None],
) -> list[QuantizedLayer]:
    indices = np.flatnonzero(np.isin(store.speakers, list(speakers)))
    total_count = settings.example_count + settings.steps
    examples = []  # Other sounds at even indices, and speech at odd ones.
    for count in range(settings.example_count):
        speech = _draw_excerpt(rng, store.get_samples(int(rng.choice(indices))), 0.15)
        examples += [_make_noise_example(rng, noises), _simulate_capture(rng, speech, noises)]
        progress(count + 1, total_count)

    torch.manual_seed(int(rng.integers(2**32)))
    network = _Network()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.012, settings.steps, pct_start=0.1)
    layers, scale = cast(list[torch.nn.Linear], network.layers), 2**WEIGHT_BITS
    for step in range(settings.steps):
        features, example_indices, is_labeled = _draw_batch(rng, examples)
        optimizer.zero_grad()
        _compute_loss(network(features)[is_labeled], example_indices[is_labeled]).backward()
        optimizer.step()
        schedule.step()
        for layer in layers:
            layer.weight.data.clamp_(-127 / scale, 127 / scale)
        progress(settings.example_count + step + 1, total_count)
    return [
        (
            (layer.weight * scale).round().int().tolist(),
            (layer.bias * scale * _ACTIVATION_ONE).round().int().tolist(),
        )
        for layer in layers
    ]


def _draw_excerpt(rng: Generator, samples: NDArray[np.int16], max_log_speed: float) -> Floats:
    """0.5 to 1.4 s around a loud sample, sometimes at a speed within exp(+-`max_log_speed`)."""
    candidates = rng.integers(len(samples), size=40)
    length = int(rng.uniform(0.5, 1.4) * SAMPLE_RATE)
    center = candidates[np.abs(samples[candidates] - samples[candidates].mean()).argmax()]
    start = max(0, min(center - length // 2, len(samples) - length))
    excerpt = samples[start : start + length]
    speed = np.exp(rng.uniform(-max_log_speed, max_log_speed))
    is_resampled = rng.random() < 2.5 * max_log_speed
    return np.asarray(change_speed(excerpt, speed) if is_resampled else excerpt, float)


def _make_noise_example(rng: Generator, noises: Recordings) -> _Example:
    if rng.random() < 0.4:
        generator = NOISE_GENERATORS[rng.integers(len(NOISE_GENERATORS))]
        sound = generator(rng, int(rng.uniform(0.3, 1.3) * SAMPLE_RATE))
    else:
        sound = _draw_excerpt(rng, noises[int(rng.integers(len(noises)))], 0.35)
    spectra = _simulate_capture(rng, sound, noises).spectra
    return _Example(spectra, np.ones(len(spectra), bool))


def _apply_random_response(rng: Generator, samples: NDArray[np.floating]) -> Floats:
    """A smooth frequency response, sometimes with a high-pass or a 4 kHz low-pass filter."""
    fft_size = 1 << len(samples).bit_length()
    hz = np.linspace(1, SAMPLE_RATE / 2, fft_size // 2 + 1)
    knots_db = rng.normal(0, rng.uniform(0, 7), 8)
    gain = 10 ** (np.interp(hz, np.geomspace(80, 8000, 8), knots_db) / 20)
    if rng.random() < 0.3:
        gain /= np.sqrt(1 + (rng.uniform(80, 400) / hz) ** 4)
    if rng.random() < 0.2:
        gain *= np.interp(hz - rng.uniform(3300, 3800), [0, 300], [1, 0])
    return np.fft.irfft(np.fft.rfft(samples, fft_size) * gain)[: len(samples)]


def _simulate_capture(rng: Generator, source: Floats, noises: Recordings) -> _Example:
    """The frames that pass the energy VAD after a room, noise, a microphone and an ADC."""
    padding = rng.choice([FRAME, 4 * FRAME, 10 * FRAME], 2)
    sound: NDArray[np.floating] = set_level(np.pad(source - source.mean(), padding))
    dry_levels = maximum_filter1d(compute_levels(split_frames(sound.astype(float))), 5)
    if rng.random() < 0.4:
        response = make_room_response(rng, rng.uniform(0.1, 0.7), rng.uniform(-5, 15))
        sound = apply_response(sound, response)
    if rng.random() < 0.5:
        noise: NDArray[np.generic] = noises[int(rng.integers(len(noises)))]
        if rng.random() < 0.4:
            noise = set_level((make_hiss, make_hum)[rng.integers(2)](rng, len(sound)))
        sound = add_noise(rng, sound, noise, rng.uniform(7, 35))
    if rng.random() < 0.7:
        sound = _apply_random_response(rng, sound)
    gain = 10 ** (rng.uniform(-52, 12) / 20) / (float(np.abs(sound).max()) + 1e-9)
    frames = split_frames(np.rint(32767 * np.clip(sound.astype(float) * gain, -1, 1)))
    vad = EnergyVad()
    levels = np.maximum(compute_levels(frames), UNIT_LEVEL)  # Lower levels are quantization noise.
    active = np.flatnonzero([vad(level).is_active for level in levels.tolist()])
    active = active[:_MAX_EXAMPLE_FRAMES]
    is_labeled = dry_levels[active] > dry_levels.max() - _SPEECH_RANGE
    return _Example(compute_mel(frames[active]).astype(np.float32), is_labeled)


def _draw_batch(rng: Generator, examples: Sequence[_Example]) -> tuple[Tensor, Tensor, Tensor]:
    """Sequences of concatenated examples: each frame's features, example index and label mask."""
    shape = _BATCH_SIZE, _SEQUENCE_FRAMES
    spectra = np.zeros((_BATCH_SIZE, 1 + _SEQUENCE_FRAMES, BANDS), np.float32)
    example_indices, is_labeled = np.empty(shape, np.int64), np.empty(shape, bool)
    for row in range(_BATCH_SIZE):
        offset = 0
        while offset < _SEQUENCE_FRAMES:
            index = int(rng.integers(len(examples)))
            rows, mask = (values[: _SEQUENCE_FRAMES - offset] for values in examples[index])
            span = slice(offset, offset + len(rows))
            spectra[row, 1:][span], is_labeled[row, span] = rows, mask
            example_indices[row, span] = index
            offset += len(rows)
    features = torch.from_numpy(compute_vad_features(cast(Floats, spectra)))
    return features, torch.from_numpy(example_indices), torch.from_numpy(is_labeled)


def _compute_loss(logits: Tensor, example_indices: Tensor) -> Tensor:
    """Cross-entropy of each example's mean logit, plus 0.3 of each frame's.

    Frame selection keeps the most speech-like frames, so those weigh most in a noise's mean.
    """
    is_speech = example_indices % 2
    error_logits = logits * (1 - 2 * is_speech)
    _, run, run_length = example_indices.unique_consecutive(return_inverse=True, return_counts=True)
    selection = torch.where(is_speech == 1, 1, 0.02 + logits.detach().sigmoid())
    terms = torch.stack([selection * error_logits, selection])
    sums = torch.zeros(2, len(run_length)).index_add(1, run, terms)
    # Every example of at least 20 frames has the same total weight.
    weight = (1 + (_SPEECH_WEIGHT - 1) * is_speech) / run_length[run].clamp(min=20)
    losses = softplus(sums[0] / sums[1])[run] + 0.3 * softplus(error_logits)
    return (weight * losses).sum() / weight.sum()
