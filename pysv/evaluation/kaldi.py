"""The utterances and models of a Kaldi directory."""

import math
from collections.abc import Container
from pathlib import Path

from pysv.challenge import Prompt, check_prompt
from pysv.evaluation.dataset import Models, Utterance
from pysv.evaluation.lines import Line, find_file, read_lines
from pysv.status import PysvError


def read_utterances(directory: Path) -> dict[str, Utterance]:
    """From wav.scp, and segments and utt2spk if they are there."""
    paths = _read_recordings(directory)
    utterances: dict[str, Utterance] = {}
    if (directory / "segments").exists():
        for line in read_lines(directory / "segments"):
            name, recording, *times = line.split_fields("utterance recording start end")
            path = paths[line.require_known("recording", recording, paths)]
            line.require_unique("utterance", name, utterances)
            utterances[name] = Utterance(path, name, _parse_span(line, times))
    else:
        utterances = {name: Utterance(path, name) for name, path in paths.items()}
    if (directory / "utt2spk").exists():
        labeled: set[str] = set()
        for line in read_lines(directory / "utt2spk"):
            name, speaker = line.split_fields("utterance speaker")
            labeled.add(
                line.require_unique(
                    "utterance", line.require_known("utterance", name, utterances), labeled
                )
            )
            utterances[name] = utterances[name]._replace(speaker=speaker)
        if missing := utterances.keys() - labeled:
            raise PysvError(f"{directory / 'utt2spk'}: no line for the utterance {min(missing)!r}")
    return utterances


def read_models(path: Path, utterances: Container[str]) -> Models:
    models: Models = {}
    for line in read_lines(path):
        model, *names = line.text.split()
        if not names:
            raise line.make_error("expected 'model utterance [utterance ...]'")
        enrolled: dict[str, None] = {}
        for name in names:
            enrolled[
                line.require_unique(
                    "utterance", line.require_known("utterance", name, utterances), enrolled
                )
            ] = None
        models[line.require_unique("model", model, models)] = tuple(enrolled)
    return models


def read_prompts(path: Path, utterances: Container[str]) -> dict[str, Prompt]:
    """From utt2prompt: the word indices, separated by commas or spaces, that each probe answers."""
    prompts: dict[str, Prompt] = {}
    for line in read_lines(path):
        name, *indices = line.text.split()
        line.require_unique("utterance", line.require_known("utterance", name, utterances), prompts)
        try:
            prompts[name] = check_prompt([*map(int, " ".join(indices).replace(",", " ").split())])
        except ValueError:
            raise line.make_error(f"expected 'utterance 3,0,7,1', not {line.text[:80]!r}") from None
        except PysvError as error:
            raise line.make_error(str(error)) from None
    return prompts


def _read_recordings(directory: Path) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for line in read_lines(directory / "wav.scp"):
        name, *rest = line.text.split(maxsplit=1)
        if not rest:
            raise line.make_error("expected 'recording path'")
        if rest[0].endswith("|") or rest[0].startswith("|"):
            raise line.make_error("this is a command, and pysv runs none: give the path of a file")
        text = rest[0].strip('"')
        # Kaldi's own recipes give paths from the directory that they are run in.
        if not (path := find_file(directory, text) or find_file(Path(), text)):
            raise line.make_error(f"no such file: {directory / text}")
        paths[line.require_unique("recording", name, paths)] = path
    return paths


def _parse_span(line: Line, times: list[str]) -> tuple[float, float]:
    try:
        start, end = map(float, times)
    except ValueError:
        start = end = math.nan
    if not 0 <= start < end < 1e6:
        raise line.make_error(f"{' and '.join(times)} are not a start and a later end, in seconds")
    return start, end
