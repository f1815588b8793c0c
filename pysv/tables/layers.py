"""The limits and the byte layout of a stack of int8 temporal convolutions.

    table       for each layer: outputs, span, shift
    matrices    for each layer: a scale for each output (24-bit bias, 7-bit gain), then the weights

A layer maps x to clamp((weights @ x + bias) * gain >> shift, 0, MAX_ACTIVATION).
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pysv.status import Refusal, Status

MAX_ACTIVATION = 127
MAX_COUNT = 8
MAX_STRIDE = 4
MAX_SPAN = 8
MAX_CHANNELS = 256
MAX_WIDTH = 512
WIDTH_MULTIPLE = 16

_TABLE_ENTRY = struct.Struct("<H2B")


@dataclass(frozen=True)
class Matrix:
    weights: NDArray[np.int8]  # (outputs, width)
    bias: NDArray[np.int32]  # 24 bits.
    gain: NDArray[np.int32]  # 7 bits.
    shift: int = 0
    span: int = 1  # The input is this many consecutive rows, the oldest first.

    def pack(self) -> bytes:
        return (self.bias << 8 | self.gain).astype("<i4").tobytes() + self.weights.tobytes()


def pack_table(layers: Sequence[Matrix]) -> bytes:
    return b"".join(_TABLE_ENTRY.pack(len(each.weights), each.span, each.shift) for each in layers)


def require_valid(condition: bool) -> None:
    """Refuses a weights record for which `condition` is false."""
    if not condition:
        raise Refusal(Status.BAD_WEIGHTS)


class RecordReader:
    """Reads a weights record from front to back, and refuses one that is truncated."""

    def __init__(self, record: bytes) -> None:
        self._record = record
        self._offset = 0

    def read_bytes(self, size: int) -> bytes:
        self._offset += size
        require_valid(self._offset <= len(self._record))
        return self._record[self._offset - size : self._offset]

    def read_fields(self, layout: struct.Struct) -> tuple[Any, ...]:
        return layout.unpack(self.read_bytes(layout.size))

    def read_rows(self, count: int, width: int) -> NDArray[np.int8]:
        return np.frombuffer(self.read_bytes(count * width), np.int8).reshape(count, width)

    def read_matrix(self, outputs: int, width: int, shift: int = 0, span: int = 1) -> Matrix:
        scales = np.frombuffer(self.read_bytes(4 * outputs), "<i4")
        return Matrix(self.read_rows(outputs, width), scales >> 8, scales & 127, shift, span)

    def read_table(self, count: int) -> list[tuple[int, ...]]:
        require_valid(0 < count <= MAX_COUNT)
        return [self.read_fields(_TABLE_ENTRY) for _ in range(count)]

    def read_layers(
        self, table: Sequence[tuple[int, ...]], stride: int, input_width: int
    ) -> tuple[Matrix, ...]:
        """Refuses exactly what pysv_layers_open refuses."""
        require_valid(0 < stride <= MAX_STRIDE)
        layers = []
        for outputs, span, shift in table:
            width = span * input_width
            require_valid(stride <= span <= MAX_SPAN and shift < 32)
            require_valid(0 < outputs <= MAX_CHANNELS and outputs % 4 == 0)
            require_valid(width <= MAX_WIDTH and width % WIDTH_MULTIPLE == 0)
            layers.append(self.read_matrix(outputs, width, shift, span))
            stride, input_width = 1, outputs
        return tuple(layers)

    def require_end(self) -> None:
        require_valid(self._offset == len(self._record))


def make_c_tables() -> dict[str, object]:
    return {f"PYSV_LAYERS_{key}": value for key, value in globals().items() if type(value) is int}
