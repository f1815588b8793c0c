"""A training corpus on disk, memory-mapped so that memory does not grow with its duration."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from pysv.params import HOP

_SAMPLES_FILE, _ACTIVITY_FILE, _INDEX_FILE = "samples.int16", "activity.bool", "index.npz"
_SPEECH_RANGE_DB = 32  # Under the loud hops of an utterance.
_NOISE_MARGIN_DB = 6  # Over its quiet hops.
_MIN_RANGE_DB = 15  # Hops this near the loud ones are speech, whatever the noise.


class UtteranceLabels(NamedTuple):
    name: str
    speaker: str
    session: str = ""  # Equal for the utterances that one speaker recorded in one sitting.
    text: str = ""  # Empty if unknown.


class SpeechStore:
    """Utterance i is hops offsets[i] to offsets[i + 1]. Each label array has its entry."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        with np.load(directory / _INDEX_FILE) as index:
            self.offsets: NDArray[np.int64] = index["offsets"]
            self.names, self.speakers, self.sessions, self.texts = (
                index[field] for field in UtteranceLabels._fields
            )
        self.hops = np.memmap(directory / _SAMPLES_FILE, np.int16, "r").reshape(-1, HOP)
        self.is_speech = np.memmap(directory / _ACTIVITY_FILE, np.bool_, "r")  # For each hop.

    def __len__(self) -> int:
        return len(self.names)

    def get_samples(self, index: int) -> NDArray[np.int16]:
        return self.hops[self.offsets[index] : self.offsets[index + 1]].ravel()


def write_store(
    directory: Path, utterances: Iterable[tuple[UtteranceLabels, NDArray[np.int16]]]
) -> SpeechStore:
    """Samples at SAMPLE_RATE are cut to whole hops. An utterance under one hop is skipped."""
    directory.mkdir(parents=True, exist_ok=True)
    all_labels, offsets = [], [0]
    with (
        open(directory / _SAMPLES_FILE, "wb") as samples_file,
        open(directory / _ACTIVITY_FILE, "wb") as activity_file,
    ):
        for labels, samples in utterances:
            hops = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
            if len(hops):
                samples_file.write(hops.tobytes())
                activity_file.write(_detect_speech(hops).tobytes())
                all_labels.append(labels)
                offsets.append(offsets[-1] + len(hops))
    columns = zip(UtteranceLabels._fields, zip(*all_labels, strict=True), strict=True)
    np.savez(directory / _INDEX_FILE, allow_pickle=False, offsets=offsets, **dict(columns))
    return SpeechStore(directory)


def _detect_speech(hops: NDArray[np.int16]) -> NDArray[np.bool_]:
    """An energy VAD on the first difference, which gives fricatives their share."""
    power = np.square(np.diff(hops.astype(np.float32))).mean(axis=1)
    level_db = 10 * np.log10(np.maximum(uniform_filter1d(power, 3), 1e-2))
    quiet_db, loud_db = np.percentile(level_db, [5, 95])
    threshold_db = max(loud_db - _SPEECH_RANGE_DB, quiet_db + _NOISE_MARGIN_DB)
    return level_db >= min(threshold_db, loud_db - _MIN_RANGE_DB)
