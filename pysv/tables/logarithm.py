"""log2 between 1 and 2, for linear interpolation."""

from typing import Any

import numpy as np


def make_c_tables() -> dict[str, Any]:
    # The last entry wraps to 0; the C takes differences modulo 2^16.
    values = np.round(np.log2(np.linspace(1, 2, 65)) * 65536).astype(np.uint32)
    return {"log2_q16": values.astype(np.uint16)}
