"""The recipe's configuration: a TOML file with one table for each stage that runs."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, field_validator

from pysv.methods import ALL_METHODS
from pysv.status import PysvError
from pysv.training.backends.backend import BackendSettings
from pysv.training.backends.challenge import ChallengeSettings
from pysv.training.data.split import DEFAULT_PREFIX
from pysv.training.networks.encoder import EncoderSettings
from pysv.training.networks.neural_vad import NeuralVadSettings
from pysv.training.networks.signal_check import SignalCheckSettings
from pysv.training.networks.spotter import SpotterSettings
from pysv.training.projections.codebook import CodebookSettings
from pysv.training.projections.codebook_cohort import CodebookCohortSettings
from pysv.training.projections.phonetic import PhoneticSettings
from pysv.training.projections.templates import TemplateSettings
from pysv.training.published.conditions import ConditionSettings
from pysv.training.published.gmm import GmmSettings
from pysv.training.published.vq_dtw import VqDtwSettings
from pysv.training.weights_source import is_weights_path

CONFIG_DIRECTORY = Path(__file__).parent / "configs"

type Table = dict[str, Any]


class RecipeConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Annotated[str, Field(pattern=r"^\w[\w. -]*$")]  # Of the model's output subdirectory.
    methods: tuple[str, ...] = ()  # Those that the weights file serves.
    features: Literal["mfcc", "lpcc", "lpc"] = "mfcc"  # Of the published methods.
    seed: NonNegativeInt = 0
    # The percentage of speakers held out for the back end, by speaker-id prefix.
    held_out_percent: dict[str, Annotated[int, Field(ge=0, le=100)]] = {DEFAULT_PREFIX: 8}
    min_held_out_count: NonNegativeInt = 24
    # Records that are copied instead of trained: tag -> a built-in name or the path of a file.
    reuse: dict[str, str] = {}

    neural_vad: NeuralVadSettings | None = None
    signal_check: SignalCheckSettings | None = None
    spotter: SpotterSettings | None = None
    encoder: EncoderSettings | None = None
    templates: TemplateSettings | None = None
    phonetic: PhoneticSettings | None = None
    codebook: CodebookSettings | None = None
    codebook_cohort: CodebookCohortSettings | None = None
    backend: BackendSettings | None = None
    challenge: ChallengeSettings | None = None
    gmm: GmmSettings | None = None
    vq_dtw: VqDtwSettings | None = None
    conditions: ConditionSettings = ConditionSettings()

    @field_validator("methods")
    @classmethod
    def _check_methods(cls, methods: tuple[str, ...]) -> tuple[str, ...]:
        if not ALL_METHODS.keys() >= set(methods):
            raise ValueError(f"each must be one of {', '.join(ALL_METHODS)}")
        return methods

    @field_validator("held_out_percent")
    @classmethod
    def _check_default_percent(cls, percentages: dict[str, int]) -> dict[str, int]:
        if DEFAULT_PREFIX not in percentages:
            raise ValueError(f"the key {DEFAULT_PREFIX!r} is required")
        return percentages


def list_built_in_configs() -> list[str]:
    return sorted(path.stem for path in CONFIG_DIRECTORY.glob("[!_]*.toml"))


def load_config(source: str, overrides: Sequence[str] = ()) -> RecipeConfig:
    """`source` is a built-in name or a .toml file. Each override is one line of TOML."""
    table = _read_table(source, Path(), ())
    for override in overrides:
        table = _merge_tables(table, _parse_override(override))
    if isinstance(table["name"], str):
        table["name"] = table["name"].replace("{features}", str(table.get("features", "mfcc")))
    try:
        return RecipeConfig.model_validate(_fill_defaults(table, _make_default_config()))
    except ValidationError as error:
        detail = error.errors()[0]
        key = ".".join(map(str, detail["loc"]))
        is_unknown = detail["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        cause = "there is no such setting" if is_unknown else detail["msg"]
        raise PysvError(f"{source}: {key} is {detail['input']!r}: {cause}") from None


def set_step_count(config: RecipeConfig, step_count: int) -> RecipeConfig:
    """Sets the encoder's number of steps, and scales the spotter's by the same factor."""
    if not config.encoder or "ENCO" in config.reuse:
        raise PysvError(f"--steps is {step_count}, but {config.name} trains no encoder; use --set")
    changes: Table = {"encoder": replace(config.encoder, step_count=step_count)}
    if config.spotter:
        scaled = math.ceil(config.spotter.step_count * step_count / config.encoder.step_count)
        changes["spotter"] = replace(config.spotter, step_count=scaled)
    return config.model_copy(update=changes)


def _make_default_config() -> RecipeConfig:
    """With every stage, at its default settings."""
    stages = [key for key, field in RecipeConfig.model_fields.items() if field.default is None]
    return RecipeConfig.model_validate({"name": "default"} | {key: {} for key in stages})


def _fill_defaults(table: Table, defaults: object) -> Table:
    """Completes each nested table from its own default, which may differ from its class's: the
    spotter and the encoder have different augmentations."""
    filled = dict(table)
    for key, value in table.items():
        if isinstance(value, dict) and is_dataclass(default := getattr(defaults, key, None)):
            filled[key] = vars(default) | _fill_defaults(value, default)
    return filled


def _read_table(source: str, directory: Path, descendants: tuple[Path, ...]) -> Table:
    """Merges the file over the configuration that its key `base` names.

    The paths of weights files and of the base are relative to that file.
    """
    path = (
        directory / source
        if source.lower().endswith(".toml")
        else CONFIG_DIRECTORY / f"{source}.toml"
    )
    if not path.is_file():
        names = ", ".join(list_built_in_configs())
        raise PysvError(f"no configuration {source!r}; expected a .toml file or one of {names}")
    if path.resolve() in descendants:
        raise PysvError(f"{path}: the configuration is its own base")
    try:
        table: Table = {"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeError:
        raise PysvError(f"{path}: the file is not UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise PysvError(f"{path}: invalid TOML: {error}") from None
    for settings in table.values():
        for key, value in settings.items() if isinstance(settings, dict) else ():
            if isinstance(value, str) and is_weights_path(value):
                settings[key] = str(path.parent / value)
    if "base" not in table:
        return table
    base = _read_table(str(table.pop("base")), path.parent, (*descendants, path.resolve()))
    return _merge_tables(base, table)


def _parse_override(override: str) -> Table:
    """`KEY=VALUE`. A value that is not valid TOML is a string, since a shell removes quotes."""
    key, separator, value = override.partition("=")
    for line in (override, f"{key}='{value}'") if separator else ():
        try:
            return tomllib.loads(line)
        except tomllib.TOMLDecodeError:
            continue
    raise PysvError(f"--set is {override!r}; expected KEY=VALUE, such as encoder.step_count=1000")


def _merge_tables(base: Table, changes: Mapping[str, Any]) -> Table:
    """Merges nested tables key by key. `false` in place of a table or a string removes the key."""
    merged = dict(base)
    for key, value in changes.items():
        if value is False and isinstance(base.get(key), dict | str):
            del merged[key]
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge_tables(base[key], value)
        else:
            merged[key] = value
    return merged
