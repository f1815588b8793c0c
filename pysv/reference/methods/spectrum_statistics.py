"""Statistics of mel spectra that show a device's coloration, noise, tones and dead bands."""

from collections.abc import Sequence

import numpy as np

from pysv.params import BANDS
from pysv.reference.types import Floats
from pysv.tables import spectrum_statistics as k
from pysv.tables.fusion import SPECTRUM_STATISTICS, Feature


def compute_spectrum_statistics(spectra: Floats) -> Floats:
    """From spectra in half dB, the values of pysv.tables.fusion.SPECTRUM_STATISTICS."""
    scaled = spectra / 2**k.UNIT_BITS
    level = scaled.mean(axis=0)
    deviation = np.abs(scaled - level).mean(axis=0)
    flux = np.abs(np.diff(scaled, axis=0)).sum(axis=0) / len(scaled)
    groups = np.reshape([level - level.mean(), deviation, flux], (-1, k.GROUP_BANDS)).mean(axis=1)
    inner = np.arange(k.EDGE_BANDS, BANDS - k.EDGE_BANDS)
    curvature = 2 * level[inner - 1] - level[inner - 2] - level[inner]
    peak, min_deviation = curvature.max(initial=0), deviation[inner].min()
    return np.append(groups, [peak, min_deviation])


def compare_spectrum_statistics(probe: Floats, enrolled: Sequence[Floats]) -> dict[Feature, float]:
    """From spectra, the enrollment's mean statistics and the probe's differences from them."""
    mean = np.mean([compute_spectrum_statistics(spectra) for spectra in enrolled], axis=0)
    changes = compute_spectrum_statistics(probe) - mean
    level, deviation, flux = changes[: 3 * k.GROUP_COUNT].reshape(3, -1)
    return dict(zip(SPECTRUM_STATISTICS, mean, strict=True)) | {
        Feature.BAND_LEVEL_DISTANCE: np.abs(level).sum(),
        Feature.BAND_DEVIATION_CHANGE: deviation.sum(),
        Feature.BAND_FLUX_CHANGE: flux.sum(),
    }


class StatisticsAverage:
    """The running average of the statistics over the blocks of an utterance."""

    def __init__(self) -> None:
        self.values: Floats = np.zeros(1)
        self._frame_count = 0

    def push(self, spectra: Floats) -> None:
        self._frame_count = min(self._frame_count, k.MAX_AVERAGED_FRAMES) + len(spectra)
        change = compute_spectrum_statistics(spectra) - self.values
        self.values = self.values + change * len(spectra) / self._frame_count
