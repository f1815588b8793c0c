"""Profiles and calibrations on disk. Every write is atomic."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from pysv.formats import profile, records, weights
from pysv.formats.calibration import MAGIC as CALIBRATION_MAGIC
from pysv.formats.profile import Profile
from pysv.session import Calibration, Setup
from pysv.status import PysvError, Refusal, error_context
from pysv.transaction import FilePath, Transaction, is_special_file, lock_file

PRIVATE_MODE = 0o600  # For voiceprints and recordings.

# Recreating these needs recordings, so only a file of the same type may replace one.
_PROTECTED_TYPES = {
    profile.MAGIC: "profile",
    CALIBRATION_MAGIC: "calibration",
    weights.MAGIC: "weights file",
}


def load_profile(path: FilePath) -> Profile:
    with error_context(os.fspath(path)):
        return Profile.from_bytes(records.read_file(path, profile.MAX_BYTES))


def save_profile(profile: Profile, path: FilePath, overwrite: bool = False) -> None:
    """Only the file's owner may read it."""
    with stage_profile(profile, path, overwrite):
        pass


@contextmanager
def stage_profile(profile: Profile, path: FilePath, overwrite: bool = False) -> Iterator[None]:
    """As save_profile, but commits only when the `with` block ends normally."""
    check_writable(path, profile.data[:4])
    with lock_output(path, overwrite), stage_file(path, profile.data, overwrite, PRIVATE_MODE):
        yield


def lock_output(path: FilePath, overwrite: bool = True) -> AbstractContextManager[None]:
    """lock_file, where it is needed: exclusive creation and devices cannot lose an update."""
    return lock_file(path) if overwrite and not is_special_file(path) else nullcontext()


def pack_calibration(calibration: Calibration, setup: Setup) -> bytes:
    return calibration.pack_file(setup.describe())


def save_calibration(calibration: Calibration, setup: Setup, path: FilePath) -> None:
    write_atomically(path, pack_calibration(calibration, setup))


def load_calibration(path: FilePath, setup: Setup) -> Calibration:
    """Refused unless it was made for this setup, or for an earlier release's in its place."""
    try:
        calibration = Calibration.unpack_file(records.read_file(path, profile.MAX_BYTES))
    except Refusal:
        raise PysvError(f"{path}: not a file from pysv calibrate, or a damaged one") from None
    setup.select_backend(calibration, f"{path}: the calibration")
    return calibration


def check_writable(path: FilePath, magic: bytes = b"", inputs: Iterable[FilePath] = ()) -> None:
    """Refuses an output that cannot be written, or that would destroy an input or a protected file.

    `magic` is the first four bytes of the new file, and `inputs` are the files it is made from.
    """
    directory = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise PysvError(f"{path}: this is a directory")
    if is_special_file(path):
        return
    if not (os.path.isdir(directory) and os.access(directory, os.W_OK)):
        raise PysvError(f"{path}: its directory does not exist or is not writable")
    if not os.path.isfile(path):
        return
    old_magic = records.read_file(path, 4)
    if (file_type := _PROTECTED_TYPES.get(old_magic)) and old_magic != magic:
        raise PysvError(f"{path}: this is a {file_type}, which only a {file_type} may replace")
    if any(os.path.exists(other) and os.path.samefile(path, other) for other in inputs):
        raise PysvError(f"{path}: this file is an input, so choose another name for the output")


@contextmanager
def stage_file(
    path: FilePath, data: bytes, overwrite: bool = True, mode: int = 0o666
) -> Iterator[None]:
    """A Transaction of one file: it is committed when the `with` block ends normally."""
    check_writable(path, data[:4])
    with Transaction() as transaction:
        transaction.write(path, data, overwrite, mode)
        yield


def write_atomically(
    path: FilePath, data: bytes, overwrite: bool = True, mode: int = 0o666
) -> None:
    with stage_file(path, data, overwrite, mode):
        pass
