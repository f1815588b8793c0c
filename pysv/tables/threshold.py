"""The false accept rates at which a calibration holds thresholds."""

from typing import Any

import numpy as np

from pysv.params import FAR_GRID_PPM


def make_c_tables() -> dict[str, Any]:
    return {"far_grid_ppm": np.array(FAR_GRID_PPM, np.uint32)}
