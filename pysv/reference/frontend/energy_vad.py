"""The streaming energy VAD. It uses only the signal level, and favors false positives."""

from collections import deque
from typing import NamedTuple

import numpy as np

from pysv.params import FRAME, HOP
from pysv.reference.types import Floats
from pysv.tables import energy_vad as constants


def compute_levels(frames: Floats) -> Floats:
    """The mean of |x[n] - x[n-LAG]| within each half of each frame, in whole half dB."""
    hops = frames.reshape(len(frames), 2, HOP)
    sums = np.abs(hops[..., constants.LAG :] - hops[..., : -constants.LAG]).sum(axis=(1, 2))
    return np.maximum(
        np.round(40 * np.log10(np.maximum(sums, 1) / FRAME)) + constants.UNIT_LEVEL, 0
    )


class EnergyVadFrame(NamedTuple):
    is_active: bool
    level: float
    floor: float
    has_activity: bool  # There was an onset in this frame or an earlier one.


class EnergyVad:
    def __init__(self) -> None:
        self._window_minima = deque([np.inf], maxlen=constants.WINDOW_COUNT)
        self._recent_levels = deque([0.0] * constants.ONSET_FRAMES, maxlen=constants.ONSET_FRAMES)
        self._peak = 0.0
        self._frame_count = self._strong_frame_count = 0
        self._hangover_count = constants.WARM_UP_FRAMES
        self._has_activity = False

    def __call__(self, level: float) -> EnergyVadFrame:
        self._window_minima[-1] = min(self._window_minima[-1], level)
        floor = min(self._window_minima)
        self._frame_count += 1
        if self._frame_count % constants.WINDOW_FRAMES == 0:
            self._window_minima.append(np.inf)
        self._recent_levels.append(level)
        self._peak = max(
            self._peak - (self._frame_count % constants.PEAK_DECAY == 0), min(self._recent_levels)
        )

        is_strong = level >= max(
            floor + constants.STRONG_OVER_FLOOR, self._peak - constants.STRONG_UNDER_PEAK
        )
        self._strong_frame_count = self._strong_frame_count + 1 if is_strong else 0
        self._has_activity |= self._strong_frame_count >= constants.ONSET_FRAMES
        if level >= max(floor + constants.OVER_FLOOR, self._peak - constants.UNDER_PEAK):
            self._hangover_count = max(self._hangover_count, constants.HANGOVER_FRAMES + 1)
        self._hangover_count -= 1
        return EnergyVadFrame(self._hangover_count >= 0, level, floor, self._has_activity)
