"""The ring buffer has a memory barrier with compilers other than GCC."""

import subprocess

import pytest

from pysv.sources import CSRC_DIRECTORY

CORTEX_M4 = ["--target=thumbv7em-none-eabi", "-U__GNUC__"]


@pytest.mark.parametrize(
    ("flags", "instruction"),
    [
        (["--target=aarch64-pc-windows-msvc"], "stlxr"),
        (["--target=x86_64-pc-windows-msvc"], "lock"),
        ([*CORTEX_M4, "-std=c11"], "dmb"),
        ([*CORTEX_M4, "-std=c99"], "blx"),
        ([*CORTEX_M4, "-std=c99", '-DPYSV_MEMORY_FENCE()=__asm__("dsb")'], "dsb"),
    ],
)
def test_the_ring_compiles_to_a_barrier(flags, instruction):
    source = CSRC_DIRECTORY / "lock" / "ring.c"
    command = ["clang", *flags, "-ffreestanding", "-O2", "-Werror", "-S", source, "-o", "-"]
    assert f"\t{instruction}" in subprocess.check_output(command, text=True)
