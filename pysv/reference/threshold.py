"""The threshold for a false accept rate."""

import numpy as np

from pysv.params import FAR_GRID_PPM
from pysv.session import Calibration
from pysv.status import Refusal, Status


def compute_threshold(
    calibration: Calibration, far_ppm: int, profile_count: int = 1, extrapolates: bool = True
) -> float:
    """Linear in the logarithm of the rate between the calibration's points.

    `far_ppm` must lie among them. If `extrapolates`, far_ppm / profile_count may lie beyond, on the
    line through the last decade.
    """
    thresholds = calibration.thresholds
    grid = FAR_GRID_PPM[: len(thresholds)]
    min_far_ppm = far_ppm if extrapolates and len(grid) > 1 else far_ppm // profile_count
    if far_ppm > grid[0] or min_far_ppm < grid[-1]:
        raise Refusal(Status.BAD_FAR)
    x, grid_x = -np.log(far_ppm / profile_count), -np.log(grid)
    if x <= grid_x[-1]:
        return float(np.interp(x, grid_x, thresholds))
    start = max(len(grid) - 4, 0)
    slope = (thresholds[-1] - thresholds[start]) / (grid_x[-1] - grid_x[start])
    return float(thresholds[-1] + slope * (x - grid_x[-1]))
