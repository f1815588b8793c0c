"""All-or-nothing changes to files, and the lock that serializes a read-modify-write."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

lazy import filelock

from pysv.status import PysvError

type FilePath = str | os.PathLike[str]

LOCK_TIMEOUT_S = 300


class _Change(NamedTuple):
    name: str  # As the caller gave it, for error messages.
    target: str
    staged: str | None  # The temporary file that replaces `target`; None removes `target`.
    overwrite: bool


class Transaction:
    """Stages changes in temporary files, and commits them when the `with` block ends normally.

    An exception in the block or in the commit leaves every existing file unchanged. A command
    prints its result inside the block, so that a failure to print also changes nothing.
    """

    def __init__(self) -> None:
        self._changes: list[_Change] = []
        self._rollback = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with self._rollback:
            if error_type is None:
                backups = self._commit()
                self._rollback.pop_all()
                for backup in backups:
                    _remove_quietly(backup)

    def make_directory(self, path: Path) -> None:
        """Creates `path` and its parents at once. A rollback removes the new ones."""
        for directory in reversed([path, *path.parents]):
            if not directory.is_dir():
                directory.mkdir()
                self._rollback.callback(_remove_quietly, directory)

    def write(self, path: FilePath, data: bytes, overwrite: bool = True, mode: int = 0o666) -> None:
        """Follows symbolic links. A device or a pipe cannot be staged, and is written at once."""
        name, target = os.fspath(path), os.path.realpath(path)
        with _name_os_error(name):
            if overwrite and is_special_file(path):
                Path(path).write_bytes(data)
                return
            staged = _make_temporary_name(target)
            self._rollback.callback(_remove_quietly, staged)
            with open(staged, "xb", opener=lambda file, flags: os.open(file, flags, mode)) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        self._changes.append(_Change(name, target, staged, overwrite))

    def remove(self, path: FilePath) -> None:
        self._changes.append(_Change(os.fspath(path), os.fspath(path), None, True))

    def _commit(self) -> list[str]:
        """Applies each change with its undo action, and returns the backup files."""
        backups = []
        for change in self._changes:
            name, target, staged, overwrite = change
            with _name_os_error(name):
                existed = os.path.lexists(target)
                # Nothing can fail after the last change, so it stays one atomic rename.
                needs_backup = not staged or change is not self._changes[-1]
                if existed and overwrite and needs_backup:
                    backups.append(_make_temporary_name(target))
                    self._rollback.callback(_restore_backup, backups[-1], target)
                    os.rename(target, backups[-1])
                if staged:
                    (os.replace if overwrite else _rename_exclusively)(staged, target)
                    if not existed:
                        self._rollback.callback(_remove_quietly, target)
        return backups


@contextmanager
def lock_file(path: FilePath) -> Iterator[None]:
    """Excludes other processes and threads that lock `path`. One thread may nest the calls."""
    directory, name = os.path.split(os.path.realpath(path))
    if not os.path.isdir(directory):  # filelock would create it.
        raise PysvError(f"{path}: its directory does not exist")
    # This kind of lock leaves no file behind, and is taken over from a process that has died.
    lock_path = os.path.join(directory, f".{name[:50]}.lock")
    lock = filelock.SoftFileLock(lock_path, LOCK_TIMEOUT_S, is_singleton=True)
    with ExitStack() as stack:
        with _name_os_error(os.fspath(path)):
            try:
                stack.enter_context(lock)
            except filelock.Timeout:
                cause = f"another program has held {lock_path} for {LOCK_TIMEOUT_S} s"
                raise PysvError(f"{path}: {cause}") from None
        yield


def is_special_file(path: FilePath) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def _name_os_error(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PysvError(f"{name}: {error.strerror}") from None


def _make_temporary_name(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".pysv-{os.urandom(8).hex()}")


def _rename_exclusively(source: str, target: str) -> None:
    """Raises FileExistsError if `target` exists."""
    try:
        os.link(source, target)
    except OSError:  # The target exists, or the file system has no hard links, as on FAT.
        open(target, "xb").close()
        os.replace(source, target)
    _remove_quietly(source)


def _restore_backup(backup: str, target: str) -> None:
    if os.path.lexists(backup):
        os.replace(backup, target)


def _remove_quietly(path: FilePath) -> None:
    with suppress(OSError):
        (os.rmdir if Path(path).is_dir(follow_symlinks=False) else os.remove)(path)
