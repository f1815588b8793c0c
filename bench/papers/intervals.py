"""Confidence intervals of bootstrap samples, in which item 0 is the measured value."""

import numpy as np

from pysv.evaluation.metrics import Floats


def compute_interval(samples: Floats) -> Floats:
    """The bounds of the 95% interval."""
    return np.percentile(samples[1:], [2.5, 97.5])


def format_estimate(samples: Floats, number_format: str = ".1f") -> str:
    low, high = compute_interval(samples)
    return f"{samples[0]:{number_format}} ({low:{number_format}}, {high:{number_format}})"


def classify_claim(low: float, high: float) -> str:
    """From the interval of a difference that the claim says is positive."""
    return "holds" if low > 0 else "fails" if high < 0 else "inconclusive"
