"""A recording's levels, bandwidth and fault indicators, measured in one streaming pass."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pysv.params import FRAME, SAMPLE_RATE
from pysv.session import Audio
from pysv.status import AudioError

FLOOR_DB = -120
FULL_SCALE = 32768
HUM_LIMIT_HZ = 200
_SUBFRAME_COUNT = 16  # Per frame: 2 ms each.
_MAX_DROPOUT_SUBFRAMES = 250  # A longer gap is a pause.
_MIN_TONE_PROMINENCE = 30  # A tone's bin has this many times the median power of its neighbors.
_BLACKMAN_BANDWIDTH_BINS = 1.73  # The window's equivalent noise bandwidth.

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Measurements:
    """Levels are in dBFS, without the DC offset. The field names are the JSON keys."""

    seconds: float
    rate: int
    peak_db: float
    level_db: float  # RMS of the loud frames.
    noise_db: float  # RMS of the quiet frames.
    dc: float  # As a fraction of full scale.
    clipped: float  # The fraction of the samples at a clipping level.
    bandwidth_hz: int
    dropouts: int
    hum: float  # The fraction of the noise power under HUM_LIMIT_HZ.
    values: int  # The number of distinct sample values.
    alternation_db: float  # The power ratio of the even and the odd samples.
    pair_asymmetry_db: float  # The power ratio of the even and the odd first differences.
    byte_swap_gain_db: float  # How much swapping each sample's bytes lowers the differences' power.
    wrapped: float  # The fraction of the first differences that exceed full scale.
    tone_hz: int | None  # The strongest steady tone in the quiet frames, above HUM_LIMIT_HZ.
    tone_db: float | None  # Its RMS.


def iterate_frames(audio: Audio) -> Iterator[NDArray[np.int16]]:
    """Batches of non-overlapping 32 ms frames."""
    frame_size = get_frame_size(audio.rate)
    remainder = np.empty(0, np.int16)
    for block in audio.blocks():
        samples = np.concatenate([remainder, np.frombuffer(block, np.int16)])
        end = len(samples) // frame_size * frame_size
        remainder = samples[end:]
        if end:
            yield samples[:end].reshape(-1, frame_size)


def compute_spectra(frames: NDArray[np.int16]) -> Floats:
    """Power in bins of 31.25 Hz, relative to a full-scale sine."""
    window = np.blackman(frames.shape[1])
    centered = frames - frames.mean(axis=1, keepdims=True)
    return np.abs(np.fft.rfft(centered * window) / (window.sum() * FULL_SCALE / 2)) ** 2


def to_decibels(power: Floats | float) -> Floats:
    return 10 * np.log10(np.maximum(power, 10 ** (FLOOR_DB / 10)))


class _Statistics:
    """The sums over a recording. Only `levels_db` and `ranges` grow with its length."""

    def __init__(self, frame_size: int) -> None:
        self.histogram = np.zeros(2 * FULL_SCALE, np.int64)  # Of the sample values.
        self.spectra_by_level = np.zeros((1 - FLOOR_DB, frame_size // 2 + 1))  # A row per dB.
        self.sample_powers = np.zeros(2)  # Even and odd.
        self.weighted_asymmetry_db = 0.0  # Weighted by power, so that vowels decide it.
        self.difference_power = 0.0
        self.swapped_difference_power = 0.0
        self.wrap_count = 0
        self.levels_db: list[Floats] = []
        self.ranges: list[NDArray[np.uint16]] = []  # Peak to peak, of each subframe.

    def add_frames(self, frames: NDArray[np.int16]) -> None:
        values = frames.astype(np.intp)
        self.histogram += np.bincount(values.ravel() + FULL_SCALE, minlength=2 * FULL_SCALE)
        self.levels_db.append(to_decibels(frames.var(axis=1) / FULL_SCALE**2))
        np.add.at(
            self.spectra_by_level, _to_level_bins(self.levels_db[-1]), compute_spectra(frames)
        )
        self.sample_powers += [frames[:, parity::2].var(axis=1).sum() for parity in (0, 1)]
        differences = np.diff(values)[:, :-1].astype(float)
        even, odd = ((differences[:, parity::2] ** 2).sum(axis=1) for parity in (0, 1))
        self.difference_power += (even + odd).sum()
        self.weighted_asymmetry_db += float(
            to_decibels((odd + 1) / (even + 1)) @ frames.var(axis=1)
        )
        self.swapped_difference_power += (np.diff(frames.byteswap().astype(float)) ** 2).sum()
        self.wrap_count += int((np.abs(differences) > 1.5 * FULL_SCALE).sum())
        subframes = frames.reshape(-1, frames.shape[1] // _SUBFRAME_COUNT)
        self.ranges.append(np.ptp(subframes, axis=1).view(np.uint16))


def measure_audio(audio: Audio) -> Measurements:
    frame_size = get_frame_size(audio.rate)
    statistics = _Statistics(frame_size)
    for frames in iterate_frames(audio):
        statistics.add_frames(frames)
    if not statistics.levels_db:
        raise AudioError(f"{audio.name}: the audio is shorter than one frame of 32 ms")
    levels_db = np.concatenate(statistics.levels_db)
    nonzero_db = levels_db[levels_db > FLOOR_DB] if levels_db.max() > FLOOR_DB else levels_db
    noise_db = np.percentile(nonzero_db, 5)
    active_db = nonzero_db[nonzero_db > noise_db + 10]
    frame_counts = np.bincount(_to_level_bins(levels_db), minlength=1 - FLOOR_DB)

    def average_spectra(level_bins: slice) -> Floats:
        frame_count = max(1, int(frame_counts[level_bins].sum()))
        return statistics.spectra_by_level[level_bins].sum(axis=0) / frame_count

    noise = average_spectra(slice(1, int(noise_db) - FLOOR_DB + 3))
    signal = average_spectra(slice(int(noise_db) - FLOOR_DB + 10, None))
    values = np.flatnonzero(statistics.histogram) - FULL_SCALE
    counts = statistics.histogram[statistics.histogram > 0]
    dc = np.average(values, weights=counts)
    bin_hz = audio.rate / frame_size
    hum_bin_count = round(HUM_LIMIT_HZ / bin_hz)
    tone = _find_tone(noise[: FRAME // 2], hum_bin_count)
    total_power = statistics.sample_powers.mean()
    quantization_step = np.diff(values).min(initial=FULL_SCALE)
    return Measurements(
        seconds=len(levels_db) * frame_size / audio.rate,
        rate=audio.rate,
        peak_db=float(to_decibels((np.abs(values - dc).max() / FULL_SCALE) ** 2)),
        level_db=float(np.percentile(active_db if len(active_db) else nonzero_db, 90)),
        noise_db=float(noise_db),
        dc=float(dc / FULL_SCALE),
        clipped=_measure_clipping(values, counts),
        bandwidth_hz=round(_find_highest_bin(signal, noise) * bin_hz),
        dropouts=_count_dropouts(np.concatenate(statistics.ranges), quantization_step),
        hum=float(noise[:hum_bin_count].sum() / max(noise.sum(), 1e-30)),
        values=len(values),
        alternation_db=float(np.ptp(to_decibels(statistics.sample_powers))),
        pair_asymmetry_db=float(abs(statistics.weighted_asymmetry_db) / max(total_power, 1)),
        byte_swap_gain_db=float(
            to_decibels(statistics.difference_power)
            - to_decibels(statistics.swapped_difference_power)
        ),
        wrapped=float(statistics.wrap_count / counts.sum()),
        tone_hz=round(tone[0] * bin_hz) if tone else None,
        tone_db=tone[1] if tone else None,
    )


def get_frame_size(rate: int) -> int:
    """32 ms, rounded down to whole subframes."""
    return FRAME * rate // SAMPLE_RATE // _SUBFRAME_COUNT * _SUBFRAME_COUNT


def _to_level_bins(levels_db: Floats) -> NDArray[np.intp]:
    return levels_db.astype(np.intp) - FLOOR_DB


def _measure_clipping(values: NDArray[np.intp], counts: NDArray[np.int64]) -> float:
    """An amplifier can clip below full scale, so this counts a histogram peak at either extreme."""
    margin = (values[-1] - values[0]) / 200
    clipped_count = 0
    for distance in (values[-1] - values, values - values[0]):
        edge_count = counts[distance <= margin].sum()
        near_count = counts[distance <= 5 * margin].sum()
        if edge_count >= 10 and 2 * edge_count > near_count and margin >= 1:
            clipped_count += edge_count
    return float(clipped_count / counts.sum())


def _find_highest_bin(signal: Floats, noise: Floats) -> int:
    """The last bin where `signal` is within 60 dB of its peak, and twice `noise`."""
    if signal.sum() < 1000 * noise.sum():  # The noise could mask the high band, so it counts too.
        signal, noise = signal + noise, 0 * noise
    signal, noise = (np.convolve(power, np.ones(5), "same") for power in (signal, noise))
    is_present = (signal > 2 * noise) & (signal > 1e-6 * signal.max())
    return int(np.flatnonzero(is_present).max(initial=0))


def _find_tone(noise: Floats, first_bin: int) -> tuple[int, float] | None:
    """The bin and the RMS in dBFS of the strongest narrow peak from `first_bin` up, if any."""
    neighbors = sliding_window_view(np.pad(noise, 8, "reflect"), 17)
    is_peak = noise >= neighbors[:, 6:11].max(axis=1)
    is_tone = is_peak & (noise > _MIN_TONE_PROMINENCE * np.median(neighbors, axis=1))
    is_tone[:first_bin] = False
    if not is_tone.any():
        return None
    peak_bin = int(np.argmax(noise * is_tone))
    power = noise[peak_bin - 2 : peak_bin + 3].sum() / _BLACKMAN_BANDWIDTH_BINS / 2
    return peak_bin, float(to_decibels(power))


def _count_dropouts(ranges: NDArray[np.uint16], quantization_step: int) -> int:
    """Short constant segments that have an active signal on both sides."""
    edges = np.flatnonzero(np.diff(ranges == 0, prepend=False, append=False))
    starts, ends = edges.reshape(-1, 2).T
    is_inner = (starts >= 2) & (ends < len(ranges) - 1) & (ends - starts <= _MAX_DROPOUT_SUBFRAMES)
    adjacent_ranges = np.minimum(ranges[starts[is_inner] - 2], ranges[ends[is_inner] + 1])
    return int(np.sum(adjacent_ranges > 32 * quantization_step))
