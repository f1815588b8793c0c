"""Cross-compile and link C for a target. Every output is cached under a hash of its inputs."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pysv.device.targets import DEFAULT_TARGET, TARGETS
from pysv.extras import import_optional
from pysv.sources import CSRC_DIRECTORY, FIRMWARE_DIRECTORY
from pysv.status import PysvError

COMPILERS = ("zig", "gcc")  # These names select a cross compiler for any target.
SIMULATOR_MEMORY = FIRMWARE_DIRECTORY / "boards" / "simulator.ld"

_BASE_FLAGS = (
    *("-std=c99", "-g0", "-ffreestanding", "-fno-stack-protector", "-fno-unwind-tables"),
    *("-fomit-frame-pointer", "-ffunction-sections", "-fdata-sections"),
)
# Unless the caller chooses a level. The core unrolls where that pays; clang would double its size.
_OPTIMIZATION_FLAGS = ("-O2", "-fno-unroll-loops")
_MAX_SCRIPT_BYTES = 1 << 20
_INCLUDE = re.compile(rb'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


class BuildOptions(NamedTuple):
    """The arguments of `build_image` that a user chooses."""

    target: str = DEFAULT_TARGET
    compiler: str = "zig"
    flags: tuple[str, ...] = ()


class BuildError(PysvError):
    """The message is the first diagnostic; `log` is the compiler's whole output."""

    def __init__(self, log: str) -> None:
        pattern = "error|will not fit|undefined reference"
        errors = [line for line in log.splitlines() if re.search(pattern, line)]
        super().__init__(f"the build failed: {errors[0] if errors else log.strip()}")
        self.log = log
        self.add_note(log)


@dataclass(frozen=True)
class _Driver:
    compile_command: list[str]
    link_command: list[str]
    version: str
    is_gcc: bool = False

    @cached_property
    def identity(self) -> str:
        """A wrapper script reports its compiler's version, so the file itself counts too."""
        path = Path(shutil.which(self.compile_command[0]) or "")
        is_script = path.stat().st_size < _MAX_SCRIPT_BYTES
        return self.version + (hashlib.sha256(path.read_bytes()).hexdigest() if is_script else "")


def build_image(
    sources: Iterable[Path | str],
    target: str,
    keep: Iterable[str] = (),
    *,
    compiler: str = "zig",
    flags: Sequence[str] = (),
    memory: Path = SIMULATOR_MEMORY,
) -> Path:
    """An ELF image of the symbols in `keep`, any start-up code, and only what those reference.

    A source is a path, or C text. Any source may include "pysv.h", and headers by their path
    under csrc/. `compiler` is one of COMPILERS, or the command of a cross GCC or of a clang.
    `flags` override the defaults. `memory` is a linker script with the regions FLASH and RAM.
    """
    driver = _find_driver(compiler, target)
    has_level = any(flag.startswith("-O") for flag in flags)
    options = [*_BASE_FLAGS, *(() if has_level else _OPTIMIZATION_FLAGS), *flags]
    core_directories = [CSRC_DIRECTORY / "include", CSRC_DIRECTORY]
    directories = core_directories + _get_flag_paths(flags, "-I")
    forced_headers = [path for path in _get_flag_paths(flags, "-include") if path.is_file()]
    read_bytes = cache(Path.read_bytes)

    def compile_source(source: Path | str) -> Path:
        path = _write_cached_text(source, ".c") if isinstance(source, str) else source
        # Link-time optimization must not inline the core into the code that measures it.
        is_harness = any(flag.startswith("-flto") for flag in flags) and (
            not path.is_relative_to(CSRC_DIRECTORY)
        )
        command = [*driver.compile_command, *options, *["-fno-lto"] * is_harness]
        contents = _read_with_headers([path, *forced_headers], directories, read_bytes)
        includes = [f"-I{directory}" for directory in core_directories]
        return _build_cached(
            [driver.identity, *command[1:], path.name, *contents],
            ".o",
            lambda output: _run_tool([*command, *includes, "-c", path, "-o", output]),
        )

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        objects = list(pool.map(compile_source, [*sources, FIRMWARE_DIRECTORY / "memory.c"]))

    # EXTERN keeps a symbol, and the assignment makes a missing one an error.
    roots = "".join(f"EXTERN({name})\nKEPT_{name} = {name};\n" for name in keep)
    sections = (FIRMWARE_DIRECTORY / "sections.ld").read_text()
    script = _write_cached_text(memory.read_text() + sections + roots, ".ld")
    inputs = ["-Wl,--gc-sections", "-T", str(script), *map(str, objects)]
    # GCC's flags select its libgcc, and drive its link-time optimization.
    link = [*options, *inputs, "-nostdlib", "-lgcc"] if driver.is_gcc else ["-O2", *inputs]
    return _build_cached(
        [driver.identity, *driver.link_command[1:], *link],
        ".elf",
        lambda output: _run_tool([*driver.link_command, *link, "-o", output]),
    )


def parse_build_options(
    target: str | None, compiler: str | None, cflags: str | None
) -> BuildOptions:
    """None selects a default. `cflags` is split as a shell would split it."""
    try:
        flags = tuple(shlex.split(cflags or ""))
    except ValueError as error:
        raise PysvError(f"cflags is {cflags!r}, which cannot be split: {error}") from None
    return BuildOptions(target or DEFAULT_TARGET, compiler or "zig", flags)


def get_compiler_version(compiler: str, target: str) -> str:
    return _find_driver(compiler, target).version.splitlines()[0]


@cache
def _find_driver(compiler: str, target: str) -> _Driver:
    if target not in TARGETS:
        raise PysvError(f"no target '{target}': choose from {', '.join(TARGETS)}")
    if compiler == "zig":
        zig = str(Path(import_optional("ziglang", "sim").__file__).with_name("zig"))
        command = [zig, "cc", *TARGETS[target].zig_flags.split()]
        version = f"zig {_run_tool([zig, 'version'])}"
        return _Driver([*command, "-fno-sanitize=undefined"], command, version)

    gcc, *machine_flags = TARGETS[target].gcc_command.split()
    command = [gcc] if compiler == "gcc" else [compiler]
    if not shutil.which(command[0]):
        command = shlex.split(command[0]) or [""]  # A command with arguments.
    if not shutil.which(command[0]):
        raise PysvError(f"the compiler '{command[0]}' is not installed")
    version = _run_tool([*command, "--version"])
    architecture = "arm" if TARGETS[target].is_thumb else "riscv"
    if "clang" in version:  # It may have no linker or run-time library for the target.
        triple = "arm-none-eabi" if TARGETS[target].is_thumb else "riscv32-unknown-elf"
        linker = _find_driver("zig", target)
        command = [*command, f"--target={triple}", *machine_flags]
        return _Driver(command, linker.link_command, version + linker.version)
    if not (machine := _run_tool([*command, "-dumpmachine"]).strip()).startswith(architecture):
        raise PysvError(
            f"the compiler '{compiler}' builds for {machine or 'an unknown machine'}, not for "
            f"{target}: use zig, gcc, a clang, or a cross GCC such as {gcc}"
        )
    return _Driver([*command, *machine_flags], [*command, *machine_flags], version, is_gcc=True)


def _get_flag_paths(flags: Sequence[str], option: str) -> list[Path]:
    """The values of `option`, whether attached to it or in the next argument."""
    return [
        Path(flag.removeprefix(option) or following)
        for flag, following in pairwise([*flags, ""])
        if flag.startswith(option)
    ]


def _read_with_headers(
    sources: list[Path], directories: list[Path], read_bytes: Callable[[Path], bytes]
) -> list[bytes]:
    """The contents of `sources`, and of every header that they include in quotes."""
    paths = [source.resolve() for source in sources]
    for path in paths:
        for name in _INCLUDE.findall(read_bytes(path)):
            candidates = (directory / name.decode() for directory in [path.parent, *directories])
            header = next((each.resolve() for each in candidates if each.is_file()), None)
            if header and header not in paths:
                paths.append(header)
    return [read_bytes(path) for path in paths]


def _write_cached_text(text: str, suffix: str) -> Path:
    return _build_cached([text], suffix, lambda output: output.write_text(text))


def _build_cached(
    inputs: Iterable[str | bytes], suffix: str, build: Callable[[Path], object]
) -> Path:
    """The file that `build` writes from `inputs`. It is created atomically."""
    digest = hashlib.sha256()
    for part in inputs:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    directory = import_optional("platformdirs", "sim").user_cache_path("pysv", ensure_exists=True)
    path = directory / (digest.hexdigest()[:32] + suffix)
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=directory) as temporary_directory:
            temporary_path = Path(temporary_directory) / path.name
            build(temporary_path)
            temporary_path.replace(path)
    return path


def _run_tool(command: Sequence[str | Path]) -> str:
    process = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if process.returncode:
        raise BuildError(process.stderr)
    return process.stdout
