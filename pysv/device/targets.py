"""The processors and boards that firmware is built for."""

import shlex
from dataclasses import dataclass

from pysv.methods import DEFAULT_METHOD


@dataclass(frozen=True)
class Target:
    name: str
    zig_flags: str  # For `zig cc`.
    gcc_command: str  # The cross GCC and its machine flags, which clang also accepts.
    unicorn_cpu: str | None  # None if it runs in QEMU.
    timing_model: str | None  # A timing_model_t; None if cycles are not estimated.
    typical_clock_mhz: int
    is_thumb: bool = True


_TARGETS = (
    Target(
        "cortex-m0plus",
        "-target thumb-freestanding-eabi -mcpu=cortex_m0plus",
        "arm-none-eabi-gcc -mthumb -mcpu=cortex-m0plus",
        "UC_CPU_ARM_CORTEX_M0",
        "TIMING_CORTEX_M0PLUS",
        133,
    ),
    Target(
        "cortex-m4",
        "-target thumb-freestanding-eabihf -mcpu=cortex_m4+vfp4d16sp",
        "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
        "UC_CPU_ARM_CORTEX_M4",
        "TIMING_CORTEX_M4",
        64,
    ),
    Target(
        "rv32imc",
        "-target riscv32-freestanding-none -mcpu=generic_rv32+m+c",
        "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32",
        "UC_CPU_RISCV32_SIFIVE_E31",
        "TIMING_IBEX",
        160,
        is_thumb=False,
    ),
    Target(
        "cortex-m55",
        "-target thumb-freestanding-eabihf -mcpu=cortex_m55+mve_fp",
        "arm-none-eabi-gcc -mthumb -mcpu=cortex-m55 -mfloat-abi=hard",
        None,
        None,
        160,
    ),
)
TARGETS = {target.name: target for target in _TARGETS}
DEFAULT_TARGET = "cortex-m4"


@dataclass(frozen=True)
class Machine:
    """A board that QEMU emulates. firmware_sim/boards/ has a .c and a .ld file of its name."""

    target: str
    qemu_command: str
    default_method: str = DEFAULT_METHOD

    def format_qemu_command(self, elf: str, port: int) -> str:
        """The shell command that boots an image, with its serial port on loopback."""
        serial = f"tcp:127.0.0.1:{port},server=on,wait=off,nodelay=on"
        return f"{self.qemu_command} -display none -serial {serial} -kernel {shlex.quote(elf)}"


BOARDS = {
    "microbit": Machine("cortex-m0plus", "qemu-system-arm -M microbit", "phrase-lite"),
    "mps2-an386": Machine("cortex-m4", "qemu-system-arm -M mps2-an386"),
    "mps3-an547": Machine("cortex-m55", "qemu-system-arm -M mps3-an547"),
    "riscv-virt": Machine("rv32imc", "qemu-system-riscv32 -M virt -bios none"),
}
