"""Record the sizes that `pysv export` prints: python -m bench.cost.footprint

Code is what Zig links for enrollment and verification, tables included. Stack is the peak of the
self-test on the emulated chip, whose checksum must equal the desktop's. The ring is that of
`pysv cost` at the target's typical clock.
"""

import json

from pysv.benchmark.lock_cost import measure_ring_samples
from pysv.device.emulator import Emulator
from pysv.device.export.footprint import FOOTPRINT_PATH
from pysv.device.firmware import list_setup_sources
from pysv.device.image import ElfImage
from pysv.device.targets import TARGETS
from pysv.device.toolchain import BuildOptions, build_image
from pysv.methods import ALL_METHODS
from pysv.native.selftest import run_selftest
from pysv.session import Setup
from pysv.sources import list_core_sources

SESSION_CALLS = [
    f"pysv_{name}"
    for name in ("init", "begin", "push", "end", "profile_open", "verify", "profile_limit")
] + [f"pysv_enroll_{name}" for name in ("begin", "take", "percent", "finish")]
LOCK_CALLS = [
    f"pysv_lock_{name}"
    for name in ("init", "feed", "poll", "trigger", "setup_mode", "enroll", "delete")
]


def measure_method(setup: Setup, target: str) -> dict[str, int]:
    code = ElfImage(
        build_image(list_core_sources(), target, [*SESSION_CALLS, setup.method.c_symbol])
    )
    function = "pysv_compute_selftest_checksum"
    elf = build_image(list_setup_sources(setup), target, [function, "firmware_setup"])
    emulator, desktop = Emulator(elf, target, strict=False), run_selftest(setup)
    memory, checksum = bytes(desktop.memory_size), bytearray(4)
    setup_address = emulator.image.addresses["firmware_setup"]
    call = emulator.call(function, setup_address, memory, len(memory), checksum, bytearray(4))
    if call.result or int.from_bytes(checksum, "little") != desktop.checksum:
        raise AssertionError(f"{setup.method.name} failed its self-test on {target}")
    return {"code": code.flash_bytes, "stack": call.stack_bytes}


def measure_ring(setup: Setup, target: str) -> dict[str, int]:
    clock_mhz = TARGETS[target].typical_clock_mhz
    return {"ring_samples": measure_ring_samples(setup, BuildOptions(target), clock_mhz)}


def measure_lock(target: str) -> dict[str, int]:
    sources = [*list_core_sources(), '#include "pysv.h"\npysv_lock_t lock;\n']
    without_lock = ElfImage(build_image(sources, target, SESSION_CALLS))
    with_lock = ElfImage(build_image(sources, target, [*SESSION_CALLS, *LOCK_CALLS, "lock"]))
    code_bytes = with_lock.flash_bytes - without_lock.flash_bytes
    return {"code": code_bytes, "state": with_lock.static_ram_bytes}


def main() -> None:
    sizes = {}
    for setup in (Setup.of(name) for name, method in ALL_METHODS.items() if method.has_fixed_point):
        sizes[setup.method.name] = {
            target: measure_method(setup, target) | measure_ring(setup, target)
            for target in TARGETS
        }
    sizes["lock"] = {target: measure_lock(target) for target in TARGETS}
    rows = ",\n".join(f'  "{name}": {json.dumps(row)}' for name, row in sizes.items())
    FOOTPRINT_PATH.write_text(f"{{\n{rows}\n}}\n")
    print(rows)


if __name__ == "__main__":
    main()
