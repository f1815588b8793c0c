"""The left half of the DCT, as the core stores it."""

from typing import Any

import numpy as np

from pysv.params import BANDS, MAX_CEPSTRA
from pysv.tables.spectrum import make_dct

CENTER_Q7 = 70 * 128  # Near the middle of a band's range.


def make_c_tables() -> dict[str, Any]:
    return {
        "PYSV_DCT_CENTER_Q7": CENTER_Q7,
        "PYSV_DCT_CENTER_C0_Q7": round(CENTER_Q7 * BANDS**0.5),
        "dct_q15": np.round(make_dct(MAX_CEPSTRA)[:, : BANDS // 2] * 2**15).astype(np.int16),
    }
