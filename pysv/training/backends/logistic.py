"""Logistic regression to full convergence, which correlated features need."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

type Weights = NDArray[np.floating | np.bool_]

_L2_PENALTY = 1e-5  # On the weights of features with an RMS of 1.


def fit_logistic(
    features: NDArray[np.floating], positive_weights: Weights, negative_weights: Weights
) -> NDArray[np.float64]:
    """The weights of the log odds, at equal priors. Each class has a weight for each row, which is
    0 outside it. There is no intercept, so one column should be constant."""
    positives, negatives = (
        np.divide(each, max(float(each.sum()), 1e-9)) / 2
        for each in (positive_weights, negative_weights)
    )
    rows = positives + negatives > 0
    inputs, priors = features[rows].astype(float), (positives + negatives)[rows]
    scale = np.maximum(np.sqrt(priors @ inputs**2), 1e-3)
    signed = inputs / scale * np.where(positives[rows] > 0, 1, -1)[:, None]

    def compute_loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        margins = signed @ values
        loss = priors @ np.logaddexp(0, -margins) + _L2_PENALTY * values @ values
        return loss, 2 * _L2_PENALTY * values - (priors * special.expit(-margins)) @ signed

    return np.asarray(optimize.minimize(compute_loss, np.zeros(len(scale)), jac=True).x / scale)
