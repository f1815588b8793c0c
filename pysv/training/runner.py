"""Runs one stage in its own directory, and skips it if that directory holds its result."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pysv.files import write_atomically
from pysv.formats.weights import Weights
from pysv.status import PysvError

type Progress = Callable[[int, int], None]  # Receives (completed count, total count).

_STATE_FILE = "stage.json"
_RECORDS_FILE = "records.psw"  # In the format of a weights file, so that `reuse` can name it.


@dataclass(frozen=True)
class StageResult:
    records: Mapping[str, bytes] = field(default_factory=dict)  # Of the weights file, by tag.
    summary: Mapping[str, Any] = field(default_factory=dict)  # JSON values, for the report.
    seconds: float = 0  # Wall time of the run that completed the stage.


def run_stage(
    directory: Path,
    action: Callable[[], StageResult],
    settings: Mapping[str, Any],
    input_checksums: Mapping[str, int],
    redo: bool = False,
) -> StageResult:
    """Calls `action`, which may keep checkpoints in `directory`, unless its result is there.

    `settings` (JSON values) and `input_checksums` (of earlier stages' records) determine the
    result. If `redo` is set or an input changed, the directory is emptied first. A changed setting
    is an error instead, so that a mistyped option cannot discard hours of training.
    """
    directory.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory.with_name(f".{directory.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise PysvError(f"{directory}: another process is running this stage") from None
    with lock:
        state = json.loads(json.dumps({"settings": settings, "inputs": input_checksums}))
        state_path, records_path = directory / _STATE_FILE, directory / _RECORDS_FILE
        if state_path.exists():
            stored = json.loads(state_path.read_text())
            if not redo:
                _check_settings(directory, stored["settings"], state["settings"])
            if redo or stored["inputs"] != state["inputs"]:
                shutil.rmtree(directory)
            elif "summary" in stored:
                records = Weights.load(records_path).records
                return StageResult(records, stored["summary"], stored["seconds"])
        directory.mkdir(exist_ok=True)
        _write_state(state_path, state)
        start_time = time.monotonic()
        result = action()
        seconds = round(time.monotonic() - start_time, 1)
        write_atomically(records_path, Weights.from_records(result.records).data)
        _write_state(state_path, state | {"summary": result.summary, "seconds": seconds})
        return StageResult(result.records, result.summary, seconds)


def _write_state(path: Path, state: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps(state, indent=2).encode() + b"\n")


def _check_settings(directory: Path, stored: dict[str, Any], current: dict[str, Any]) -> None:
    before, after = dict(flatten_mapping(stored)), dict(flatten_mapping(current))
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key):
            raise PysvError(
                f"{directory}: this stage was started with {key} = {before.get(key)}, not "
                f"{after.get(key)}; pass --redo {directory.name} to discard it, or use another "
                "--output-directory"
            )


def flatten_mapping(mapping: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings, with dotted keys."""
    for key, value in mapping.items():
        if isinstance(value, Mapping):
            yield from flatten_mapping(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
