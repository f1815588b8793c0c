"""Run an ELF image on an emulated processor, and count its instructions, cycles and stack."""

import ctypes
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pysv.device.emulator.backend import Backend, EmulationError
from pysv.device.emulator.qemu_backend import QemuBackend
from pysv.device.emulator.unicorn_backend import UnicornBackend
from pysv.device.image import ElfImage
from pysv.device.targets import TARGETS
from pysv.status import PysvError

__all__ = ["CallResult", "EmulationError", "Emulator"]


@dataclass(frozen=True)
class CallResult:
    result: int  # The return register, as an int32.
    instructions: int
    cycles: int | None  # None if the target has no timing table.
    stack_bytes: int


class Emulator:
    """A processor with an image from `toolchain.build_image`. Memory persists between calls.

    An unaligned access faults on the Cortex-M0+. With `strict`, which is slower, it does on RV32.
    """

    def __init__(self, elf: Path, target: str, *, strict: bool = True) -> None:
        self.image = ElfImage(elf)
        self.target = TARGETS[target]
        self._backend: Backend = (
            UnicornBackend(self.image, self.target, strict)
            if self.target.unicorn_cpu
            else QemuBackend(self.image, self.target)
        )
        self._stage_names: list[str | None] = [None]
        self._marks: dict[int, int] = {}
        self._profiler: Any = None  # Valid until the next run.
        self.reset()

    def map_ram(self, address: int, size: int) -> None:
        """Adds zeroed RAM, in whole pages."""
        self._backend.map_ram(address, size)

    def reset(self) -> None:
        """Initializes the static variables, as start-up code would, and frees the spare RAM."""
        start = self.image.addresses["data_start"]
        self._free_address = self.image.addresses["spare_start"]
        initial_data = self.image.sections.get(start, b"")
        self.write(start, initial_data.ljust(self._free_address - start, b"\0"))

    def read(self, address: int, size: int) -> bytes:
        return self._backend.read(address, size)

    def write(self, address: int, data: Any) -> None:
        self._backend.write(address, bytes(data))

    def copy_to_ram(self, data: Any) -> int:
        """Copies a buffer to spare RAM, 8-byte aligned, and returns its address."""
        address, data = self._free_address, bytes(data)
        if len(data) > (free_bytes := self.image.addresses["spare_end"] - address):
            raise PysvError(f"{len(data):,} bytes exceed the emulator's {free_bytes:,} free bytes")
        self.write(address, data)
        self._free_address += len(data) + -len(data) % 8
        return address

    def call(self, function: str, *arguments: Any) -> CallResult:
        """Calls a C function. An int is passed as 32 bits. Anything else is a buffer, passed by
        address; a writable one, such as a bytearray or an array, receives the function's writes."""
        free_address = self._free_address
        words = [a if isinstance(a, int) else self.copy_to_ram(a) for a in arguments]
        entry = self.image.addresses[function]
        if entry not in self._marks:
            self.mark_stages({entry: function})
        instructions_before, cycles_before = self.instructions, self.cycles or 0
        self._backend.reset_peak_stack()
        result = self.run(entry, *words)
        for argument, address in zip(arguments, words, strict=True):
            if not isinstance(argument, int) and not (view := memoryview(argument)).readonly:
                view.cast("B")[:] = self.read(address, view.nbytes)
        self._free_address = free_address
        cycles = None if self.cycles is None else self.cycles - cycles_before
        return CallResult(result, self.instructions - instructions_before, cycles, self.stack_bytes)

    def run(self, entry: int, *arguments: int) -> int:
        """Executes the function at the address `entry`, and returns its result as an int32."""
        self._profiler = None
        result = self._backend.run(entry, [argument & 0xFFFFFFFF for argument in arguments])
        return ctypes.c_int32(result).value

    def mark_stages(self, stages: Mapping[int, str | None]) -> None:
        """Attributes the function at each address, with its callees, to a stage. The innermost
        mark applies. Code under the stage None, or under no mark, is not measured."""
        for address, stage in stages.items():
            if stage not in self._stage_names:
                self._stage_names.append(stage)
            self._marks[address] = self._stage_names.index(stage)
        self._backend.set_marks(self._marks)

    def unmark_stages(self) -> None:
        """Stops measuring. The totals are kept."""
        self._marks.clear()
        self._backend.set_marks(self._marks)

    def _get_profiler(self) -> Any:
        if self._profiler is None:
            self._profiler = self._backend.read_profiler(len(self._stage_names))
        return self._profiler

    def _get_stage_totals(self, field: str) -> dict[str, int]:
        totals = self._get_profiler().totals
        return {name: getattr(totals[i], field) for i, name in enumerate(self._stage_names) if name}

    @property
    def stage_instructions(self) -> dict[str, int]:
        return self._get_stage_totals("instructions")

    @property
    def stage_cycles(self) -> dict[str, int] | None:
        """Estimates from the target's timing table; None if it has none."""
        return self._get_stage_totals("cycles") if self.target.timing_model else None

    @property
    def instructions(self) -> int:
        return sum(self.stage_instructions.values())

    @property
    def cycles(self) -> int | None:
        return None if (stages := self.stage_cycles) is None else sum(stages.values())

    @property
    def stack_bytes(self) -> int:
        """The peak stack use of the measured code."""
        return self._get_profiler().peak_stack

    def count_by_function(self, *, cycles: bool = False) -> Counter[str]:
        """Instructions, or cycles, in each function's own body, whether measured or not."""
        if not isinstance(self._backend, UnicornBackend):
            raise PysvError(f"the target {self.target.name} is counted only by marked stage")
        counts: Counter[str] = Counter()
        for address, instruction_count, cycle_count in self._backend.iterate_blocks():
            counts[self.image.find_function(address)] += (
                cycle_count if cycles else instruction_count
            )
        return counts
