"""Loads the test sets. Decoding dominates a run, so the samples are cached on disk."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from pysv.audio import open_audio, read_samples
from pysv.evaluation import Dataset, read_dataset
from pysv.params import SAMPLE_RATE
from pysv.session import Audio

type Samples = NDArray[np.int16]


def get_cache_directory() -> Path:
    return user_cache_path("pysv") / "bench"


def compute_audio_key(dataset: Dataset) -> str:
    """Changes with any utterance's id, span, absolute path, file size or modification time."""
    digest = hashlib.sha256()
    for name, (path, _, span) in dataset.utterances.items():
        status = path.stat()
        digest.update(repr((name, span, path.resolve(), status.st_size, status.st_mtime)).encode())
    return digest.hexdigest()[:24]


def load_dataset(directory: Path, trials_name: str = "trials") -> Dataset:
    """The data set with its samples in memory. The audio must be at SAMPLE_RATE."""
    dataset = read_dataset(directory, directory / trials_name)
    path = get_cache_directory() / f"{compute_audio_key(dataset)}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        samples = {
            name: _decode_samples(load())
            for name, load in dataset.read_utterances(dataset.utterances)
        }
        temporary_path = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(temporary_path, *(samples[name] for name in dataset.utterances))
        temporary_path.replace(path)
    with np.load(path) as arrays:
        return replace(dataset, samples=dict(zip(dataset.utterances, arrays.values(), strict=True)))


def load_noises(directory: Path) -> dict[str, Samples]:
    """Every file of the directory, by its stem, in sorted order."""
    return {path.stem: _decode_samples(open_audio(path)) for path in sorted(directory.iterdir())}


def read_transcripts(directory: Path) -> dict[str, list[str]]:
    """The words of each utterance, from the Kaldi file `text`."""
    rows = (line.split() for line in (directory / "text").read_text().splitlines())
    return {name: words for name, *words in rows}


def _decode_samples(audio: Audio) -> Samples:
    if audio.rate != SAMPLE_RATE:
        raise ValueError(f"{audio.name}: the sample rate is {audio.rate}; expected {SAMPLE_RATE}")
    return read_samples(audio)
