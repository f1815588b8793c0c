"""The rows that passed the energy VAD, held until it is clear which of them are speech."""

from typing import NamedTuple

import numpy as np

from pysv.params import MIN_FRAMES
from pysv.reference.frontend.energy_vad import EnergyVadFrame
from pysv.reference.types import Floats
from pysv.session import Quality
from pysv.status import Status
from pysv.tables import energy_vad as vad_table
from pysv.tables import frame_selection as table
from pysv.tables.neural_vad import VERIFY_Q3


class FrameInfo(NamedTuple):
    row: Floats
    time: int  # Frames from the start of the audio.
    level: float
    speech_logit: float


class FrameSelection:
    """An anchor is a run of ONSET_FRAMES consecutive frames of strong speech."""

    def __init__(self) -> None:
        self.frame_infos: list[FrameInfo] = []
        self.peak = self.floor = 0.0
        self.has_activity = False
        # A histogram by level of all the appended frames, selected or not.
        self._counts, self._logit_sums = np.zeros((2, table.BIN_COUNT))

    def is_strong(self, level: float, speech_logit: float) -> bool:
        return speech_logit > 0 and level >= self.peak - vad_table.STRONG_UNDER_PEAK

    def _is_anchor(self, run: list[FrameInfo]) -> bool:
        length = vad_table.ONSET_FRAMES
        is_consecutive = len(run) == length and run[-1].time - run[0].time < length
        return is_consecutive and all(self.is_strong(each.level, each.speech_logit) for each in run)

    def append(self, row: Floats, time: int, vad: EnergyVadFrame, speech_logit: float) -> None:
        self.frame_infos.append(FrameInfo(row, time, vad.level, speech_logit))
        self.has_activity |= vad.has_activity
        bin_index = int(vad.level) // table.BIN_WIDTH
        if self._counts[bin_index] < table.MAX_BIN_FRAMES:
            self._counts[bin_index] += 1
            self._logit_sums[bin_index] += max(speech_logit, table.MIN_LOGIT_Q3)
        run = self.frame_infos[-vad_table.ONSET_FRAMES :]
        if self._is_anchor(run):
            self.peak = max(self.peak, min(each.level for each in run))
            self.floor = vad.floor

    def prune(self, final: bool) -> None:
        """Keeps what is near both a loud frame and an anchor; unless `final`, the newest too."""
        infos, length = self.frame_infos, vad_table.ONSET_FRAMES
        times = np.array([each.time for each in infos])
        over_floor = min(self.floor + vad_table.OVER_FLOOR, self.peak - table.MIN_DYNAMIC_RANGE)
        min_level = max(over_floor, self.peak - vad_table.UNDER_PEAK)
        loud_times = [each.time for each in infos if each.level >= min_level]
        anchor_times = [
            each.time for i, each in enumerate(infos) if self._is_anchor(infos[i : i + length])
        ]
        offsets = times[:, None] - anchor_times
        is_near = (offsets >= -table.CONTEXT_FRAMES) & (offsets < length + table.CONTEXT_FRAMES)
        is_kept = is_near.any(axis=1)
        is_kept &= (np.abs(times[:, None] - loud_times) <= vad_table.HANGOVER_FRAMES).any(axis=1)
        if not final:
            is_kept[-table.CONTEXT_FRAMES :] = True
        self.frame_infos = [each for each, kept in zip(infos, is_kept, strict=True) if kept]

    def get_speech_logit(self, frame_count: int) -> int:
        """The mean log odds of speech in the loudest frames, once `frame_count` are selected."""
        first = max(int(self.peak - table.BIN_WIDTH / 2) // table.BIN_WIDTH, 0)
        while first and 4 * self._counts[first:].sum() < frame_count:
            first -= 1
        total = self._logit_sums[first:].sum() + table.PRIOR_FRAMES * table.PRIOR_LOGIT_Q3
        mean = total / (self._counts[first:].sum() + table.PRIOR_FRAMES)
        stationarity = max(table.STATIONARY_RANGE - (self.peak - self.floor), 0)
        return round(mean - stationarity * table.STATIONARY_PENALTY_Q3)

    def check_speech(self, frame_count: int) -> Status:
        """Whether the sound is usable speech, once `frame_count` frames are selected."""
        if not self.has_activity:
            return Status.SILENT
        if not frame_count or self.get_speech_logit(frame_count) < VERIFY_Q3:
            return Status.NOT_SPEECH
        return Status.TOO_SHORT if frame_count < MIN_FRAMES else Status.OK

    def get_quality(self, frame_count: int, tilt_db: float) -> Quality:
        """`tilt_db` is the high band's level less the low band's."""
        peak, floor = int(self.peak), max(int(self.floor), vad_table.MIN_NOISE_LEVEL)
        level_db, snr_db = max(peak - vad_table.UNIT_LEVEL, 0) // 2, max(peak - floor, 0) // 2
        return Quality(frame_count, level_db, snr_db, int(np.clip(100 + round(tilt_db), 0, 255)))


def measure_band_levels(mel_db: Floats) -> Floats:
    """The highest mean level of the low band and of the high band, over any number of spectra."""
    bands = table.LOW_BAND, table.HIGH_BAND
    return np.array([mel_db[:, slice(*band)].mean(axis=1).max(initial=0) for band in bands])
