"""The recent sound of a stream, a step at a time. Silence is not stored."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pysv.reference.models.spotter import Spotter
from pysv.reference.types import Floats
from pysv.tables import stream as table
from pysv.tables.spotter import STRIDE, SpotterNetwork

TILE_STEPS = 4  # The C core runs its networks on this many steps at once.


class Frame(NamedTuple):
    time: int  # Its index in the stream.
    mel_row: Floats
    level: float  # From the energy VAD, as is `floor`.
    floor: float
    speech_logit: float  # From the neural VAD, in Q3; minus infinity if the frame is not active.


class Step(NamedTuple):
    frames: list[Frame]
    row: Floats  # From the spotter.
    follows_pause: bool  # There was no speech for MAX_PAUSE_FRAMES.

    @property
    def time(self) -> int:
        return self.frames[0].time


def _has_active_frame(frames: Iterable[Frame]) -> bool:
    return any(frame.speech_logit > -np.inf for frame in frames)


class StepHistory:
    def __init__(self, network: SpotterNetwork) -> None:
        self.steps: list[Step] = []
        self._spotter = Spotter(network)
        self._delay = network.delay
        # The frames that the spotter has read but not described, and those of an incomplete tile.
        self._delayed = [Frame(0, np.empty(0), 0, 0, -np.inf)] * (STRIDE * network.delay)
        self._tile: list[Frame] = []
        self._speech_time = -np.inf
        self._nonspeech_count = 0

    def is_full(self) -> bool:
        """Whether steps must be removed before the next tile."""
        return len(self.steps) + self._delay + TILE_STEPS > table.HISTORY_STEPS

    def consume(self, frames: Iterable[Frame]) -> Iterator[None]:
        """Yields after each tile. Inactive frames, and at the end copies of the last frame, are
        appended only as far as it takes to flush the spotter."""
        for frame in frames:
            if _has_active_frame([frame]) or self._needs_frame():
                last = frame
                yield from self._append(frame)
        while self._needs_frame():
            last = Frame(last.time + 1, last.mel_row, 0, 0, -np.inf)
            yield from self._append(last)

    def _needs_frame(self) -> bool:
        return bool(self._tile) or _has_active_frame(self._delayed)

    def _append(self, frame: Frame) -> Iterator[None]:
        self._tile.append(frame)
        if len(self._tile) < STRIDE * TILE_STEPS:
            return
        rows = self._spotter.push(np.array([each.mel_row for each in self._tile]))
        frames = self._delayed + self._tile
        self._delayed, self._tile = frames[len(self._tile) :], []
        for index, row in enumerate(rows):
            self._store_step(frames[STRIDE * index : STRIDE * (index + 1)], row)
        yield

    def _store_step(self, frames: list[Frame], row: Floats) -> None:
        if not _has_active_frame(frames):
            return
        step = Step(frames, row, frames[0].time - self._speech_time > table.MAX_PAUSE_FRAMES)
        # The C core's log odds are rounded.
        if (
            max(each.speech_logit for each in frames) > 0
            or row[0] + 0.5 >= table.NONSPEECH_LOGIT_Q3
        ):
            self._speech_time, self._nonspeech_count = step.time, 0
        else:
            self._nonspeech_count += 1
        if self._nonspeech_count <= table.MAX_NONSPEECH_STEPS:
            self.steps.append(step)
