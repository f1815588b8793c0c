"""Only what pyproject.toml cannot say: the cffi extensions, and the C sources as package data."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithSources(build_py):
    """Copies the C sources to where pysv/sources.py finds them for exports and firmware."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            for directory in ("csrc", "firmware_sim"):
                copy = Path(self.build_lib, "pysv", directory)
                shutil.rmtree(copy, ignore_errors=True)  # Removes stale sources.
                shutil.copytree(directory, copy)


setup(
    cffi_modules=["pysv/native/_build.py:builder", "pysv/device/_build.py:builder"],
    cmdclass={"build_py": BuildWithSources},
    options={"bdist_wheel": {"py_limited_api": "cp315"}},
)
