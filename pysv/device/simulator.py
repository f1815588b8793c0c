"""The whole firmware in the emulator, behind the interface of a serial port."""

import struct
from collections.abc import Sequence

from pysv.device import firmware, toolchain
from pysv.device.emulator import Emulator
from pysv.session import Setup

_MAILBOX_BYTES = 1 << 16  # In each direction.

# A method's hooks run inside the calls that take samples, but come after the feature vectors.
_HOOK_STAGES = "model", "model", "spotter", "model", "model"
_HOOK_LISTER = """
#include "methods/stream.h"
extern const pysv_setup_t firmware_setup;
void list_hooks(uintptr_t *addresses)
{
    pysv_memory_requirements_t requirements = {0};
    firmware_setup.method->get_requirements(&firmware_setup, &requirements);
    addresses[0] = (uintptr_t)firmware_setup.method->process_block;
    addresses[1] = (uintptr_t)firmware_setup.method->end;
    addresses[2] = requirements.stream ? (uintptr_t)requirements.stream->push_frame : 0;
    addresses[3] = requirements.stream ? (uintptr_t)requirements.stream->end : 0;
    addresses[4] = requirements.stream ? (uintptr_t)requirements.stream->advance : 0;
}
"""
# Link-time optimization may inline these, and their cost then goes to the caller's stage.
_INNER_STAGES = {
    "pysv_resampler_process": "conversion",
    "pysv_compute_declipped_mel": "features",
    "scratch_write": None,
}
_ROOT_SYMBOLS = (
    *("firmware_boot", "simulator_exchange", "list_hooks"),
    *("simulator_now_ms", "simulator_lock_pin", "setup_button", "talk_button"),
)


class Simulator:
    """A board after power-on, whose flash starts with `flash` and is otherwise erased. Its clock
    advances only through `advance_clock`."""

    def __init__(
        self,
        setup: Setup,
        target: str,
        compiler: str = "zig",
        flags: Sequence[str] = (),
        *,
        strict: bool = False,
        flash: bytes = b"",
    ) -> None:
        sources = [*firmware.list_firmware_sources(setup, "simulator"), _HOOK_LISTER]
        elf = toolchain.build_image(sources, target, _ROOT_SYMBOLS, compiler=compiler, flags=flags)
        self.emulator = Emulator(elf, target, strict=strict)
        self.name = f"the simulated {target}"
        self._addresses = addresses = self.emulator.image.addresses
        self._received = b""
        self._storage_address, self._inbox = addresses["storage_start"], addresses["storage_end"]
        self._storage_size = self._inbox - self._storage_address
        self.emulator.map_ram(self._storage_address, self._storage_size + 2 * _MAILBOX_BYTES)
        self.emulator.write(self._storage_address, flash.ljust(self._storage_size, b"\xff"))
        self.reboot()

    def reboot(self) -> None:
        """Cycles the power: only the flash persists."""
        self.emulator.reset()
        self.emulator.run(self._addresses["firmware_boot"])

    def start_counting(self) -> None:
        """Attributes the core's calls to stages. The link and the flash driver are not counted."""
        addresses = self._addresses
        self.emulator.run(addresses["list_hooks"], self._inbox)
        hooks = memoryview(self.emulator.read(self._inbox, 4 * len(_HOOK_STAGES))).cast("I")
        stages = firmware.CORE_CALLS | firmware.WATCH_CALLS | _INNER_STAGES
        self.emulator.mark_stages(
            {addresses[name]: stage for name, stage in stages.items() if name in addresses}
            | {hook & ~1: stage for hook, stage in zip(hooks, _HOOK_STAGES, strict=True) if hook}
        )

    def advance_clock(self, milliseconds: int) -> None:
        clock = self._addresses["simulator_now_ms"]
        self.emulator.write(
            clock, struct.pack("<I", (self._read_word(clock) + milliseconds) % 2**32)
        )
        self.write(b"")

    def hold_setup_button(self, held: bool) -> None:
        self.emulator.write(self._addresses["setup_button"], bytes([held]))
        self.write(b"")

    def press_talk_button(self) -> None:
        self.emulator.write(self._addresses["talk_button"], b"\1")
        self.write(b"")

    @property
    def is_open(self) -> bool:
        """The state of the lock pin."""
        return bool(self._read_word(self._addresses["simulator_lock_pin"]))

    @property
    def flash(self) -> bytes:
        return self.emulator.read(self._storage_address, self._storage_size)

    def _read_word(self, address: int) -> int:
        return int.from_bytes(self.emulator.read(address, 4), "little")

    # The methods of pysv.device.link.Port.

    def write(self, data: bytes) -> None:
        outbox, entry = self._inbox + _MAILBOX_BYTES, self._addresses["simulator_exchange"]
        for start in range(0, len(data) or 1, _MAILBOX_BYTES):
            chunk = data[start : start + _MAILBOX_BYTES]
            self.emulator.write(self._inbox, chunk)
            size = self.emulator.run(entry, self._inbox, len(chunk), outbox, _MAILBOX_BYTES)
            self._received += self.emulator.read(outbox, size)

    def read(self) -> bytes:
        received, self._received = self._received, b""
        return received

    def close(self) -> None:
        pass
