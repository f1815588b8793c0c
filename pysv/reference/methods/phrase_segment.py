"""Chooses the frames that the speaker model receives: those of a match, or the nearest talker's."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pysv.params import BANDS, BLOCK_FRAMES, MIN_FRAMES
from pysv.reference.capture import Utterance
from pysv.reference.frontend.energy_vad import EnergyVadFrame
from pysv.reference.frontend.frame_selection import FrameSelection, measure_band_levels
from pysv.reference.models.step_history import TILE_STEPS, Step, StepHistory
from pysv.reference.types import Flags, Floats
from pysv.status import Status
from pysv.tables import stream as table
from pysv.tables.frame_selection import CONTEXT_FRAMES
from pysv.tables.spotter import STRIDE

_NO_SPEECH = -1


class Segment(NamedTuple):
    spectra: Floats
    times: list[int]  # Of its frames.
    utterance: Utterance
    status: Status


@dataclass
class Overflow:
    """What the history has discarded of an utterance that is being captured."""

    discarded_peak: float = 0  # The loudest sustained speech, in half dB.
    has_background_talker: bool = False
    has_discarded: bool = False


def select_match(
    steps: Sequence[Step], matched_steps: Sequence[Step], is_triggered: bool
) -> Segment:
    """The speech around the steps of a match. A match that triggered is speech even where the
    neural VAD rejects it, as it does a shout."""
    is_matched = np.isin(_get_times(steps), _get_times(matched_steps))
    is_eligible = _dilate_mask(steps, is_matched, table.LEADING_FRAMES, table.TRAILING_FRAMES)
    selection = _select_frames(steps, is_eligible)
    segment = _make_segment(selection, selection)
    if not (segment.status and is_triggered):
        return segment
    selection = _select_frames(steps, is_eligible, min_logit=1)
    segment = _make_segment(selection, selection)
    return segment._replace(
        status=Status.TOO_SHORT if len(segment.times) < MIN_FRAMES else Status.OK
    )


def select_foreground(
    steps: Sequence[Step], recording: FrameSelection, overflow: Overflow
) -> Segment:
    """All the speech, less that of a quieter talker. `recording` has seen every frame."""
    selection, _ = _select_foreground_frames(steps, overflow)
    segment = _make_segment(selection, recording)
    is_truncated = overflow.discarded_peak >= max(selection.peak - table.TRUNCATION_RANGE, 1)
    is_too_long = is_truncated or len(selection.frame_infos) > BLOCK_FRAMES
    if is_too_long and segment.status not in (Status.SILENT, Status.NOT_SPEECH):
        return segment._replace(status=Status.TOO_LONG)
    return segment


def discard_background(history: StepHistory, overflow: Overflow) -> None:
    """Frees space in a full history: removes the steps outside the foreground, or the oldest."""
    selection, overflow.has_background_talker = _select_foreground_frames(history.steps, overflow)
    overflow.has_discarded = True
    times = {each.time for each in selection.frame_infos}
    is_kept = np.array([any(each.time in times for each in step.frames) for step in history.steps])
    is_kept[-CONTEXT_FRAMES // STRIDE :] = True  # Speech may be about to follow them.
    _discard_steps(history, is_kept, overflow)
    if history.is_full():
        _discard_steps(history, np.arange(len(history.steps)) >= TILE_STEPS, overflow)


def _discard_steps(history: StepHistory, is_kept: Flags, overflow: Overflow) -> None:
    levels = _compute_sustained_levels(history.steps)
    overflow.discarded_peak = levels[~is_kept].max(initial=overflow.discarded_peak)
    history.steps = [step for step, kept in zip(history.steps, is_kept, strict=True) if kept]


def _get_times(steps: Sequence[Step]) -> Floats:
    return np.array([step.time for step in steps])


def _dilate_mask(steps: Sequence[Step], is_marked: Flags, before: int, after: int) -> Flags:
    """The steps from `before` frames before a marked step to `after` frames after one."""
    times = _get_times(steps)
    offsets = times[:, None] - times[is_marked]
    return np.asarray(((offsets >= -before) & (offsets <= after)).any(axis=1))


def _select_frames(
    steps: Sequence[Step], is_eligible: Flags, min_logit: float = -np.inf
) -> FrameSelection:
    selection = FrameSelection()
    for index in np.flatnonzero(is_eligible).tolist():
        frames = steps[index].frames
        for frame in frames:
            if frame.speech_logit > -np.inf:
                vad = EnergyVadFrame(True, frame.level, frames[-1].floor, True)
                selection.append(frame.mel_row, frame.time, vad, max(frame.speech_logit, min_logit))
    selection.prune(final=True)
    return selection


def _make_segment(selection: FrameSelection, statistics: FrameSelection) -> Segment:
    """Of the newest BLOCK_FRAMES of the selected frames. `statistics` gives the status."""
    infos = selection.frame_infos[-BLOCK_FRAMES:]
    spectra = np.reshape([each.row for each in infos], (-1, BANDS))
    is_speech = np.array([each.speech_logit > 0 for each in infos], bool)
    low_db, high_db = measure_band_levels((spectra[is_speech] + 128) / 2)
    utterance = Utterance(
        selection.get_quality(len(infos), high_db - low_db),
        zlib.crc32(bytes(int(each.level) for each in infos)),
        statistics.get_speech_logit(len(infos)),
    )
    times = [each.time for each in infos]
    return Segment(spectra, times, utterance, statistics.check_speech(len(infos)))


def _compute_sustained_levels(steps: Sequence[Step]) -> Floats:
    """For each step, the lowest level of its frames if all are speech."""
    levels = [
        [each.level if each.speech_logit > 0 else _NO_SPEECH for each in step.frames]
        for step in steps
    ]
    return np.array(levels, float).reshape(-1, STRIDE).min(axis=1)


def _mark_loudest_run(steps: Sequence[Step], excesses: Floats) -> Flags:
    """The run of steps with the largest sum of `excesses`, less a penalty for its duration."""
    elapsed = np.diff(_get_times(steps), prepend=steps[0].time)
    total = best_total = 0.0
    first, best_run = 0, slice(0)
    for index, excess in enumerate(excesses):
        total -= elapsed[index]
        if total <= 0:
            total, first = 0, index
        total += table.FRAMES_PER_LEVEL * excess
        if total > best_total:
            best_total, best_run = total, slice(first, index + 1)
    is_marked = np.zeros(len(steps), bool)
    is_marked[best_run] = True
    return is_marked


def _select_foreground_frames(
    steps: Sequence[Step], overflow: Overflow
) -> tuple[FrameSelection, bool]:
    """Also returns whether there is a background talker."""
    levels = _compute_sustained_levels(steps)
    peak = levels.max(initial=0)
    threshold = max(peak - table.FOREGROUND_RANGE, 0)
    distance = table.BACKGROUND_DISTANCE_FRAMES
    is_background = ~_dilate_mask(steps, levels >= threshold, distance, distance)
    is_background &= levels >= max(peak - table.BACKGROUND_RANGE, 0)
    if not overflow.has_background_talker and is_background.sum() < table.MIN_BACKGROUND_STEPS:
        return _select_frames(steps, np.ones(len(steps), bool)), False
    is_marked = _mark_loudest_run(steps, np.maximum(levels - max(peak - table.RUN_RANGE, 0), 0))
    margin = table.FOREGROUND_MARGIN_FRAMES
    return _select_frames(steps, _dilate_mask(steps, is_marked, margin, margin)), True
