"""Speakers from the names of directories, and trials for recordings without a trial list."""

import os
import re
from collections import defaultdict
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

from pysv.audio import SUFFIXES
from pysv.evaluation.dataset import Dataset, Models, Trial, Utterance
from pysv.params import RECOMMENDED_UTTERANCES

MAX_GENERATED_TRIALS = (
    1_000_000  # Beyond this, each probe is scored against a subset of the models.
)


def path_to_id(path: str) -> str:
    """Percent-encodes white space, so that a line of scores has four fields."""
    return re.sub(r"[\s%\udc80-\udcff]", lambda match: quote(os.fsencode(match[0])), path)


def read_speaker_directories(directory: Path) -> dict[str, Utterance]:
    """The sound files at any depth under each subdirectory, except hidden ones."""
    utterances = {}
    for speaker in directory.iterdir():
        for parent, _, files in os.walk(speaker):
            for path in (Path(parent, name) for name in files):
                relative_path = path.relative_to(directory)
                is_hidden = any(part.startswith(".") for part in relative_path.parts)
                if path.suffix.lower() in SUFFIXES and not is_hidden:
                    name = path_to_id(relative_path.as_posix())
                    utterances[name] = Utterance(path, path_to_id(speaker.name))
    return utterances


def infer_speakers(paths: dict[str, Path]) -> dict[str, Utterance]:
    """The speaker is the first part of a path that is not the same in all of them."""
    parts = {name: Path(os.path.abspath(path)).parts for name, path in paths.items()}
    levels = zip(*(each[:-1] for each in parts.values()), strict=False)
    common_depth = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return {name: Utterance(paths[name], path_to_id(parts[name][common_depth])) for name in paths}


def group_by_speaker(utterances: dict[str, Utterance]) -> dict[str, list[str]]:
    """Utterance ids in natural order: take2 comes before take10."""
    groups = defaultdict(list)
    for name in sorted(utterances, key=lambda name: (_make_natural_sort_key(name), name)):
        groups[utterances[name].speaker].append(name)
    return dict(groups)


def generate_trials(utterances: dict[str, Utterance], models: Models | None = None) -> Dataset:
    """Every utterance that is in no model is a probe. By default a speaker's first three
    utterances form the model, leaving at least one probe."""
    groups = group_by_speaker(utterances)
    if models is None:
        models = {
            speaker: tuple(names[:-1][:RECOMMENDED_UTTERANCES])
            for speaker, names in groups.items()
            if len(names) > 1
        }
    enrolled = {name for names in models.values() for name in names}
    probes = [name for names in groups.values() for name in names if name not in enrolled]
    model_speakers = [(model, utterances[names[0]].speaker) for model, names in models.items()]
    model_indices = {
        model_speaker: index
        for index, (_, model_speaker) in reversed(list(enumerate(model_speakers)))
    }
    models_per_probe = min(len(model_speakers), max(2, MAX_GENERATED_TRIALS // max(1, len(probes))))
    trials = []
    for probe in probes:
        speaker = utterances[probe].speaker
        for offset in range(models_per_probe):
            model, model_speaker = model_speakers[
                (model_indices.get(speaker, 0) + offset) % len(model_speakers)
            ]
            trials.append(Trial(model, probe, model_speaker == speaker))
    return Dataset(utterances, models, trials)


def _make_natural_sort_key(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
