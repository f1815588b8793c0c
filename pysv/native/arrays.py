"""The one guard between numpy arrays and C pointers."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pysv.native._core import ffi


def to_pointer(array: NDArray[Any], dtype: DTypeLike, *shape: int | None) -> Any:
    """A pointer into `array`, which is checked and never cast. None allows any length."""
    has_shape = array.ndim == len(shape) and all(
        expected in (None, length) for expected, length in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not has_shape:
        raise TypeError(f"expected {np.dtype(dtype)} {shape}, got {array.dtype} {array.shape}")
    pointer = ffi.from_buffer(f"{array.dtype.name}_t[]", array)  # Refuses a strided array.
    if int(ffi.cast("uintptr_t", pointer)) % 4:
        raise TypeError("the array is not 4-byte aligned")
    return pointer


def allocate_scratch(size: int) -> Any:
    """Zeroed, 8-byte aligned memory."""
    return ffi.new("uint64_t[]", -(-size // 8))
