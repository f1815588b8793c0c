"""The mel filter bank, as the core stores it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pysv.params import BANDS
from pysv.tables.fft import reverse_bits
from pysv.tables.spectrum import compute_mel_positions


def _make_vector_entries(indices: NDArray[np.intp], rising_q15: NDArray[np.float64]) -> Any:
    """(vectors, 3, 4): byte offsets, falling weights and rising weights, padded with zeros."""
    rows = np.stack([4 * indices, 2**15 - rising_q15, rising_q15])
    return np.pad(rows, [(0, 0), (0, -len(indices) % 4)]).reshape(3, -1, 4).swapaxes(0, 1)


def make_c_tables() -> dict[str, Any]:
    """The bins, slope by slope: each one's index in the FFT's bit-reversed output, and the decrease
    in the falling band's weight after it. In `bin_indices`, a count precedes each slope. Helium
    links only `vector_bins` and its counts."""
    slopes, fractions = np.divmod(compute_mel_positions()[:-1], 1)
    masks = [slopes == slope for slope in range(BANDS + 1)]
    assert all(mask.any() for mask in masks), "every slope must have at least one bin"
    indices = [reverse_bits(8)[mask] for mask in masks]
    rising_q15 = [np.round(fractions[mask] * 2**15) for mask in masks]
    steps_q15 = [np.diff(weights, append=2**15) for weights in rising_q15]
    vectors = list(map(_make_vector_entries, indices, rising_q15, strict=True))
    return {
        "PYSV_DB_PER_BIT_Q13": round(10 * np.log10(2) * 2**13),
        "bin_indices": np.concatenate([[len(run), *run] for run in indices]).astype(np.uint8),
        "weight_steps_q15": np.concatenate(steps_q15).astype(np.uint16),
        "slope_vector_counts": np.array([len(entries) for entries in vectors], np.uint8),
        "vector_bins": np.concatenate(vectors).astype(np.uint16),
    }
