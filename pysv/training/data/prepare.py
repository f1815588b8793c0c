"""Decodes corpora and noise recordings into speech stores."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pysv.audio import SUFFIXES, decoder
from pysv.evaluation.dataset import Dataset, Utterance
from pysv.params import HOP, SAMPLE_RATE
from pysv.session import Audio
from pysv.status import PysvError
from pysv.training.data.corpora import Corpus, CorpusEntry
from pysv.training.data.store import UtteranceLabels, write_store

MAX_UTTERANCE_SECONDS = 40  # Longer recordings are split, so that none is held in memory whole.
MAX_TEXT_LENGTH = 100  # Characters. A longer transcript is not a pass phrase and is not stored.
SKIPPED_FILE = "skipped.txt"


def list_noises(directories: Sequence[Path]) -> Corpus:
    """The audio files at any depth under `directories`, except hidden ones."""
    paths = [
        path
        for directory in directories
        for path in sorted(directory.glob("**/[!.]*"))
        if path.suffix.lower() in SUFFIXES
    ]
    return {
        f"{index:06d}-{path.stem}": CorpusEntry(Utterance(path, "noise"))
        for index, path in enumerate(paths)
    }


def compute_corpus_checksum(corpus: Corpus) -> str:
    """Covers the labels, spans and file sizes, but not the paths, so a corpus may be moved."""
    checksum = 0
    for name, ((path, speaker, span), session, text) in sorted(corpus.items()):
        size = path.stat().st_size if path.exists() else 0
        checksum = zlib.crc32(repr((name, speaker, span, session, text, size)).encode(), checksum)
    return f"{checksum:08x}"


def decode_corpus(
    corpus: Corpus, kind: str, directory: Path, progress: Callable[[int, int], None]
) -> dict[str, Any]:
    """Writes a SpeechStore into `directory`, and returns its statistics. `kind` names the corpus.

    An utterance that is unreadable or constant is skipped, and listed in SKIPPED_FILE.
    """
    dataset = Dataset({name: entry.utterance for name, entry in corpus.items()}, {}, [])
    skipped: list[str] = []

    def iterate_utterances() -> Iterator[tuple[UtteranceLabels, NDArray[np.int16]]]:
        is_empty = True
        for index, (name, load) in enumerate(dataset.read_utterances(sorted(corpus))):
            try:
                for utterance in _split_utterance(name, corpus[name], load()):
                    is_empty = False
                    yield utterance
            except PysvError as error:
                skipped.append(f"{error}\n")
            progress(index + 1, len(corpus))
        if is_empty:
            raise PysvError(f"no recording of {kind} is usable: {skipped[0].strip()}")

    store = write_store(directory, iterate_utterances())
    (directory / SKIPPED_FILE).write_text("".join(skipped), "utf-8", "backslashreplace")
    return {
        "utterance_count": len(store),
        "speaker_count": len(np.unique(store.speakers)),
        "hours": round(len(store.hops) * HOP / SAMPLE_RATE / 3600, 3),
        "skipped_count": len(skipped),
    }


def _split_utterance(
    name: str, entry: CorpusEntry, audio: Audio
) -> Iterator[tuple[UtteranceLabels, NDArray[np.int16]]]:
    text = entry.text if len(entry.text) <= MAX_TEXT_LENGTH else ""
    is_usable = False
    for index, samples in enumerate(_iterate_chunks(audio)):
        if len(samples) == MAX_UTTERANCE_SECONDS * SAMPLE_RATE:
            text = ""  # The transcript covers more than this chunk.
        if len(samples) >= HOP and samples.min() != samples.max():
            is_usable = True
            chunk_name = f"{name}-{index}" if index else name
            yield UtteranceLabels(chunk_name, entry.utterance.speaker, entry.session, text), samples
    if not is_usable:
        raise PysvError(f"{audio.name}: the signal is constant or shorter than {HOP} samples")


def _iterate_chunks(audio: Audio) -> Iterator[NDArray[np.int16]]:
    """The samples at SAMPLE_RATE, in chunks of MAX_UTTERANCE_SECONDS and a remainder."""
    blocks = (memoryview(block).cast("B") for block in audio.blocks())
    resampled = blocks if audio.rate == SAMPLE_RATE else decoder.resample_blocks(blocks, audio.rate)
    chunk_bytes, buffer = 2 * MAX_UTTERANCE_SECONDS * SAMPLE_RATE, bytearray()
    for block in resampled:
        buffer += block
        while len(buffer) >= chunk_bytes:
            yield np.frombuffer(buffer[:chunk_bytes], np.int16)
            del buffer[:chunk_bytes]
    yield np.frombuffer(buffer, np.int16)
