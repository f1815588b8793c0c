"""Pop and Lupu's two thresholds, from target and impostor distances."""

from collections.abc import Sequence

import numpy as np


def compute_th1(target: Sequence[float], impostor: Sequence[float]) -> float:
    """As many deviations from one mean as from the other; halfway if neither varies."""
    target_deviation, impostor_deviation = np.std(target), np.std(impostor)
    if target_deviation + impostor_deviation == 0:
        target_deviation = impostor_deviation = np.float64(1)
    return float(
        (np.mean(target) * impostor_deviation + np.mean(impostor) * target_deviation)
        / (target_deviation + impostor_deviation)
    )


def compute_th2(target: Sequence[float], impostor: Sequence[float]) -> float:
    """Both are distances from the best reference."""
    return (max(target) + min(impostor)) / 2
