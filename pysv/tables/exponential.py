"""2^-x, the kernel of VQIT and the sum of a mixture."""

from typing import Any

import numpy as np


def make_c_tables() -> dict[str, Any]:
    return {"exp2_q12": np.round(2 ** (12 - np.arange(64) / 64)).astype(np.uint16)}
