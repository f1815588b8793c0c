"""The square root between 1/4 and 1, for linear interpolation that never overshoots."""

from math import isqrt
from typing import Any

import numpy as np


def make_c_tables() -> dict[str, Any]:
    return {"root_q16": np.array([min(isqrt(i << 27), 65535) for i in range(8, 33)], np.uint16)}
