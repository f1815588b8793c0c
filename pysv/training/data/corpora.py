"""Lists the utterances of a speech corpus in one of the standard directory layouts."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pysv.evaluation.dataset import Utterance
from pysv.evaluation.directories import read_speaker_directories
from pysv.evaluation.kaldi import read_utterances
from pysv.evaluation.lines import read_lines
from pysv.status import PysvError

_CLIENT_ID_LENGTH = 16  # Hexadecimal digits kept of a Common Voice client_id.
# Common Voice clip numbers increase with time, so a larger gap starts a new session.
_SESSION_CLIP_GAP = 50_000
_SPEECH_COMMANDS_PATTERN = "[!._]*/[!.]*_nohash_*.wav"
_LIBRISPEECH_PATTERN = "**/[0-9]*-[0-9]*.trans.txt"


class CorpusEntry(NamedTuple):
    utterance: Utterance
    session: str = ""  # Unique within a speaker; empty if unknown.
    text: str = ""  # Empty if unknown.


type Corpus = dict[str, CorpusEntry]  # By utterance id.


def read_corpora(directories: Iterable[Path]) -> Corpus:
    """Merges the corpora as Kaldi does: equal speaker ids denote one speaker."""
    merged: Corpus = {}
    for directory in directories:
        corpus = read_corpus(directory)
        if duplicates := merged.keys() & corpus.keys():
            raise PysvError(
                f"{directory}: the utterance id {min(duplicates)!r} also occurs in an earlier "
                "directory; utterance ids must be unique across directories"
            )
        merged |= corpus
    return merged


def read_corpus(directory: Path) -> Corpus:
    """Selects the reader from the files that identify each layout."""
    if (directory / "wav.scp").exists():
        entries = _read_kaldi(directory)
    elif tables := sorted([*directory.glob("validated.tsv"), *directory.glob("*/validated.tsv")]):
        entries = (entry for table in tables for entry in _read_common_voice(table))
    elif any(directory.glob(_SPEECH_COMMANDS_PATTERN)):
        entries = _read_speech_commands(directory)
    elif any(directory.glob(_LIBRISPEECH_PATTERN)):
        entries = _read_librispeech(directory)
    else:
        entries = _read_speaker_directories(directory)
    if not (corpus := dict(entries)):
        raise PysvError(
            f"{directory}: no utterances; expected a Kaldi, Common Voice, Speech Commands or "
            "LibriSpeech directory, or one subdirectory of audio files for each speaker"
        )
    return corpus


def _read_kaldi(directory: Path) -> Iterator[tuple[str, CorpusEntry]]:
    """An utterance id of the form SPEAKER-SESSION-REST gives the session."""
    if not (directory / "utt2spk").exists():
        raise PysvError(f"{directory}: no utt2spk; training needs each utterance's speaker")
    texts = _read_transcripts(directory / "text") if (directory / "text").exists() else {}
    for name, utterance in read_utterances(directory).items():
        match = re.match(rf"{re.escape(utterance.speaker)}-([^-]+)-", name)
        yield name, CorpusEntry(utterance, match[1] if match else "", texts.get(name, ""))


def _read_common_voice(table: Path) -> Iterator[tuple[str, CorpusEntry]]:
    rows = csv.reader(
        (line.text for line in read_lines(table)), "excel-tab", quoting=csv.QUOTE_NONE
    )
    header = next(rows, [])
    clips = []
    for values in rows:
        row = dict(zip(header, values, strict=False))
        if not (row.get("client_id") and row.get("path")):
            raise PysvError(
                f"{table}: row {rows.line_num} lacks the tab-separated columns client_id and path"
            )
        speaker = "cv" + row["client_id"][:_CLIENT_ID_LENGTH]
        number = re.search(r"_(\d+)\.\w+$", row["path"])
        clips.append((speaker, int(number[1]) if number else 0, row["path"], row.get("sentence")))
    previous_speaker, previous_number, session = "", 0, 0
    for speaker, clip_number, file_name, text in sorted(clips, key=lambda clip: clip[:3]):
        if speaker != previous_speaker or clip_number - previous_number > _SESSION_CLIP_GAP:
            session = clip_number
        previous_speaker, previous_number = speaker, clip_number
        path = table.parent / "clips" / file_name
        entry = CorpusEntry(Utterance(path, speaker), str(session), text or "")
        yield f"{speaker}-{path.stem}", entry


def _read_speech_commands(directory: Path) -> Iterator[tuple[str, CorpusEntry]]:
    """A file is WORD/SPEAKER_nohash_NUMBER.wav."""
    for path in directory.glob(_SPEECH_COMMANDS_PATTERN):
        speaker_hash, _, number = path.stem.partition("_nohash_")
        speaker, word = f"sc{speaker_hash}", path.parent.name
        yield f"{speaker}-{word}-{number}", CorpusEntry(Utterance(path, speaker), text=word)


def _read_librispeech(directory: Path) -> Iterator[tuple[str, CorpusEntry]]:
    """A file is READER/CHAPTER/READER-CHAPTER-NUMBER.flac. A chapter is a session."""
    for table in directory.glob(_LIBRISPEECH_PATTERN):
        reader, _, chapter = table.name.removesuffix(".trans.txt").partition("-")
        for name, text in _read_transcripts(table).items():
            utterance = Utterance(table.parent / f"{name}.flac", f"ls{reader}")
            yield f"ls{name}", CorpusEntry(utterance, chapter, text)


def _read_speaker_directories(directory: Path) -> Iterator[tuple[str, CorpusEntry]]:
    """A file is SPEAKER/FILE or SPEAKER/SESSION/FILE, as in VoxCeleb."""
    for name, utterance in read_speaker_directories(directory).items():
        yield name, CorpusEntry(utterance, "/".join(name.split("/")[1:-1]))


def _read_transcripts(path: Path) -> dict[str, str]:
    """A line is `utterance word...`."""
    rows = (line.text.split() for line in read_lines(path))
    return {name: " ".join(words) for name, *words in rows}
