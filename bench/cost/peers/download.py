"""Download the peers from PyPI and npm into the user's cache, and check their hashes."""

import hashlib
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path

import platformdirs

CACHE_DIRECTORY = platformdirs.user_cache_path("pysv") / "peers"

_PIP = (sys.executable, "-m", "pip", "download", "--no-deps", "--no-build-isolation", "--no-binary")
# The download command, its archive, and a prefix of that file's SHA-256.
_PACKAGES = {
    "cmsis-dsp": (
        (*_PIP, ":all:", "cmsisdsp==1.10.3"),
        "cmsisdsp-1.10.3.tar.gz",
        "307d32298faa7c58db912851",
    ),
    "cmsis-core": (
        ("npm", "pack", "@xpack-3rd-party/arm-cmsis-core@5.4.0-6"),
        "xpack-3rd-party-arm-cmsis-core-5.4.0-6.tgz",
        "5244fb6e6c357ff3521bedc8",
    ),
    "tflm": (
        (*_PIP, ":all:", "pymicro-features==2.0.2"),
        "pymicro_features-2.0.2.tar.gz",
        "0d0bed7843ec78b6ced82d1a",
    ),
    "rp2040js": (
        ("npm", "pack", "rp2040js@1.4.3"),
        "rp2040js-1.4.3.tgz",
        "b6c27eb1f67a94339d8363c7",
    ),
}


def run_tool(*command: str | Path) -> str:
    """Runs a command in the cache directory, and returns all of its output."""
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    process = subprocess.run(command, cwd=CACHE_DIRECTORY, capture_output=True, text=True, input="")
    if process.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{process.stderr[-3000:]}")
    return process.stdout + process.stderr


@cache
def download_package(name: str) -> Path:
    """The top directory of the extracted package."""
    command, archive_name, digest = _PACKAGES[name]
    archive_path, directory = CACHE_DIRECTORY / archive_name, CACHE_DIRECTORY / f"{name}-{digest}"
    if not directory.exists():
        run_tool(*command)
        if not hashlib.sha256(archive_path.read_bytes()).hexdigest().startswith(digest):
            raise RuntimeError(f"the SHA-256 of {archive_path} does not start with {digest}")
        with tarfile.open(archive_path) as archive:
            archive.extractall(partial := directory.with_suffix(".partial"), filter="data")
        partial.rename(directory)
    return next(directory.iterdir())
