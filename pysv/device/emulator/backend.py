"""The interface that Unicorn and QEMU both implement."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from pysv.device.image import ElfImage
from pysv.status import PysvError

PAGE_SIZE = 4096


class EmulationError(PysvError):
    """The emulated code crashed."""

    @classmethod
    def from_address(cls, target: str, image: ElfImage, address: int, cause: str) -> EmulationError:
        return cls(f"the emulated {target} faulted in {image.find_function(address)}: {cause}")


class Backend(Protocol):
    def map_ram(self, address: int, size: int) -> object:
        """Adds zeroed RAM, in whole pages."""

    def read(self, address: int, size: int) -> bytes: ...

    def write(self, address: int, data: bytes) -> None: ...

    def set_marks(self, stage_indices: Mapping[int, int]) -> None:
        """Replaces the marks: the stage index of the function at each address."""

    def run(self, entry: int, arguments: Sequence[int]) -> int:
        """Calls the function at `entry` with uint32 arguments, and returns its uint32 result."""

    def read_profiler(self, stage_count: int) -> Any:
        """The profiler_t, with at least `stage_count` valid totals."""

    def reset_peak_stack(self) -> None: ...
