"""Utterances, the models enrolled from them, and the trials between the two."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pysv.audio import from_array, open_audio
from pysv.params import SAMPLE_RATE
from pysv.session import Audio
from pysv.status import AudioError, PysvError

_MAX_OVERSHOOT_SECONDS = 0.5  # A segment may end this far past its recording, as in Kaldi.

type Models = dict[str, tuple[str, ...]]  # The enrollment utterances of each model.


class Utterance(NamedTuple):
    path: Path
    speaker: str
    span: tuple[float, float] | None = None  # In seconds; None is the whole file.


class Trial(NamedTuple):
    model: str
    utterance: str
    is_target: bool


@dataclass(frozen=True, repr=False)
class Dataset:
    utterances: dict[str, Utterance]
    models: Models
    trials: list[Trial]
    samples: Mapping[str, NDArray[np.int16]] | None = None  # At 16 kHz, instead of the files.
    prompts: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # By probe, for challenge.

    def get_trial_speakers(self, trial: Trial) -> tuple[str, str]:
        """The model's speaker and the probe's."""
        first_utterance = self.models[trial.model][0]
        return self.utterances[first_utterance].speaker, self.utterances[trial.utterance].speaker

    def list_speakers(self) -> list[str]:
        """Sorted, so that [::2] and [1::2] are two fixed halves."""
        return sorted({utterance.speaker for utterance in self.utterances.values()})

    def list_files(self) -> list[Path]:
        return [utterance.path for utterance in self.utterances.values()]

    def make_speaker_mask(self, speakers: Collection[str]) -> list[bool]:
        """For each trial, whether both of its speakers are among these."""
        selected = set(speakers)
        return [selected.issuperset(self.get_trial_speakers(trial)) for trial in self.trials]

    def select_trials(self, keep: Iterable[bool]) -> Dataset:
        trials = [trial for trial, kept in zip(self.trials, keep, strict=True) if kept]
        return replace(self, trials=trials)

    def select_speakers(self, speakers: Collection[str]) -> Dataset:
        return self.select_trials(self.make_speaker_mask(speakers))

    def with_samples(self, samples: Mapping[str, NDArray[np.int16]]) -> Dataset:
        """Reads each utterance from `samples`, so that many runs can share one decoding."""
        return replace(self, samples=samples)

    def read_utterances(self, names: Iterable[str]) -> Iterator[tuple[str, Callable[[], Audio]]]:
        """Yields each name with a loader of its audio, in an order that decodes each file once.

        Call the loader, which may raise PysvError, before advancing the iterator.
        """
        if self.samples is not None:
            for name in names:
                yield name, partial(from_array, self.samples[name], SAMPLE_RATE, name)
            return
        segments = defaultdict(list)
        for name in names:
            path, _, span = self.utterances[name]
            if span:
                segments[path].append((span, name))
            else:
                yield name, partial(open_audio, path)
        for path, spans in segments.items():
            reader = _SegmentReader(path)
            for span, name in sorted(spans):
                yield name, partial(reader.read_segment, name, *span)


class _SegmentReader:
    """Reads segments in order of start time, and buffers only one segment's samples."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._blocks: Iterator[bytes | memoryview] | None = None
        self._buffer = bytearray()
        self._offset = 0  # Of the first byte in the buffer.
        self._error: PysvError | None = None

    def read_segment(self, name: str, start: float, end: float) -> Audio:
        if self._error:
            raise self._error
        try:
            if self._blocks is None:
                audio = open_audio(self._path)
                self._rate, self._blocks = audio.rate, iter(audio.blocks())
            start_byte, end_byte = (2 * round(seconds * self._rate) for seconds in (start, end))
            self._discard_before(start_byte)
            while self._offset + len(self._buffer) < end_byte and (
                block := next(self._blocks, None)
            ):
                self._buffer += block
                self._discard_before(start_byte)
        except PysvError as error:
            self._error = error
            raise
        duration = (self._offset + len(self._buffer)) / 2 / self._rate
        if end > duration + _MAX_OVERSHOOT_SECONDS:
            raise AudioError(f"{name}: the segment ends after its recording, of {duration:.2f} s")
        return from_array(
            np.frombuffer(self._buffer[: end_byte - start_byte], np.int16), self._rate, name
        )

    def _discard_before(self, offset: int) -> None:
        count = min(offset - self._offset, len(self._buffer))
        del self._buffer[:count]
        self._offset += count
