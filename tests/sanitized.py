"""Builds C programs on the core, with every warning an error, under ASan and UBSan."""

import os
import shlex
import subprocess
from pathlib import Path

from pysv.device.setups import format_c_setups
from pysv.methods import METHODS
from pysv.session import Setup
from pysv.sources import CSRC_DIRECTORY, list_core_sources

WARNINGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
SANITIZERS = [
    "-g1",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
    "-DPYSV_POISON_GAPS",
]
COMPILER = shlex.split(os.environ.get("CC", "cc"))


def list_fixed_point_setups():
    return [Setup.of(name) for name, method in METHODS.items() if method.has_fixed_point]


def _format_setups_source():
    """Defines what tests/c/setups.h declares."""
    named = {
        f"{each.method.name.replace('-', '_')}_setup": each for each in list_fixed_point_setups()
    }
    challenge = {"challenge_setup": Setup.of("challenge")}  # It is not in all_setups.
    return (
        f"{format_c_setups(named | challenge)}\nconst size_t setup_count = {len(named)};\n"
        f"const pysv_setup_t *const all_setups[] = {{&{', &'.join(named)}}};\n"
    )


class CoreBuild:
    """The objects of the core and of its built-in setups, compiled once in `directory`."""

    def __init__(self, directory, compiler=COMPILER, flags=("-O1", *SANITIZERS)):
        self.directory = Path(directory)
        self.command = [*compiler, *WARNINGS, *flags, f"-I{CSRC_DIRECTORY / 'include'}"]
        setups = self.directory / "setups.c"
        setups.write_text(_format_setups_source())
        self.objects = [self._compile(source) for source in (*list_core_sources(), setups)]

    def _compile(self, source):
        target = self.directory / f"{source.parent.name}-{source.stem}.o"
        subprocess.run([*self.command, "-c", source, "-o", target], check=True)
        return target

    def build_program(self, main, *extra_sources, link=()):
        target = self.directory / main.stem
        objects = [self._compile(source) for source in (main, *extra_sources)]
        subprocess.run([*self.command, *link, *objects, *self.objects, "-o", target], check=True)
        return target
