"""Execute an image on QEMU's Cortex-M55, which Unicorn lacks. qemu_monitor.c is the guest side."""

import shutil
import struct
import subprocess
import weakref
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pysv.device import toolchain
from pysv.device._hooks import ffi
from pysv.device.emulator.backend import EmulationError
from pysv.device.image import ElfImage
from pysv.device.targets import Target
from pysv.status import PysvError

_READ, _WRITE, _RUN = range(3)
_FRAME = struct.Struct("<4I8xI4x")  # An exception frame: four arguments and the entry point.
_COMMAND = (
    *("qemu-system-arm", "-M", "mps3-an547", "-display", "none", "-serial", "none"),
    *("-monitor", "none", "-icount", "shift=10,sleep=off"),
    *("-semihosting-config", "enable=on,target=native"),
)


@cache
def _build_monitor() -> tuple[Path, dict[str, int]]:
    source = Path(__file__).with_name("qemu_monitor.c")
    elf = toolchain.build_image([source], "cortex-m0plus", memory=source.with_suffix(".ld"))
    return elf, ElfImage(elf).addresses


def _stop_process(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()


class QemuBackend:
    """One QEMU process, which ends when this object is collected. It counts no cycles."""

    def __init__(self, image: ElfImage, target: Target) -> None:
        if not shutil.which(_COMMAND[0]):
            raise PysvError(f"the target {target.name} needs {_COMMAND[0]}, which is not installed")
        self._image, self._target = image, target
        monitor, self._monitor_addresses = _build_monitor()
        pipe = subprocess.PIPE
        self._process: Any = subprocess.Popen(
            [*_COMMAND, "-kernel", monitor], stdin=pipe, stdout=pipe, stderr=pipe
        )
        weakref.finalize(self, _stop_process, self._process)
        self._receive(8)
        self.write(*min(image.sections.items()))
        profiler_address = self._monitor_addresses["profiler"]
        self.write(profiler_address, bytes(ffi.sizeof("profiler_t")))
        self.set_marks({})

    def _send(self, kind: int, address: int, size: int) -> None:
        self._process.stdin.write(struct.pack("<3I", kind, address, size))

    def _receive(self, size: int) -> bytes:
        self._process.stdin.flush()
        data = self._process.stdout.read(size)
        if len(data) < size:
            cause = self._process.stderr.readline().decode(errors="replace").strip()
            raise EmulationError(
                f"{_COMMAND[0]} exited while emulating the {self._target.name}: {cause}"
            )
        return data

    def map_ram(self, address: int, size: int) -> None:
        """The whole address range of an image is already DDR."""

    def read(self, address: int, size: int) -> bytes:
        self._send(_READ, address, size)
        return self._receive(size)

    def write(self, address: int, data: bytes) -> None:
        self._send(_WRITE, address, len(data))
        self._process.stdin.write(data)

    def set_marks(self, stage_indices: Mapping[int, int]) -> None:
        code_address, code = min(self._image.sections.items())
        table = b"".join(
            struct.pack("<IH2s", address, stage, code[address - code_address :][:2])
            for address, stage in stage_indices.items()
        )
        self.write(self._monitor_addresses["marks"], table)
        self.write(self._monitor_addresses["mark_count"], struct.pack("<I", len(stage_indices)))

    def run(self, entry: int, arguments: Sequence[int]) -> int:
        addresses, stacked = self._image.addresses, arguments[4:]
        frame_address = ((addresses["stack_end"] - 4 * len(stacked)) & ~15) - _FRAME.size
        frame = _FRAME.pack(*[*arguments, 0, 0, 0, 0][:4], entry)
        self.write(frame_address, frame + struct.pack(f"<{len(stacked)}I", *stacked))
        self._send(_RUN, frame_address, frame_address - addresses["stack_start"])
        fault_status, result = struct.unpack("<2I", self._receive(8))
        if fault_status:
            cause = f"CFSR is {fault_status:#x}"
            raise EmulationError.from_address(self._target.name, self._image, result, cause)
        return result

    def read_profiler(self, stage_count: int) -> Any:
        profiler = ffi.new("profiler_t *")
        size = ffi.offsetof("profiler_t", "totals", 0) + stage_count * ffi.sizeof(
            profiler.totals[0]
        )
        ffi.memmove(profiler, self.read(self._monitor_addresses["profiler"], size), size)
        return profiler

    def reset_peak_stack(self) -> None:
        self.write(self._monitor_addresses["profiler"], bytes(4))
