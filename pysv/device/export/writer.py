"""Writes an exported library to a directory, and leaves the user's own files unchanged."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pysv.device.export.library import CORE_DIRECTORY, HEADER_PATH, PROFILE_PATH
from pysv.files import PRIVATE_MODE, check_writable
from pysv.status import PysvError
from pysv.transaction import Transaction


@contextmanager
def stage_library(directory: Path, files: Mapping[str, str], replace: bool) -> Iterator[None]:
    """Commits `files` when the `with` block ends normally, and otherwise changes nothing.

    `directory` must have no visible files or, with `replace`, hold an earlier export.
    """
    _check_directory(directory, replace)
    contents = {directory / name: text.encode() for name, text in files.items()}
    # Some build systems compile every file in the core's directory, so stale ones must go.
    old_paths = (directory / CORE_DIRECTORY).rglob("*")
    stale_paths = [path for path in old_paths if not path.is_dir() and path not in contents]
    with Transaction() as transaction:
        for path in stale_paths:
            transaction.remove(path)
        for path, data in contents.items():
            transaction.make_directory(path.parent)
            check_writable(path)
            mode = PRIVATE_MODE if path == directory / PROFILE_PATH else 0o666
            transaction.write(path, data, mode=mode)
        yield


def _check_directory(directory: Path, replace: bool) -> None:
    if not directory.exists():
        return
    if not directory.is_dir():
        raise PysvError(f"{directory}: this is not a directory")
    if all(path.name.startswith(".") for path in directory.iterdir()):
        return
    has_export = (directory / CORE_DIRECTORY / "exported").is_dir()
    if not (has_export and (directory / HEADER_PATH).is_file()):
        raise PysvError(f"{directory}: the directory holds other files: choose a new or empty one")
    if not replace:
        raise PysvError(f"{directory}: it holds an earlier export: give --force to replace that")
