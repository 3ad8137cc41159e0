"""Forward selection on the average stratified Brier score (ASB), over a grid of C."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from VoxelRadiomicsLib.compiled.jit import Array
from VoxelRadiomicsLib.learning.sparse.logistic import Samples
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.progress import in_threads

SHORTLIST = 40
"""With more candidates than this, a step cross-validates only the most promising."""


@dataclass(frozen=True)
class SearchGrid:
    """What the search found, by value of C and number of features less one."""

    c_values: tuple[float, ...]
    features: Array
    """The column that each step added."""
    mean: Array
    """ASB over all folds. NaN at a point that may not be chosen."""
    sd: Array

    def point_at(self, c: float, features: float) -> tuple[int, int]:
        """Return the point of the nearest C with so many features."""
        row = int(np.abs(np.subtract(self.c_values, c)).argmin())
        allowed = np.flatnonzero(~np.isnan(self.mean[row])) + 1
        if int(features) not in allowed:
            raise InputError(
                f"The search has no model of {int(features)} features, only of "
                f"{', '.join(map(str, allowed))}."
            )
        return row, int(features) - 1

    def one_standard_error_choice(self, folds: int) -> tuple[int, int]:
        """Return the point of fewest features, then lowest C, within one SE of the best.

        Repeats reuse the same patients, so the standard error is that of one set of folds.
        """
        best = np.nanargmax(self.mean)
        good = self.mean >= self.mean.flat[best] - self.sd.flat[best] / np.sqrt(folds) - 1e-6
        step, row = np.argwhere(good.T)[0]
        return int(row), int(step)


def forward_search(
    samples: Samples, c_values: Sequence[float], most: int, fixed: bool, threads: int | None = 1
) -> SearchGrid:
    """Add features one by one for each C. If they are `fixed`, all are added, in their order."""
    available = len(samples.columns)
    steps = available if fixed else min(most, available)

    def path(c: float) -> Array:
        chosen: list[int] = []
        fit = None
        found = []
        for step in range(steps):
            candidates = np.array([step]) if fixed else _shortlist(samples, chosen, fit)
            fits, scores = samples.try_each(chosen, candidates, c, fit)
            best = int(scores.mean(axis=1).round(6).argmax())
            chosen.append(int(candidates[best]))
            fit = fits[best]
            found.append((chosen[-1], scores[best].mean(), scores[best].std(ddof=1)))
        return np.transpose(found)

    features, mean, sd = np.stack(list(in_threads(path, c_values, threads)), axis=1)
    if fixed:
        mean[:, :-1] = np.nan
    return SearchGrid(tuple(c_values), features.astype(int), mean, sd)


def refit(samples: Samples, chosen: list[int], c: float) -> Array:
    """Fit given features on every sample."""
    fits, _ = samples.try_each(chosen[:-1], np.array(chosen[-1:]), c)
    return np.asarray(fits[0])


def _shortlist(samples: Samples, chosen: list[int], fit: Array | None) -> Array:
    """Rank candidates by what they add to the chosen features in explaining the residuals."""
    free = np.ones(len(samples.columns), bool)
    free[chosen] = False
    candidates = np.flatnonzero(free)
    if len(candidates) <= SHORTLIST:
        return candidates
    labels = samples.labels
    z = samples.filled_columns
    predicted = 0.5 if fit is None else expit(samples.decision_values(fit, chosen).mean(axis=0))
    residuals = (labels - predicted) / np.where(labels, labels.sum(), (1 - labels).sum())
    basis, _ = np.linalg.qr(np.column_stack([np.ones(len(labels)), z[chosen].T]))
    projections = z @ np.column_stack([residuals - basis @ (basis.T @ residuals), basis])
    unexplained = np.einsum("ij,ij->i", z, z) - np.square(projections[:, 1:]).sum(axis=1)
    promise = projections[:, 0] ** 2 / np.maximum(unexplained, 1e-9)
    return np.sort(candidates[np.argsort(-promise[candidates], kind="stable")[:SHORTLIST]])
