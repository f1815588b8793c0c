"""The core builds with MSVC's default C dialect, and links with link-time optimization."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from pysv.device.image import ElfImage
from pysv.sources import CSRC_DIRECTORY, list_core_sources
from tests.device.common import require_program

ROOT = Path(__file__).parents[2]
# Without /std:c11, MSVC has `inline`, mixed declarations and designated initializers, but neither
# `restrict` nor variable-length arrays. Clang's Windows target defines _MSC_VER and not __GNUC__.
MSVC_MODE = (
    "--target=x86_64-pc-windows-msvc -std=c99 -ffreestanding -fsyntax-only -Werror=vla "
    "-Drestrict=not_a_keyword"
)


def compile_like_msvc(*sources):
    require_program("clang")
    command = ["clang", *MSVC_MODE.split(), f"-I{CSRC_DIRECTORY / 'include'}", *sources]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_core_compiles_in_msvc_mode():
    result = compile_like_msvc(*list_core_sources())
    assert result.returncode == 0, result.stderr


def test_msvc_mode_rejects_restrict(tmp_path):
    (tmp_path / "a.c").write_text("void f(int *restrict values);")
    assert compile_like_msvc(tmp_path / "a.c").returncode != 0


@pytest.mark.parametrize("package", ["native", "device"])
def test_no_gcc_flags_are_passed_on_windows(package, monkeypatch):
    options = {}
    monkeypatch.setattr("cffi.FFI.cdef", lambda *_: None)
    monkeypatch.setattr("cffi.FFI.set_source", lambda *_, **keywords: options.update(keywords))
    monkeypatch.setattr("platform.libc_ver", lambda: ("", ""))
    monkeypatch.setattr(sys, "platform", "win32")
    runpy.run_path(str(ROOT / "pysv" / package / "_build.py"))
    assert options["sources"]
    assert not options["extra_compile_args"]
    assert not options.get("define_macros")


def test_an_lto_build_needs_only_the_documented_library_functions(tmp_path):
    """The build is hosted, as in an SDK, so GCC may replace a loop with a library call."""
    require_program("arm-none-eabi-gcc")
    command = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -O2 -flto -flto-partition=one -nostdlib -r"
    linked = tmp_path / "core.o"
    arguments = ["-flinker-output=nolto-rel", *list_core_sources(), "-lgcc", "-o", linked]
    subprocess.run([*command.split(), *arguments], check=True)
    assert "pysv_verify" in ElfImage(linked).addresses
    listing = subprocess.check_output(["arm-none-eabi-nm", "--undefined-only", linked], text=True)
    undefined = set(re.findall(r"\bU (\w+)", listing))
    documented = set(re.findall(r"`(mem\w+)`", (ROOT / "docs/reference/c.md").read_text()))
    assert undefined
    assert undefined <= documented
