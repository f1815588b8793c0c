"""The sections and symbols of a linked ELF image."""

from bisect import bisect_right
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from pysv.extras import import_optional

_WRITABLE, _ALLOCATED = 1, 2  # Section flags.
_get_address = attrgetter("address")


@dataclass(frozen=True)
class Symbol:
    name: str
    address: int  # Without the Thumb bit.
    size: int
    is_function: bool


class ElfImage:
    def __init__(self, path: Path) -> None:
        with open(path, "rb") as file:
            elf = import_optional("elftools.elf.elffile", "sim").ELFFile(file)
            allocated = [s for s in elf.iter_sections() if s["sh_flags"] & _ALLOCATED]
            stored = [s for s in allocated if s["sh_type"] != "SHT_NOBITS" and s["sh_size"]]
            self.sections: dict[int, bytes] = {s["sh_addr"]: s.data() for s in stored}
            self.symbols = []
            for entry in elf.get_section_by_name(".symtab").iter_symbols():
                if entry.name.startswith("KEPT_"):  # An alias from the linker script.
                    continue
                is_function = entry["st_info"]["type"] == "STT_FUNC"
                address = entry["st_value"] & ~int(is_function)
                self.symbols.append(Symbol(entry.name, address, entry["st_size"], is_function))
        self.addresses = {symbol.name: symbol.address for symbol in self.symbols}
        self.functions = sorted((s for s in self.symbols if s.is_function), key=_get_address)
        self.flash_bytes = sum(map(len, self.sections.values()))
        self.static_ram_bytes = sum(
            s["sh_size"] for s in allocated if s["sh_flags"] & _WRITABLE and s.name != ".stack"
        )

    @property
    def code_end(self) -> int:
        """The address after the last function."""
        return max(function.address + function.size for function in self.functions)

    def find_function(self, address: int) -> str:
        """The name of the last function that starts at or before `address`."""
        index = bisect_right(self.functions, address, key=_get_address)
        return self.functions[index - 1].name if index else f"{address:#x}"
