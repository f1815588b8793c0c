"""Execute an image in Unicorn, with native hooks that count each basic block."""

import ctypes
import mmap
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pysv.device._hooks import ffi, lib
from pysv.device.emulator.backend import PAGE_SIZE, EmulationError
from pysv.device.image import ElfImage
from pysv.device.targets import Target
from pysv.extras import import_optional

_RETURN_ADDRESS = 0x1000  # Outside the image. A called function returns here.

# A few minutes of emulation. A miscompiled loop may never end, and Unicorn ignores Ctrl-C.
MAX_BLOCKS_PER_RUN = 4_000_000_000


def _to_address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


class UnicornBackend:
    """With `check_alignment`, which is slower, an unaligned access faults on RV32 too."""

    def __init__(self, image: ElfImage, target: Target, check_alignment: bool) -> None:
        self._image, self._target = image, target
        self._unicorn = unicorn = import_optional("unicorn", "sim")
        if target.is_thumb:
            constants, prefix = unicorn.arm_const, "UC_ARM_REG_"
            self._uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            registers = "PC SP LR R0 R1 R2 R3"
        else:
            constants, prefix = unicorn.riscv_const, "UC_RISCV_REG_"
            self._uc = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            registers = "PC SP RA A0 A1 A2 A3 A4 A5 A6 A7"
        self._uc.ctl_set_cpu_model(getattr(constants, str(target.unicorn_cpu)))
        self._pc, self._sp, self._link, *self._argument_registers = (
            getattr(constants, prefix + name) for name in registers.split()
        )
        self._mapped_buffers: list[Any] = []
        self._marked_addresses: list[int] = []
        self._state = ffi.new("hook_state_t *")
        self._load_image()
        self._add_hooks(check_alignment and not target.is_thumb)

    def _load_image(self) -> None:
        unicorn, addresses, state = self._unicorn, self._image.addresses, self._state
        state.code_address, code = min(self._image.sections.items())
        executable = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
        self._uc.mem_map(_RETURN_ADDRESS, PAGE_SIZE, executable)
        self._uc.mem_map(state.code_address, len(code) + -len(code) % PAGE_SIZE, executable)
        self.write(state.code_address, code)
        state.code_size = self._image.code_end - state.code_address
        state.sites = self._sites = ffi.new("code_site_t[]", state.code_size // 2 + 1)
        state.code = self._code = ffi.from_buffer("uint16_t[]", code)
        state.stack_address = addresses["stack_start"]
        ram = self.map_ram(state.stack_address, addresses["spare_end"] - state.stack_address)
        state.stack = ffi.cast("uint32_t *", ram)

    def _add_hooks(self, check_alignment: bool) -> None:
        # Unicorn's Python binding takes only Python hooks, so these go directly to its library.
        unicorn, library = (
            self._unicorn,
            import_optional("unicorn.unicorn_py3.unicorn", "sim").uclib,
        )
        state = self._state
        state.read_register, state.stop = (
            ffi.cast("void *", ctypes.cast(function, ctypes.c_void_p).value)
            for function in (library.uc_reg_read, library.uc_emu_stop)
        )
        state.sp_register, state.link_register = self._sp, self._link
        state.timing_model = getattr(lib, str(self._target.timing_model))
        hook_types = {"count_block": unicorn.UC_HOOK_BLOCK}
        if check_alignment:
            hook_types["check_alignment"] = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
        for name, hook_type in hook_types.items():
            handle, hook = ctypes.byref(ctypes.c_size_t()), _to_address(ffi.addressof(lib, name))
            arguments = handle, hook_type, hook, _to_address(state), 1, 0
            if error := library.uc_hook_add(self._uc._uch, *arguments):
                raise unicorn.UcError(error)

    def map_ram(self, address: int, size: int) -> Any:
        memory = ffi.from_buffer(mmap.mmap(-1, size))
        access = self._unicorn.UC_PROT_READ | self._unicorn.UC_PROT_WRITE
        self._uc.mem_map_ptr(address, size, access, _to_address(memory))
        self._mapped_buffers.append(memory)
        return memory

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._uc.mem_read(address, size))

    def write(self, address: int, data: bytes) -> None:
        self._uc.mem_write(address, data)

    def set_marks(self, stage_indices: Mapping[int, int]) -> None:
        for address in {*self._marked_addresses, *stage_indices}:
            site = self._sites[(address - self._state.code_address) // 2]
            site.marked_stage = 1 + stage_indices.get(address, -1)
        self._marked_addresses = list(stage_indices)

    def run(self, entry: int, arguments: Sequence[int]) -> int:
        state, thumb_bit = self._state, int(self._target.is_thumb)
        stacked = arguments[len(self._argument_registers) :]
        sp = (self._image.addresses["stack_end"] - 4 * len(stacked)) & ~15
        self.write(sp, struct.pack(f"<{len(stacked)}I", *stacked))
        for register, argument in zip(self._argument_registers, arguments, strict=False):
            self._uc.reg_write(register, argument)
        self._uc.reg_write(self._sp, sp)
        self._uc.reg_write(self._link, _RETURN_ADDRESS | thumb_bit)
        state.profiler.depth = state.profiler.stage = state.profiler.base_sp = 0
        state.previous_site, state.unaligned_address = ffi.NULL, 0
        state.remaining_blocks = MAX_BLOCKS_PER_RUN
        try:
            self._uc.emu_start(entry | thumb_bit, _RETURN_ADDRESS)
        except self._unicorn.UcError as error:
            raise self._make_fault(str(error)) from None
        if state.unaligned_address:
            raise self._make_fault(f"unaligned access to {state.unaligned_address:#x}")
        if not state.remaining_blocks:
            raise self._make_fault(f"no return after {MAX_BLOCKS_PER_RUN:,} basic blocks")
        lib.count_block(ffi.cast("void *", self._uc._uch.value), _RETURN_ADDRESS, 0, state)
        return self._uc.reg_read(self._argument_registers[0])

    def _make_fault(self, cause: str) -> EmulationError:
        address = self._uc.reg_read(self._pc)
        return EmulationError.from_address(self._target.name, self._image, address, cause)

    def read_profiler(self, stage_count: int) -> Any:
        return self._state.profiler

    def reset_peak_stack(self) -> None:
        self._state.profiler.peak_stack = 0

    def iterate_blocks(self) -> Iterator[tuple[int, int, int]]:
        """The address, total instructions and total cycles of each basic block that has run."""
        for index, site in enumerate(self._sites):
            if site.instructions:
                yield self._state.code_address + 2 * index, site.instructions, site.cycles
