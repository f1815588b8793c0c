"""Mel spectra of a speech store in several rooms and frequency warps, computed once, on disk."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from pysv.params import BANDS, FRAME, HOP, PRE_EMPHASIS
from pysv.simulation import devices
from pysv.simulation.rooms import make_room_response
from pysv.simulation.signals import Samples, set_level
from pysv.tables.spectrum import make_mel_bank, make_window
from pysv.training.data.store import SpeechStore
from pysv.training.networks.optimizer import Progress

WARPS = np.exp(0.09 * np.arange(-2, 3))  # Of the frequency axis: each makes another voice.
NEUTRAL_WARP = len(WARPS) // 2

# The direct-to-reverberant ratios of each version of the corpus, in dB. The first has no room.
_VERSIONS = (None, (6, 18), (-4, 8))
_CHUNK_HOPS = 160  # The room changes this often, so that none identifies a speaker.
_CONTEXT_HOPS = 32  # Before a chunk: the longest reverberation.
_HOPS_PER_ROOM = 20 * _CHUNK_HOPS  # Sets how many rooms are drawn.
_MAX_ROOM_COUNT = 500
_DISTORTED_SHARE = 0.15  # Of the chunks in a room.
# A clock error would turn the voice into another.
DISTORTIONS = [
    family
    for family in devices.NONLINEAR_FAMILIES
    if family in devices.TRAINING_FAMILIES and family != "clock_error"
]


def build_feature_cache(store: SpeechStore, seed: int, progress: Progress) -> NDArray[np.uint8]:
    """(version, warp, hop, band) in half decibels, memory-mapped. Row h is the frame that ends
    with hop h of the store. It is built once, in the store's directory."""
    path = store.directory / f"features-{seed}.npy"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            _write_feature_cache(store, path, seed, progress)
    return np.load(path, "r")


def _write_feature_cache(store: SpeechStore, path: Path, seed: int, progress: Progress) -> None:
    temporary_path, hop_count = path.with_suffix(".partial"), len(store.hops)
    shape = len(_VERSIONS), len(WARPS), hop_count, BANDS
    spectra = np.lib.format.open_memmap(temporary_path, "w+", np.uint8, shape)
    rng = np.random.default_rng(seed)
    room_count = min(hop_count // _HOPS_PER_ROOM + 1, _MAX_ROOM_COUNT)
    rooms = [each and _draw_room_spectra(rng, each, room_count) for each in _VERSIONS]
    for start in range(0, hop_count, _CHUNK_HOPS):
        hops = np.arange(start - _CONTEXT_HOPS, start + _CHUNK_HOPS)
        dry = store.hops.take(hops, 0, mode="wrap").ravel().astype(np.float32)
        dry_spectrum = fft.rfft(dry)
        for version, room_spectra in zip(spectra, rooms, strict=True):
            samples = dry if room_spectra is None else _degrade(rng, dry_spectrum, room_spectra)
            power = compute_mel_power(samples[(_CONTEXT_HOPS - 1) * HOP :])
            half_db = power.log10_().mul_(20).add_(0.5).clamp_(0, 255).byte().numpy()
            version[:, start : start + _CHUNK_HOPS] = half_db[: hop_count - start].swapaxes(0, 1)
        progress(min(start + _CHUNK_HOPS, hop_count), hop_count)
    spectra.flush()
    temporary_path.replace(path)


def compute_mel_power(samples: Samples, warps: slice = np.s_[:]) -> torch.Tensor:
    """(frame, warp, band): the front end's mel powers, in single precision for speed."""
    emphasized = np.append(samples[:1], samples[1:] - PRE_EMPHASIS * samples[:-1])
    frames = sliding_window_view(emphasized, FRAME)[::HOP] * make_window().astype(np.float32)
    power = torch.from_numpy(np.square(np.abs(fft.rfft(frames, overwrite_x=True))))
    banks = _make_warped_mel_banks()[:, warps]
    return (power @ banks.flatten(1)).unflatten(1, banks.shape[1:])


def _draw_room_spectra(
    rng: Generator, direct_range_db: tuple[float, float], count: int
) -> NDArray[np.complex64]:
    responses = (
        make_room_response(rng, rng.uniform(0.1, 0.64), rng.uniform(*direct_range_db))
        for _ in range(count)
    )
    return np.array([fft.rfft(each, (_CONTEXT_HOPS + _CHUNK_HOPS) * HOP) for each in responses])


def _degrade(
    rng: Generator, dry_spectrum: NDArray[np.complex64], room_spectra: NDArray[np.complex64]
) -> Samples:
    """In a random room and sometimes distorted, at the same RMS."""
    samples = fft.irfft(dry_spectrum * room_spectra[rng.integers(len(room_spectra))])
    if rng.random() < _DISTORTED_SHARE:
        device = devices.make_device(rng, [DISTORTIONS[rng.integers(len(DISTORTIONS))]])
        distorted = device.record(rng, set_level(samples))
        return distorted * (samples.std() / (distorted.std() + 1e-6))
    return samples


@cache
def _make_warped_mel_banks() -> torch.Tensor:
    """(bin, warp, band): the front end's filter bank for a spectrum whose frequencies are
    multiplied by each warp. A lowered voice has nothing in the top bands, so the spectrum is
    mirrored there."""
    bank = make_mel_bank()
    bins, top_bin = np.arange(FRAME), np.flatnonzero(bank[-1])[-1]
    weights = [
        np.interp(warp * bins, bins[: bank.shape[1]], band, right=0)
        for warp in WARPS
        for band in bank
    ]
    warped = np.zeros((bank.shape[1], len(weights)), np.float32)
    np.add.at(warped, np.abs(top_bin - np.abs(top_bin - bins)), np.transpose(weights))
    return torch.from_numpy(warped).unflatten(1, (len(WARPS), BANDS))
