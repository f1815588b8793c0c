"""Check the Cortex-M0+ timing table against the cycle count of the emulator rp2040js."""

import json
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from bench.cost.peers.download import download_package, run_tool
from pysv.device.emulator import Emulator
from pysv.device.firmware import list_setup_sources
from pysv.device.toolchain import build_image
from pysv.native.selftest import run_selftest
from pysv.session import Setup

MAX_DIFFERENCE = 0.03
_TARGET = "cortex-m0plus"
_WORKLOAD = """
#include "selftest/selftest.h"
extern const pysv_setup_t firmware_setup;
static uint32_t memory[%d / 4];
uint32_t run_workload(void)
{
    uint32_t checksum = 0;
    size_t size;
    pysv_compute_selftest_checksum(&firmware_setup, memory, sizeof memory, &checksum, &size);
    return checksum;
}
"""


class CycleComparison(NamedTuple):
    instructions: int
    table_cycles: int
    rp2040js_cycles: int

    @property
    def relative_difference(self) -> float:
        return self.table_cycles / self.rp2040js_cycles - 1


def compare_cycles(method: str) -> CycleComparison:
    """Both emulators run one image, which enrolls and verifies synthetic speech."""
    setup, script = Setup.of(method), Path(__file__).with_name("rp2040.mjs")
    desktop = run_selftest(setup)
    sources = [*list_setup_sources(setup), _WORKLOAD % desktop.memory_size]
    elf = build_image(sources, _TARGET, ["run_workload"], memory=script.with_suffix(".ld"))
    emulator = Emulator(elf, _TARGET)
    call, image = emulator.call("run_workload"), emulator.image
    with NamedTemporaryFile() as flash:
        flash.write(min(image.sections.items())[1])
        flash.flush()
        addresses = (str(image.addresses[name]) for name in ("run_workload", "stack_end"))
        output = run_tool("node", script, download_package("rp2040js"), flash.name, *addresses)
    peer = json.loads(output)
    assert call.result % 2**32 == peer["result"] % 2**32 == desktop.checksum
    assert call.instructions == peer["instructions"]
    return CycleComparison(call.instructions, call.cycles or 0, peer["cycles"])
