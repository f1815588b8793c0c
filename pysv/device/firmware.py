"""Build the lock firmware for a board, or the core alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pysv.device import toolchain
from pysv.device.emulator import Emulator
from pysv.device.image import ElfImage
from pysv.device.setups import format_c_setups
from pysv.device.targets import BOARDS
from pysv.params import HOP, SAMPLE_RATE
from pysv.session import Setup
from pysv.sources import FIRMWARE_DIRECTORY, list_core_sources
from pysv.status import PysvError, Refusal, Status

# Every call that enrollment and verification need, with the stage that it is attributed to.
CORE_CALLS = {
    "pysv_init": "setup",
    "pysv_begin": "features",
    "pysv_push": "features",
    "pysv_end": "features",
    "pysv_quality": "features",
    "pysv_profile_open": "profile",
    "pysv_verify": "model",
    "pysv_enroll_begin": "model",
    "pysv_enroll_take": "model",
    "pysv_enroll_contrast": "model",
    "pysv_enroll_finish": "model",
}
# The further calls of a setup with a phrase spotter.
WATCH_CALLS = {"pysv_watch": "model", "pysv_watch_poll": "features", "pysv_watch_end": "model"}

BOARD_DIRECTORY = FIRMWARE_DIRECTORY / "boards"
_MIN_RING_SAMPLES = 2 * HOP


@dataclass(frozen=True)
class FirmwareImage:
    elf: Path
    flash_bytes: int  # Without the store and the scratch flash.
    ram_bytes: int  # Static variables, work memory and the reserved stack.
    ring_samples: int  # In the remaining RAM.


def list_setup_sources(setup: Setup) -> list[Path | str]:
    """The core, and the definition of `firmware_setup`."""
    if not setup.method.has_fixed_point:
        raise PysvError(f"the method {setup.method.name} has no fixed-point form")
    return [*list_core_sources(), format_c_setups({"firmware_setup": setup})]


def list_firmware_sources(setup: Setup, board: str) -> list[Path | str]:
    """All of the firmware except start.c."""
    identifiers = (
        "#include <stdint.h>\n"
        f"const uint32_t firmware_method_id = {setup.method.id};\n"
        f"const uint32_t firmware_weights_id = {setup.weights.id}u;\n"
    )
    portable = sorted(FIRMWARE_DIRECTORY.glob("*.c"))
    return [
        *list_setup_sources(setup),
        identifiers,
        *(path for path in portable if path.name not in ("start.c", "memory.c")),
        BOARD_DIRECTORY / "emulated.c",
        BOARD_DIRECTORY / f"{board}.c",
    ]


def build_core(setup: Setup, target: str, compiler: str = "zig", flags: Sequence[str] = ()) -> Path:
    """What an application links to enroll and verify: the method, its tables and its weights."""
    keep = [
        *CORE_CALLS,
        *(WATCH_CALLS if setup.has_spotter else ()),
        "pysv_work_size",
        "firmware_setup",
    ]
    sources = list_setup_sources(setup)
    return toolchain.build_image(sources, target, keep, compiler=compiler, flags=flags)


def measure_core_size(
    setup: Setup, target: str, compiler: str = "zig", flags: Sequence[str] = ()
) -> tuple[int, int]:
    """The core's bytes of flash, and of RAM without the stack."""
    emulator = Emulator(build_core(setup, target, compiler, flags), target)
    work_bytes = emulator.call("pysv_work_size", emulator.image.addresses["firmware_setup"]).result
    if not work_bytes:
        raise Refusal(Status.BAD_WEIGHTS, setup.weights.name)
    return emulator.image.flash_bytes, work_bytes + emulator.image.static_ram_bytes


def build_board(
    setup: Setup, board: str, compiler: str = "zig", flags: Sequence[str] = ()
) -> FirmwareImage:
    """An image that boots on one of BOARDS. Raises PysvError if the method does not fit."""
    target = BOARDS[board].target
    prefix = f"the method {setup.method.name} does not fit the {board}: it needs"
    core_bytes, work_bytes = measure_core_size(setup, target, compiler, flags)
    try:
        elf = toolchain.build_image(
            [*list_firmware_sources(setup, board), FIRMWARE_DIRECTORY / "start.c"],
            target,
            compiler=compiler,
            flags=flags,
            memory=BOARD_DIRECTORY / f"{board}.ld",
        )
    except toolchain.BuildError as error:
        if "will not fit in region" not in error.log:
            raise
        raise PysvError(f"{prefix} {core_bytes} bytes of flash beside the lock") from None
    image = ElfImage(elf)
    addresses = image.addresses
    free_bytes = addresses["spare_end"] - addresses["spare_start"] - 2 * _MIN_RING_SAMPLES
    if work_bytes > free_bytes:
        raise PysvError(f"{prefix} {work_bytes} bytes of work memory, and {free_bytes} are free")
    ring_samples = min(_MIN_RING_SAMPLES + (free_bytes - work_bytes) // 2, SAMPLE_RATE)
    ram_bytes = addresses["spare_start"] - addresses["stack_start"] + work_bytes
    return FirmwareImage(elf, image.flash_bytes, ram_bytes, ring_samples)
