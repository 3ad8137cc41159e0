"""Bag of visual words: cluster the voxels' feature vectors, then count each patient's words."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.utils.validation import check_is_fitted

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.scaling import centres_and_scales, one_thread, standardised
from VoxelRadiomicsLib.measuring.dictionary import Dictionary
from VoxelRadiomicsLib.runtime.errors import InputError

GAP_SIZES = (2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 40, 50, 70, 100)
_GAP_REFERENCES = 5
_GAP_VOXELS = 3000
_FEWEST_VOXELS_EACH = 20
_MOST_VOXELS_EACH = 1000
_PAPERS_WORDS = 50


@dataclass(frozen=True)
class GapCurve:
    """Tibshirani's gap statistic, and its standard error, for each size tried."""

    sizes: list[int]
    gaps: list[float]
    errors: list[float]


class VisualWords(TransformerMixin, BaseEstimator):
    """Turns each patient's table of voxels by features into the frequencies of its words.

    `X` is a sequence of such tables. They may be memory-mapped: `fit` reads only a sample.

    Args:
        n_words: The dictionary's size; "gap" to choose it by the gap statistic; or None for 50,
            but no more than half the patients.
        method: "gmm", a Gaussian mixture with diagonal covariances, or "kmeans".
        max_voxels: The size of the sample, to which each patient gives equally, at most 1,000.

    Attributes:
        dictionary_: The words, and the scaling of the features.
        gap_: The gap curve, if it chose the size.
    """

    gap_: GapCurve | None

    def __init__(
        self,
        *,
        n_words: int | str | None = None,
        method: str = "gmm",
        max_voxels: int = 40_000,
        random_state: int | None = 0,
    ) -> None:
        self.n_words = n_words
        self.method = method
        self.max_voxels = max_voxels
        self.random_state = random_state

    def fit(self, X: Sequence[Array], y: Any = None) -> Self:
        """Learn the words from the same number of voxels of each patient."""
        random = np.random.default_rng(self.random_state)
        sample = self._sample(X, random)
        centres, scales = centres_and_scales(sample)
        z = standardised(sample, centres, scales)
        with one_thread(), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            if self.n_words == "gap":
                self.gap_, size = gap_statistic(z, random)
            else:
                self.gap_ = None
                size = int(self.n_words or default_size(len(X)))
            if size > len(z):
                raise InputError(
                    f"{len(z)} sampled voxels cannot make {size} words. Ask for fewer."
                )
            self.dictionary_ = Dictionary(centres, scales, *self._cluster(z, size))
        return self

    def _sample(self, tables: Sequence[Array], random: np.random.Generator) -> Array:
        each = int(np.clip(self.max_voxels // len(tables), _FEWEST_VOXELS_EACH, _MOST_VOXELS_EACH))
        samples = []
        for table in tables:
            rows = random.choice(len(table), each, replace=len(table) < each)
            samples.append(table[np.sort(rows)])
        return np.concatenate(samples, dtype=float)

    def _cluster(self, z: Array, size: int) -> tuple[Array, Array, Array]:
        if self.method == "kmeans":
            means = KMeans(size, n_init=3, random_state=self.random_state).fit(z).cluster_centers_
            return np.full(size, 1 / size), means, np.ones_like(means)
        # Without a floor on its variance, a word collapses onto a value that many windows share.
        mixture = GaussianMixture(
            size, covariance_type="diag", reg_covar=1e-3, tol=0.01, random_state=self.random_state
        ).fit(z)
        return mixture.weights_, mixture.means_, mixture.covariances_

    def transform(self, X: Sequence[Array]) -> Array:
        """Return each patient's share of voxels in each word."""
        check_is_fitted(self)
        return np.array([self.dictionary_.counts(table) / len(table) for table in X])


def default_size(patients: int) -> int:
    """Return the paper's 50 words, but no more than half the patients."""
    return min(max(patients // 2, 2), _PAPERS_WORDS)


def gap_statistic(z: Array, random: np.random.Generator) -> tuple[GapCurve, int]:
    """Return the curve, and the first size whose gap is within one SE of the next one's.

    The references are uniform in the box of the data's principal axes.
    """
    z = z[random.permutation(len(z))[:_GAP_VOXELS]]
    _, _, principal_axes = np.linalg.svd(z - z.mean(axis=0), full_matrices=False)
    rotated = z @ principal_axes.T
    references = random.uniform(
        rotated.min(axis=0), rotated.max(axis=0), (_GAP_REFERENCES, *rotated.shape)
    )

    def log_spread(points: Array, size: int) -> float:
        return float(np.log(KMeans(size, n_init=2, random_state=0).fit(points).inertia_ + 1e-12))

    curve = GapCurve([], [], [])
    for size in GAP_SIZES:
        if size >= len(z):
            break
        expected = [log_spread(points, size) for points in references]
        curve.sizes.append(size)
        curve.gaps.append(float(np.mean(expected)) - log_spread(z, size))
        curve.errors.append(float(np.std(expected) * np.sqrt(1 + 1 / _GAP_REFERENCES)))
        if len(curve.sizes) > 1 and curve.gaps[-2] >= curve.gaps[-1] - curve.errors[-1]:
            return curve, curve.sizes[-2]
    return curve, curve.sizes[-1]
