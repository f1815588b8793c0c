"""Runs a configuration's stages, from speech on disk to a calibrated weights file.

OUTPUT/data/speech, OUTPUT/data/noise   decoded audio, shared by all models
OUTPUT/NAME/STAGE/                      each stage's checkpoints and result
OUTPUT/NAME/report.md
OUTPUT/NAME.psw
"""

import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

import pysv
from pysv.engines import Engine
from pysv.files import write_atomically
from pysv.formats.weights import Weights
from pysv.methods import ALL_METHODS
from pysv.session import Setup
from pysv.status import PysvError, Refusal
from pysv.training.config import RecipeConfig
from pysv.training.data.corpora import Corpus, read_corpora
from pysv.training.data.prepare import compute_corpus_checksum, decode_corpus, list_noises
from pysv.training.data.split import SpeakerSplit, split_speakers
from pysv.training.data.store import SpeechStore
from pysv.training.report import format_report
from pysv.training.runner import Progress, StageResult, run_stage
from pysv.training.stages import NEURAL_VAD_TAG, SIGNAL_CHECK_TAG, STAGES, Stage, StageContext
from pysv.training.weights_source import WEIGHTS_SUFFIX, load_source
from pysv.verifier import make_policy

DATA_STAGES = ("speech", "noise")
_DATA_DIRECTORY = "data"
_LIBRARIES = ("pysv-mcu", "numpy", "scipy", "torch", "av")
_PATH_SETTINGS = (("encoder", "initial_weights"), ("spotter", "teacher"))  # A path or a name.

type OpenProgress = Callable[[str], AbstractContextManager[Progress]]  # Receives a stage's name.


class RecipeOutput(NamedTuple):
    path: Path  # The weights file, or the neural VAD's JSON.
    report: str


def run_recipe(
    config: RecipeConfig,
    speech_directories: Sequence[Path],
    noise_directories: Sequence[Path],
    output_directory: Path,
    *,
    redo_stages: Collection[str] = (),
    last_stage: str | None = None,
    open_progress: OpenProgress = lambda name: nullcontext(lambda done, total: None),
) -> RecipeOutput | None:
    """Resumes from what `output_directory` holds. With `last_stage`, stops there and returns None.

    The results and checkpoints of `redo_stages` are discarded.
    """
    check_outside_package(output_directory)
    records, reused_from = _load_reused_records(config)
    stages = _select_stages(config)
    _check_stages(config, stages, [*redo_stages, *filter(None, [last_stage])])
    corpora = {"speech": read_corpora(speech_directories), "noise": list_noises(noise_directories)}
    if not corpora["noise"]:
        raise PysvError(f"{', '.join(map(str, noise_directories))}: no recording of noise")
    # Refuses a corpus with too few speakers before it is decoded.
    _split_speakers(config, {entry.utterance.speaker for entry in corpora["speech"].values()})

    run = _Run(config, output_directory, redo_stages, open_progress, {})
    stores = {name: run.prepare_store(name, corpora[name]) for name in reversed(DATA_STAGES)}
    if last_stage in DATA_STAGES:
        return None
    split = _split_speakers(config, np.unique(stores["speech"].speakers).tolist())
    with _configure_torch():
        for stage in stages:
            records |= run.run_model_stage(stage, stores, split, records).records
            if stage.name == last_stage:
                return None

    provenance = _make_provenance(config, run.results, split, reused_from)
    if vad_json := records.pop(NEURAL_VAD_TAG, None):
        path = output_directory / f"{config.name}.json"
        write_atomically(path, vad_json)
    if classifiers_json := records.pop(SIGNAL_CHECK_TAG, None):
        path = output_directory / "signal_check.json"
        write_atomically(path, classifiers_json)
    if config.methods:
        path = output_directory / f"{config.name}{WEIGHTS_SUFFIX}"
        write_atomically(path, _pack_weights(config, records, provenance).data)
    report = format_report(config.name, provenance, run.results)
    write_atomically(output_directory / config.name / "report.md", report.encode())
    return RecipeOutput(path, report)


def check_outside_package(path: Path) -> None:
    package_directory = Path(pysv.__file__).resolve().parent
    if path.resolve().is_relative_to(package_directory):
        raise PysvError(f"{path}: the output must be outside the package, {package_directory}")


@dataclass(frozen=True)
class _Run:
    config: RecipeConfig
    output_directory: Path
    redo_stages: Collection[str]
    open_progress: OpenProgress
    results: dict[str, StageResult]  # By stage name.

    def prepare_store(self, name: str, corpus: Corpus) -> SpeechStore:
        directory = self.output_directory / _DATA_DIRECTORY / name
        settings = {"checksum": compute_corpus_checksum(corpus)}

        def decode() -> StageResult:
            with self.open_progress(name) as progress:
                return StageResult({}, settings | decode_corpus(corpus, name, directory, progress))

        self.results[name] = run_stage(directory, decode, settings, {}, name in self.redo_stages)
        return SpeechStore(directory)

    def run_model_stage(
        self,
        stage: Stage,
        stores: Mapping[str, SpeechStore],
        split: SpeakerSplit,
        records: Mapping[str, bytes],
    ) -> StageResult:
        config, directory = self.config, self.output_directory / self.config.name / stage.name
        settings = config.model_dump(mode="json", include={"seed", *stage.config_keys})
        settings["checksum"] = {name: self.results[name].summary["checksum"] for name in stores}
        settings["checksum"]["held_out"] = f"{zlib.crc32(repr(split.held_out).encode()):08x}"
        input_tags = (
            records if stage.optional_tags is None else stage.required_tags + stage.optional_tags
        )
        inputs = {tag: zlib.crc32(records[tag]) for tag in input_tags if tag in records}

        def train() -> StageResult:
            rng = np.random.default_rng([config.seed, zlib.crc32(stage.name.encode())])
            with self.open_progress(stage.name) as progress:
                context = StageContext(
                    config,
                    stores["speech"],
                    stores["noise"],
                    split,
                    records,
                    directory,
                    self.output_directory / _DATA_DIRECTORY,
                    rng,
                    progress,
                )
                return stage.run(context, getattr(config, stage.config_keys[0]))

        result = run_stage(directory, train, settings, inputs, stage.name in self.redo_stages)
        self.results[stage.name] = result
        return result


def _select_stages(config: RecipeConfig) -> list[Stage]:
    return [
        stage
        for stage in STAGES
        if getattr(config, stage.config_keys[0]) is not None
        and not (stage.output_tags and config.reuse.keys() >= set(stage.output_tags))
    ]


def _check_stages(config: RecipeConfig, stages: Sequence[Stage], requested: Sequence[str]) -> None:
    """Finds, before any training, what would make the run fail later."""
    names = [*DATA_STAGES, *(stage.name for stage in stages)]
    for name in requested:
        if name not in names:
            raise PysvError(f"no stage {name!r}; {config.name} has {', '.join(names)}")
    if config.name == _DATA_DIRECTORY:
        raise PysvError(f"name is {config.name!r}, which is reserved for the decoded audio")
    if not (config.methods or config.neural_vad or config.signal_check):
        raise PysvError(f"{config.name}: methods is empty; expected at least one method")
    available_tags = set(config.reuse)
    for stage in stages:
        if missing := set(stage.required_tags) - available_tags:
            raise PysvError(
                f"{config.name}: the stage {stage.name} needs the record {min(missing)}, which is "
                "neither trained nor listed in reuse"
            )
        available_tags.update(stage.output_tags)


def _split_speakers(config: RecipeConfig, speakers: Collection[str]) -> SpeakerSplit:
    return split_speakers(speakers, config.held_out_percent, config.min_held_out_count)


def _load_reused_records(config: RecipeConfig) -> tuple[dict[str, bytes], dict[str, str]]:
    """The records, and for each the file name and checksum of its source."""
    records, sources = {}, {}
    for tag, source in config.reuse.items():
        weights = load_source(source)
        if tag not in weights.records:
            tags = ", ".join(weights.records)
            raise PysvError(f"reuse.{tag} is {source!r}, which holds only the records {tags}")
        records[tag], sources[tag] = weights[tag], f"{Path(source).name} {weights.id:08x}"
    return records, sources


@contextmanager
def _configure_torch() -> Iterator[None]:
    """One thread makes the sums, and so the weights, independent of the number of cores."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(thread_count)


def _make_provenance(
    config: RecipeConfig,
    results: Mapping[str, StageResult],
    split: SpeakerSplit,
    reused_from: Mapping[str, str],
) -> dict[str, Any]:
    """Contains no path and no time, so that equal runs give equal bytes."""
    stage_keys = {key for stage in _select_stages(config) for key in stage.config_keys}
    keys = {"methods", "held_out_percent", "min_held_out_count", *stage_keys}
    settings = config.model_dump(mode="json", include=keys)
    for stage, key in _PATH_SETTINGS:
        if stage in settings and (path := Path(settings[stage][key])).exists():
            settings[stage][key] = path.name
    return {
        "recipe": config.name,
        "seed": config.seed,
        "settings": settings,
        "reused": reused_from,
        "data": {name: results[name].summary for name in DATA_STAGES}
        | {"held_out_speaker_count": len(split.held_out)},
        "libraries": {name: metadata.version(name) for name in _LIBRARIES},
    }


def _pack_weights(
    config: RecipeConfig, records: Mapping[str, bytes], provenance: Mapping[str, Any]
) -> Weights:
    """Checks that each method's default engine loads the result at the default threshold."""
    weights = Weights.from_records(records, provenance)
    for name in config.methods:
        method = ALL_METHODS[name]
        options = {"features": config.features} if "features" in method.option_names else {}
        try:
            setup = Setup.of(name, weights, **options)
            with closing(Engine("c" if method.has_fixed_point else "float").open_session(setup)):
                make_policy(setup, None)
        except Refusal:
            raise PysvError(
                f"{config.name}: the records {', '.join(sorted(records))} are not complete weights "
                f"for the method {name}; add the missing stage's table or a reuse entry"
            ) from None
        except PysvError as error:
            raise PysvError(
                f"{name}: {error}; raise backend.episodes.count, or hold out more speakers"
            ) from None
    return weights
