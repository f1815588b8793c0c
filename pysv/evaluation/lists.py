"""A dataset from a directory and a list of trials, in Kaldi's or VoxCeleb's form."""

import os
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from pysv.evaluation import directories, kaldi
from pysv.evaluation.dataset import Dataset, Models, Trial, Utterance
from pysv.evaluation.lines import Line, find_file, read_lines
from pysv.status import PysvError

_MAX_SPLIT_POINTS = 100  # In the first path of a pair.
_LABELS = {
    **dict.fromkeys(("target", "tgt", "1"), True),
    **dict.fromkeys(("nontarget", "non-target", "imp", "0"), False),
}


def read_dataset(
    directory: str | os.PathLike[str], trials: str | os.PathLike[str] | None = None
) -> Dataset:
    """`trials` defaults to `directory`/trials. Without that file, the trials are generated."""
    directory = Path(directory)
    if not directory.is_dir():
        raise PysvError(f"{directory}: no such directory")
    dataset = _read_trials(directory, trials)
    if (path := directory / "utt2prompt").exists():
        return replace(dataset, prompts=kaldi.read_prompts(path, dataset.utterances))
    return dataset


def _read_trials(directory: Path, trials: str | os.PathLike[str] | None) -> Dataset:
    is_kaldi = (directory / "wav.scp").exists()
    read_utterances = kaldi.read_utterances if is_kaldi else directories.read_speaker_directories
    trials_path = Path(trials or directory / "trials")
    if not trials and not trials_path.exists():
        utterances = read_utterances(directory)
        dataset = directories.generate_trials(utterances, _read_enroll_file(directory, utterances))
        if len({dataset.get_trial_speakers(trial)[1] for trial in dataset.trials}) < 2:
            raise PysvError(
                f"{directory}: no trials: give a list, or a subdirectory of sound files for "
                "each of two or more speakers"
            )
        return dataset
    lines = read_lines(trials_path)
    first_line = next(lines, None)
    if not first_line:
        raise PysvError(f"{trials_path}: no trials")
    lines = chain([first_line], lines)
    fields = first_line.text.lower().split()
    if fields[0] in _LABELS and fields[-1] not in _LABELS:
        return _read_voxceleb_trials(
            lines, directory, read_utterances(directory) if is_kaldi else {}
        )
    return _read_kaldi_trials(lines, directory, read_utterances(directory))


def get_list_paths(directory: str | os.PathLike[str], trials: str | None = None) -> list[Path]:
    """The lists that read_dataset reads, if they exist."""
    names = "wav.scp", "segments", "utt2spk", "utt2prompt", "enroll", "trials"
    return [Path(directory, name) for name in names] + ([Path(trials)] if trials else [])


def _read_enroll_file(directory: Path, utterances: dict[str, Utterance]) -> Models | None:
    path = directory / "enroll"
    return kaldi.read_models(path, utterances) if path.is_file() else None


def _parse_label(line: Line, text: str) -> bool:
    if text.lower() not in _LABELS:
        raise line.make_error(f"{text!r} is not a label: write target or nontarget, 1 or 0")
    return _LABELS[text.lower()]


def _read_kaldi_trials(
    lines: Iterable[Line], directory: Path, utterances: dict[str, Utterance]
) -> Dataset:
    """Without an enroll file, a model is an utterance, or a speaker's non-probes."""
    models = _read_enroll_file(directory, utterances)
    has_enroll = models is not None
    if models is None:
        models = {
            name: tuple(names) for name, names in directories.group_by_speaker(utterances).items()
        }
        models |= {name: (name,) for name in utterances}
    trials, first_lines = [], {}
    for line in lines:
        model, probe, label = map(sys.intern, line.split_fields("model utterance label"))
        if model not in first_lines:
            first_lines[line.require_known("model", model, models)] = line
        trials.append(
            Trial(
                model, line.require_known("utterance", probe, utterances), _parse_label(line, label)
            )
        )
    probes = {trial.utterance for trial in trials}
    for model, line in first_lines.items():
        if not has_enroll and model not in utterances:
            models[model] = tuple(name for name in models[model] if name not in probes)
            if not models[model]:
                raise line.make_error(
                    f"every utterance of {model!r} is a probe: add an enroll file"
                )
    return Dataset(utterances, {model: models[model] for model in first_lines}, trials)


def _read_voxceleb_trials(
    lines: Iterable[Line], directory: Path, utterances: dict[str, Utterance]
) -> Dataset:
    """`label enrollment probe`: utterance ids, or paths."""
    ids = {name: name for name in utterances}
    paths: dict[str, Path] = {}

    def resolve_id(text: str) -> str | None:
        text = text.strip().strip('"')
        if text not in ids and (path := find_file(directory, text)):
            ids[text] = directories.path_to_id(text)
            paths[ids[text]] = path
        return ids.get(text)

    trials = []
    for line in lines:
        label, *rest = line.text.split(maxsplit=1)
        is_target, pair_text = _parse_label(line, label), "".join(rest)
        # Paths may hold spaces, so the separator is the split that gives two existing files.
        separators = islice(re.finditer(r"\s+", pair_text), _MAX_SPLIT_POINTS)
        splits = [
            (pair_text[: separator.start()], pair_text[separator.end() :])
            for separator in separators
        ]
        matches = [
            (a, b) for left, right in splits if (a := resolve_id(left)) and (b := resolve_id(right))
        ]
        if len(splits) == 1 and not matches:
            missing = next(text for text in splits[0] if not resolve_id(text))
            raise line.make_error(f"no such file: {directory / missing}")
        if len(matches) != 1:
            raise line.make_error(
                f"expected a label and two files in {directory}, not {line.text[:80]!r}"
            )
        trials.append(Trial(*matches[0], is_target))
    utterances |= directories.infer_speakers(paths)
    return Dataset(utterances, {trial.model: (trial.model,) for trial in trials}, trials)
