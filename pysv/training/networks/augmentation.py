"""Batches of cached spectra with a second talker, noise and a device's response added.

pysv.simulation draws the noises and devices once. They are mixed here as mel powers, which is an
order of magnitude faster than mixing samples. Only non-linear distortions are applied to samples.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn.functional import max_pool1d

from pysv.params import BANDS, FRAME, HOP, PRE_EMPHASIS, SAMPLE_RATE
from pysv.simulation import devices
from pysv.simulation.devices.linear import draw_coloration
from pysv.simulation.noises import make_breaths, make_clicks, make_hiss, make_music
from pysv.simulation.signals import RESPONSE_HZ, SPEECH_RMS, change_speed, draw_segment, set_level
from pysv.tables.spectrum import make_mel_bank
from pysv.training.data.store import SpeechStore
from pysv.training.networks.feature_cache import DISTORTIONS, NEUTRAL_WARP, compute_mel_power
from pysv.training.networks.sampler import Indices
from pysv.training.networks.voice_shift import VoiceShifter

_NEPERS_PER_DB = math.log(10) / 10  # Of power.
_BIN_HZ = np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE)
_NOISE_LENGTH = 200 * HOP
_RESPONSES_PER_NOISE = 4  # A response costs less to draw than a noise.
_SYNTHETIC_NOISES = (make_hiss, make_music, make_music, make_clicks, make_breaths)


@dataclass(frozen=True)
class AugmentationSettings:
    """Each `_share` is the probability of that effect in a crop, or in a group for a device's."""

    bank_size: int = 1500  # Ambient noises and device noises that are drawn, each.
    room_share: float = 0.5
    tempo_share: float = 0.25
    tempo_range: tuple[float, float] = (0.88, 1.14)
    pitch_deviation: float = 0  # Between the crops of a speaker, as a logarithm of the ratio.
    formant_deviation: float = 0
    talker_share: float = 0.08
    talker_attenuation_db: tuple[float, float] = (8, 28)
    noise_share: float = 0.25
    noise_snr_db: tuple[float, float] = (5, 30)
    faulty_response_share: float = 0.25
    device_noise_share: float = 0.2
    distortion_share: float = 0  # Clipping, aliasing and so on, shared by a whole group.
    gain_control_share: float = 0.03  # For automatic gain control, and for a noise gate.
    vad_range_db: tuple[float, float] = (0, 0)  # With 0, the loudest frames are kept.
    other_device_share: float = 0.25  # Crops that do not use their group's device.


class RenderedCrops(NamedTuple):
    mel_db: Tensor  # (crop, frame, band), at an arbitrary level.
    source_hops: Indices  # (crop, frame): each frame's hop in the store.


class CropRenderer:
    def __init__(
        self,
        store: SpeechStore,
        spectra: NDArray[np.uint8],
        noises: SpeechStore,
        settings: AugmentationSettings,
        seed: int,
    ) -> None:
        """`spectra` is the feature cache of `store`."""
        self._store, self._spectra, self._settings = store, spectra, settings
        self._shifter = VoiceShifter(settings.pitch_deviation, settings.formant_deviation)
        rng, count = np.random.default_rng(seed), settings.bank_size
        self._responses = _to_tensor(
            [
                _draw_device_response(rng, settings.faulty_response_share)
                for _ in range(_RESPONSES_PER_NOISE * count)
            ]
        )
        self._device_noises = _to_tensor([_draw_device_noise(rng) for _ in range(count)])
        self._ambient_noises = _to_tensor([_draw_ambient_noise(rng, noises) for _ in range(count)])
        # Undoing the pre-emphasis lets a sum over the bands stand for the power of the samples.
        cosines = np.cos(2 * np.pi * np.fft.rfftfreq(FRAME))
        emphasis = _average_bands(1 + PRE_EMPHASIS**2 - 2 * PRE_EMPHASIS * cosines)
        self._power_weights = _to_tensor(1 / emphasis)
        white_noise = _compute_noise_spectra(set_level(rng.standard_normal(_NOISE_LENGTH)))
        self._nominal_power = self._compute_power(_to_tensor([white_noise]))

    def _compute_power(self, mel_power: Tensor) -> Tensor:
        return (mel_power.mean(1) @ self._power_weights)[:, None, None]

    def _normalize_power(self, mel_power: Tensor) -> Tensor:
        """In place, to the level of speech at SPEECH_RMS."""
        return mel_power.mul_(self._nominal_power / self._compute_power(mel_power))

    def render(
        self, rng: Generator, hops: Indices, warps: Indices, group_size: int, frame_count: int
    ) -> RenderedCrops:
        """`hops` is (crop, hop) and `warps` indexes WARPS. Each run of `group_size` crops shares
        one device. It keeps the first `frame_count` frames that an energy VAD would pass."""
        settings, (count, hop_count) = self._settings, hops.shape
        crops = np.arange(count)
        is_alone = rng.random(count) < settings.other_device_share
        device_owners = np.where(is_alone, crops, crops - crops % group_size)

        def draw_values(share: float, low: float, high: float, default: float = 0) -> NDArray:
            return np.where(rng.random(count) < share, rng.uniform(low, high, count), default)

        def draw_indices(bank: Tensor) -> Indices:
            return rng.integers(len(bank), size=crops.shape)

        def to_gain(attenuation_db: NDArray) -> Tensor:
            return _to_tensor(np.exp(-_NEPERS_PER_DB * attenuation_db))[:, None, None]

        def cut_noises(bank: Tensor, indices: Indices) -> Tensor:
            frames = rng.integers(bank.shape[1], size=(count, 1)) + np.arange(hop_count)
            rows = torch.from_numpy(indices[:, None] * bank.shape[1] + frames % bank.shape[1])
            return torch.embedding(bank.flatten(0, 1), rows)

        draws = np.asarray(rng.random(count))
        is_distorted = draws[crops - crops % group_size] < settings.distortion_share
        tempos = np.where(
            is_distorted, 1, draw_values(settings.tempo_share, *settings.tempo_range, 1)
        )
        positions = (tempos[:, None] * np.arange(hop_count)).astype(int) % hop_count
        hops = np.take_along_axis(hops, positions, 1)
        power = self._load_speech(rng, hops, warps)
        for first in np.flatnonzero(is_distorted)[::group_size]:
            group = slice(first, first + group_size)
            power[group] = self._distort_speech(rng, hops[group], warps[first])
        talker_db = draw_values(settings.talker_share, *settings.talker_attenuation_db, np.inf)
        power.addcmul_(power.roll(count // 2 + 1, 0), to_gain(talker_db))
        snr_db = draw_values(settings.noise_share, *settings.noise_snr_db, np.inf)
        ambient_indices = draw_indices(self._ambient_noises)
        power.addcmul_(cut_noises(self._ambient_noises, ambient_indices), to_gain(snr_db))

        response_indices = draw_indices(self._responses)[device_owners]
        self._normalize_power(power.mul_(self._responses[response_indices, None]))
        # Without its loud noise, a device still has a noise floor.
        noise_db = draw_values(1 - settings.device_noise_share, 25, 60)[device_owners]
        noise_indices = draw_indices(self._device_noises)[device_owners]
        power.addcmul_(cut_noises(self._device_noises, noise_indices), to_gain(noise_db))

        level_db = (power @ self._power_weights).log_().div_(_NEPERS_PER_DB)
        depth_db = level_db.amax(1, keepdim=True) - level_db
        dynamics, compression, gate_slope, gate_db = _to_tensor(
            [
                draw_values(1, -0.15, 0.2),  # The talker's own.
                draw_values(settings.gain_control_share, 0.2, 0.9)[device_owners],
                draw_values(settings.gain_control_share, 0.5, 3)[device_owners],
                draw_values(1, 15, 35)[device_owners],
            ]
        )[..., None]
        gain_db = dynamics * depth_db + compression * depth_db.clamp(max=30)
        gain_db -= gate_slope * (depth_db - gate_db).clamp(min=0)
        mel_db = power.log_().div_(_NEPERS_PER_DB).add_(gain_db[..., None])

        range_db, margin_db = _to_tensor(
            [draw_values(1, *each)[device_owners] for each in (settings.vad_range_db, (0, 5))]
        )[..., None]
        priority = _prioritize_frames(level_db + gain_db, range_db, margin_db)
        kept = priority.topk(frame_count, sorted=False).indices.sort().values
        kept_db = torch.embedding(
            mel_db.flatten(0, 1), kept + hop_count * kept.new_tensor(crops[:, None])
        )
        return RenderedCrops(kept_db, np.take_along_axis(hops, kept.numpy(), 1))

    def _load_speech(self, rng: Generator, hops: Indices, warps: Indices) -> Tensor:
        version_count, warp_count, hop_count, _ = self._spectra.shape
        has_room = rng.random(len(hops)) < self._settings.room_share
        versions = has_room * rng.integers(1, version_count, len(hops))
        rows = hops + ((versions * warp_count + warps) * hop_count)[:, None]
        half_db = torch.from_numpy(np.asarray(self._spectra).reshape(-1, BANDS).take(rows, 0))
        power = self._shifter.shift_voices(rng, half_db.float()).mul_(_NEPERS_PER_DB / 2).exp_()
        return self._normalize_power(power)

    def _distort_speech(self, rng: Generator, hops: Indices, warp: int) -> Tensor:
        """Passes every crop through one non-linear device, each at about SPEECH_RMS."""
        samples = self._store.hops.take(np.c_[hops[:, :1] - 1, hops], 0).astype(np.float32)
        gains = SPEECH_RMS * 10 ** rng.normal(0, 0.1, len(hops)) / (samples.std((1, 2)) + 1)
        samples *= gains[:, None, None].astype(np.float32)
        device = devices.make_device(rng, [DISTORTIONS[rng.integers(len(DISTORTIONS))]])
        distorted = device.record(rng, np.pad(samples.ravel(), (0, HOP)))
        power = compute_mel_power(distorted, slice(warp, warp + 1)).view(len(hops), -1, BANDS)
        return self._normalize_power(power[:, :-1] + 1)


def _prioritize_frames(level_db: Tensor, range_db: Tensor, margin_db: Tensor) -> Tensor:
    """Frames within `range_db` of the peak and `margin_db` over the floor come first, in their
    order. As on a device, these include pauses that hold music or amplified noise."""
    floor_db, peak_db = level_db.aminmax(dim=1, keepdim=True)
    threshold_db = torch.maximum(peak_db - range_db, floor_db + margin_db)
    deficit_db = (threshold_db - max_pool1d(level_db, 5, 1, 2)).clamp(min=0)
    return -deficit_db - 1e-3 * torch.arange(level_db.shape[1])


def _to_tensor(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.asarray(values, np.float32))


def _average_bands(bin_values: NDArray[np.floating]) -> NDArray[np.float64]:
    return make_mel_bank() @ bin_values / make_mel_bank().sum(axis=1)


def _compute_noise_spectra(samples: ArrayLike) -> NDArray[np.float32]:
    power = compute_mel_power(np.asarray(samples, np.float32))
    return power[:, NEUTRAL_WARP].numpy() + 1e-3


def _select_training_families(families: tuple[str, ...]) -> list[str]:
    return [family for family in families if family in devices.TRAINING_FAMILIES]


def _draw_device_response(rng: Generator, faulty_share: float) -> NDArray[np.float64]:
    """The power gain of each band: a faulty device's, or a mild coloration."""
    if rng.random() >= faulty_share:
        gain_db = draw_coloration(rng, rng.uniform(0, 4.5))
        return _average_bands(10 ** (np.interp(_BIN_HZ, RESPONSE_HZ, gain_db) / 10))
    device = devices.draw_device(rng, _select_training_families(devices.LINEAR_FAMILIES))
    assert device.impulse_response is not None
    return _average_bands(np.abs(np.fft.rfft(device.impulse_response, 2 * FRAME)[::2]) ** 2)


def _draw_device_noise(rng: Generator) -> NDArray[np.float32]:
    """At the device's own SNR."""
    device = devices.draw_device(
        rng, [*_select_training_families(devices.ADDITIVE_FAMILIES), "hiss"]
    )
    return _compute_noise_spectra(device.record(rng, np.zeros(_NOISE_LENGTH)))


def _draw_ambient_noise(rng: Generator, noises: SpeechStore) -> NDArray[np.float32]:
    """A recorded noise at another speed, or a synthetic one, at SPEECH_RMS."""
    noise: ArrayLike
    if rng.random() < 0.6:
        recorded = draw_segment(
            rng, noises.get_samples(int(rng.integers(len(noises)))), 5 * SAMPLE_RATE
        )
        noise = np.resize(change_speed(recorded, rng.uniform(0.7, 1.4), 8), _NOISE_LENGTH)
    else:
        noise = _SYNTHETIC_NOISES[rng.integers(len(_SYNTHETIC_NOISES))](rng, _NOISE_LENGTH)
    return _compute_noise_spectra(set_level(noise))
