"""The FFT's twiddle factors, in the order that the core reads them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pysv.params import FRAME


def reverse_bits(bits: int) -> NDArray[np.intp]:
    """Each index below 2^bits, with its bits reversed."""
    return np.array([int(f"{i:0{bits}b}"[::-1], 2) for i in range(2**bits)])


def _quantize_complex(values: NDArray[np.complex128], bits: int) -> NDArray[np.int16]:
    """Interleaved real and imaginary parts, with `bits` fraction bits."""
    return np.minimum(np.round(values.ravel().view(float) * 2**bits), 32767).astype(np.int16)


def make_c_tables() -> dict[str, Any]:
    roots = np.exp(-2j * np.pi * np.arange(FRAME) / FRAME)
    blocks = -roots[np.outer(reverse_bits(6), [2, 4, 6])]
    octaves = np.concatenate([np.arange(2**bit, 3 * 2 ** (bit - 1)) for bit in range(1, 8)])
    return {
        "twiddle_q15": _quantize_complex(blocks[:16], 15),
        "twiddle_q14": _quantize_complex(blocks, 14),
        "split_q16": _quantize_complex((1 - 1j * roots[reverse_bits(8)[octaves]]) / 2, 16),
    }
