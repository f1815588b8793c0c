"""The codebook trainers, mixtures and DTW on plain arrays, with scikit-learn's API.

engine="float" takes any finite numbers. engine="c" is the fixed-point core, the same bits as on a
chip, and takes integers from -128 to 127. docs/reference/arrays.md has examples.
"""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from pysv.native import codebook as native_codebook
from pysv.native import dtw as native_dtw
from pysv.native import gmm as native_gmm
from pysv.native.codebook import Rows
from pysv.reference.models import em, gmm
from pysv.reference.models.codebook import compute_squared_distances, find_nearest
from pysv.reference.models.kmeans import train_kmeans
from pysv.reference.models.lbg import train_lbg
from pysv.reference.models.vqit import train_vqit
from pysv.reference.types import Floats, Indices
from pysv.tables.codebook import MAX_CENTROIDS, TOLERANCE
lazy from pysv.reference.models.dtw import run_dtw  # It loads numba.

MAX_PAIRS = 2**26  # Rows times centroids: the float engine holds that distance matrix.
MAX_DTW_CELLS = 2**30
_MAX_MAGNITUDE = 1e100  # Squares of values, and their sums, stay finite.


def _check_array(x: ArrayLike, engine: str, feature_count: int | None = None) -> Floats | Rows:
    """Rows of float64, or for the core, of int8."""
    if engine not in ("float", "c"):
        raise ValueError(f"engine must be 'float' or 'c', not {engine!r}")
    rows = np.asarray(x)
    if rows.dtype.kind not in "biuf" or rows.ndim != 2 or not rows.size:
        raise ValueError(f"expected real numbers of shape (rows, features), not {rows.shape}")
    if feature_count not in (None, rows.shape[1]):
        raise ValueError(f"expected {feature_count} features, not {rows.shape[1]}")
    if engine == "c" and rows.dtype == np.int8:
        return rows
    rows = rows.astype(float)
    if not np.all(np.abs(rows) <= _MAX_MAGNITUDE):
        raise ValueError(f"every value must be finite, and within {_MAX_MAGNITUDE}")
    if engine == "float":
        return rows
    if not np.array_equal(rows, np.clip(np.round(rows), -128, 127)):
        raise ValueError("engine='c' takes integers from -128 to 127: scale and round first")
    return rows.astype(np.int8)


def _pad_to_int8(rows: Floats | Rows) -> Rows:
    padded = np.zeros((len(rows), -(-rows.shape[1] // 4) * 4), np.int8)
    padded[:, : rows.shape[1]] = rows
    return padded


def _check_integer(name: str, value: Any, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be an integer from {low} to {high}, not {value!r}")


def _check_pair_count(rows: Floats | Rows, size: int) -> None:
    if len(rows) * size > MAX_PAIRS:
        raise ValueError(f"{len(rows)} rows x {size} centroids exceeds {MAX_PAIRS}: use fewer rows")


@dataclass(eq=False, kw_only=True)
class _Estimator:
    """As much of scikit-learn's protocol as its pipelines, clones and searches need."""

    engine: str = "float"
    _ESTIMATOR_TYPE: ClassVar[str]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(self._ESTIMATOR_TYPE, TargetTags(required=False))

    def _check_fitted_input(self, x: ArrayLike, engine: str) -> Floats | Rows:
        if "n_features_in_" not in vars(self):
            raise ValueError(f"this {type(self).__name__} is not fitted: call fit first")
        return _check_array(x, engine, vars(self)["n_features_in_"])


@dataclass(eq=False)
class _Codebook(_Estimator):
    """`fit` sets cluster_centers_ and n_iter_. Fewer rows than n_clusters give a center each."""

    n_clusters: int = 32
    _ESTIMATOR_TYPE = "clusterer"

    def _train(self, rows: Floats) -> tuple[Floats, int]:
        raise NotImplementedError

    def fit(self, x: ArrayLike, y: object = None) -> Self:
        rows, params = _check_array(x, self.engine), self.get_params()
        seed, tolerance = params.get("random_state", 0), params.get("tol", 0)
        _check_integer("n_clusters", self.n_clusters, 1, MAX_CENTROIDS)
        _check_integer("random_state", seed, 0, 2**32 - 1)
        if not isinstance(tolerance, Real) or not 0 <= float(tolerance) < 1:
            raise ValueError(f"tol must be at least 0 and below 1, not {tolerance!r}")
        if self.engine == "c":
            job = _pad_to_int8(rows), self.n_clusters, seed, float(tolerance)
            centroids, iteration_count = native_codebook.train_codebook(
                type(self).__name__.lower(), *job
            )
            centers = centroids[:, : rows.shape[1]].astype(float)
        else:
            _check_pair_count(rows, self.n_clusters)
            origin = rows.mean(axis=0)  # Distances lose precision far from the origin.
            centers, iteration_count = self._train(rows - origin)
            centers = centers + origin
        self.cluster_centers_, self.n_iter_, self.n_features_in_ = (
            centers,
            iteration_count,
            rows.shape[1],
        )
        return self

    def _center_input(self, x: ArrayLike) -> tuple[Floats, Floats]:
        """Subtracts one center from all, which keeps integers, and so ties, exact."""
        rows, centers = self._check_fitted_input(x, "float"), self.cluster_centers_
        _check_pair_count(rows, len(centers))
        return rows - centers[0], centers - centers[0]

    def predict(self, x: ArrayLike) -> Indices:
        """Each row's nearest center; the lowest on a tie."""
        return find_nearest(*self._center_input(x))[0]

    def fit_predict(self, x: ArrayLike, y: object = None) -> Indices:
        return self.fit(x).predict(x)

    def transform(self, x: ArrayLike) -> Floats:
        """The distance from each row to each center."""
        return np.sqrt(np.maximum(compute_squared_distances(*self._center_input(x)), 0))

    def score(self, x: ArrayLike, y: object = None) -> float:
        """Minus the sum of squared distances to the nearest centers."""
        return -float(find_nearest(*self._center_input(x))[1].sum())


@dataclass(eq=False, kw_only=True)
class KMeans(_Codebook):
    """Stops when a pass lowers the distortion by `tol` of itself or less."""

    tol: float = TOLERANCE
    random_state: int = 0

    def _train(self, rows: Floats) -> tuple[Floats, int]:
        return train_kmeans(rows, self.n_clusters, int(self.random_state), self.tol)


@dataclass(eq=False, kw_only=True)
class LBG(_Codebook):
    """Doubles the codebook by splitting each cluster along its principal axis. Deterministic."""

    tol: float = TOLERANCE

    def _train(self, rows: Floats) -> tuple[Floats, int]:
        return train_lbg(rows, self.n_clusters, self.tol)


@dataclass(eq=False, kw_only=True)
class VQIT(_Codebook):
    """Lowers the Cauchy-Schwarz divergence between the rows' density and the centers'."""

    random_state: int = 0

    def _train(self, rows: Floats) -> tuple[Floats, int]:
        return train_vqit(rows, self.n_clusters, int(self.random_state))


@dataclass(eq=False)
class GaussianMixture(_Estimator):
    """Diagonal Gaussians. `fit` sets weights_, means_, covariances_ and n_iter_.

    `trainer` is "kmeans", "lbg" or "vqit", whose clusters become the components, or in float, "em".
    Every variance is raised by 1/64 of its feature's variance over all the rows.
    """

    n_components: int = 32
    trainer: str = "kmeans"
    random_state: int = 0
    _ESTIMATOR_TYPE = "density_estimator"
    _CODEBOOKS: ClassVar[dict[str, Any]] = {"kmeans": KMeans, "lbg": LBG, "vqit": VQIT}
    _MIN_VARIANCE = 1e-6  # In float, as in scikit-learn.

    def fit(self, x: ArrayLike, y: object = None) -> Self:
        rows, size, seed = _check_array(x, self.engine), self.n_components, self.random_state
        _check_integer("n_components", size, 1, MAX_CENTROIDS)
        _check_integer("random_state", seed, 0, 2**32 - 1)
        if self.trainer not in self._CODEBOOKS and (self.trainer, self.engine) != ("em", "float"):
            raise ValueError(
                "trainer must be 'kmeans', 'lbg', 'vqit', or with engine='float', 'em'"
            )
        self._fixed = None
        if self.engine == "c":
            padded = _pad_to_int8(rows)
            centroids, iteration_count = native_codebook.train_codebook(
                self.trainer, padded, size, seed
            )
            self._fixed = native_gmm.build_from_codebook(padded, centroids, rows.shape[1])
            origin = np.zeros(rows.shape[1])
            mixture = gmm.Mixture.from_fixed(self._fixed, padded.shape[1])
        else:
            _check_pair_count(rows, size)
            origin = rows.mean(axis=0)
            mixture, iteration_count = self._train(np.subtract(rows, origin, dtype=float))
        self.weights_, self.covariances_ = mixture.weights, mixture.variances
        self.means_ = mixture.means + origin
        self.n_iter_, self.n_features_in_ = iteration_count, rows.shape[1]
        return self

    def _train(self, rows: Floats) -> tuple[gmm.Mixture, int]:
        size, seed = self.n_components, int(self.random_state)
        floor = gmm.compute_variance_floor(rows, self._MIN_VARIANCE)
        if self.trainer == "em":
            return em.train_em(rows, em.init_mixture(rows, size, floor, seed), floor)
        codebook = self._CODEBOOKS[self.trainer](size)
        codebook.random_state = seed
        codebook.fit(rows)
        return gmm.build_from_codebook(rows, codebook.cluster_centers_, floor), codebook.n_iter_

    def _center_input(self, x: ArrayLike) -> tuple[Floats, gmm.Mixture]:
        rows, origin = self._check_fitted_input(x, "float"), self.weights_ @ self.means_
        _check_pair_count(rows, len(self.means_))
        return rows - origin, gmm.Mixture(self.weights_, self.means_ - origin, self.covariances_)

    def score_samples(self, x: ArrayLike) -> Floats:
        """The natural log of the density at each row."""
        if fixed := vars(self).get("_fixed"):
            return native_gmm.compute_log2_likelihoods(
                _pad_to_int8(self._check_fitted_input(x, "c")), fixed
            ) * math.log(2)
        return gmm.compute_log_likelihoods(*self._center_input(x))

    def score(self, x: ArrayLike, y: object = None) -> float:
        """The mean of score_samples."""
        return float(self.score_samples(x).mean())

    def predict_proba(self, x: ArrayLike) -> Floats:
        """The probability of each component, for each row."""
        densities = gmm.compute_relative_densities(*self._center_input(x))[0]
        return densities / densities.sum(axis=1, keepdims=True)

    def predict(self, x: ArrayLike) -> Indices:
        return self.predict_proba(x).argmax(axis=1)


def dtw_distance(
    a: ArrayLike, b: ArrayLike, *, band: int = 0, squared: bool = False, engine: str = "float"
) -> float:
    """The mean Euclidean distance, or its square, between rows along the best symmetric path.

    With a `band`, the path stays within that many rows of `b` of the diagonal.
    """
    first = _check_array(a, engine)
    second = _check_array(b, engine, first.shape[1])
    _check_integer("band", band, 0, 2**31 - 1)
    if len(first) * len(second) > MAX_DTW_CELLS:
        raise ValueError(f"len(a) * len(b) may be at most {MAX_DTW_CELLS}")
    if engine == "c":
        total = native_dtw.run_dtw(_pad_to_int8(first), _pad_to_int8(second), band, not squared)[0]
        return total / (len(first) + len(second)) / (1 if squared else 16)
    return run_dtw(np.asarray(first, float), np.asarray(second, float), int(band), not squared).mean
