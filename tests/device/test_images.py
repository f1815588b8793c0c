"""The symbols that the linked core has, and those that it must not have."""

import re
import subprocess

import pytest

from pysv.device import toolchain
from pysv.device.firmware import build_board, build_core
from pysv.device.image import ElfImage
from pysv.device.targets import TARGETS
from pysv.methods import METHODS
from pysv.session import Setup
from pysv.sources import CSRC_DIRECTORY, list_core_sources
from pysv.status import PysvError
from tests.device.common import FIXED_POINT_METHODS, require_program
from tests.sanitized import WARNINGS

FORBIDDEN = re.compile(r"__aeabi_([fd][a-z2]|c[fd]|u?[il]2[fd])|^__\w+[sdt]f\w*$|alloc|^free$|sbrk")


def find_forbidden_symbols(image):
    return [name for name in image.addresses if FORBIDDEN.search(name)]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("method", FIXED_POINT_METHODS)
def test_the_core_has_no_floats_heap_or_globals_and_one_method(method, target):
    image = ElfImage(build_core(Setup.of(method), target))
    assert find_forbidden_symbols(image) == []
    assert image.static_ram_bytes == 0
    assert [name for name, entry in METHODS.items() if entry.c_symbol in image.addresses] == [
        method
    ]


@pytest.mark.parametrize("target", ["cortex-m0plus", "rv32imc"])
def test_those_checks_detect_a_float_and_a_global(target):
    image = ElfImage(
        toolchain.build_image(["int g; int f(int x) { return g += x * 0.3f; }"], target, ["f"])
    )
    assert find_forbidden_symbols(image)
    assert image.static_ram_bytes


def test_a_method_that_is_too_big_for_a_board_is_refused():
    with pytest.raises(PysvError, match=r"does not fit the microbit: .* flash"):
        build_board(Setup.of("phrase"), "microbit")
    with pytest.raises(PysvError, match=r"does not fit the microbit: .* work memory"):
        build_board(Setup.of("vq"), "microbit")


def test_the_core_compiles_for_xtensa(tmp_path):
    require_program("xtensa-lx106-elf-gcc")
    command = [
        "xtensa-lx106-elf-gcc",
        *WARNINGS,
        "-Os",
        "-ffreestanding",
        f"-I{CSRC_DIRECTORY / 'include'}",
    ]
    linked = tmp_path / "core.o"
    subprocess.run([*command, "-nostdlib", "-r", *list_core_sources(), "-o", linked], check=True)
    image = ElfImage(linked)
    assert "pysv_verify" in image.addresses
    assert find_forbidden_symbols(image) == []
    assert image.static_ram_bytes == 0
