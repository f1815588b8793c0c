"""Pre-emphasis and the window, as the core stores them."""

from typing import Any

import numpy as np

from pysv.params import FRAME, PRE_EMPHASIS
from pysv.tables.spectrum import make_window

_SEGMENT = 32  # Samples that share one upper bound on the window.


def make_c_tables() -> dict[str, Any]:
    window_q15 = np.minimum(np.round(make_window() * 2**15), 32767)
    headroom = np.log2(32767 / window_q15.reshape(-1, _SEGMENT).max(axis=1))
    return {
        "PYSV_EMPHASIS_Q14": round(PRE_EMPHASIS * 2**14),
        "PYSV_SEGMENT": _SEGMENT,
        "window_q15": window_q15[: FRAME // 2].astype(np.uint16),  # The window is symmetric.
        "window_headroom": headroom.astype(np.uint8),
    }
