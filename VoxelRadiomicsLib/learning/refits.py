"""Refitting a whole learner on resampled patients, to see how much of a model is luck."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.learner import Learner
from VoxelRadiomicsLib.learning.linear import LinearFit
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.scaling import centres_and_scales
from VoxelRadiomicsLib.learning.splits import bootstrap_counts
from VoxelRadiomicsLib.learning.validation import cache_key
from VoxelRadiomicsLib.runtime.cache import Entry
from VoxelRadiomicsLib.runtime.progress import in_threads

_FEWEST_IN_A_CLASS = 2


@dataclass(frozen=True, kw_only=True)
class Refitted:
    """The refits, all rewritten in the z-scores of the whole cohort.

    A resample's own means are not kept: with the seed, they would give away the patients' rows.
    Where a refit clips a column at other limits than the cohort's, its term is replaced by the
    straight line that fits it best over the cohort.
    """

    columns: Array
    """The places in the table of the final model's columns, then of those that only refits use."""
    centres: Array
    scales: Array
    coefficients: Array
    """By refit and column."""
    intercepts: Array
    shifts: Array
    """What a refit's mapped terms add up to for the cohort's average patient. A refit measures its
    evidence from its own resample's average, which lies elsewhere."""


class _Refit(NamedTuple):
    columns: list[int]
    coefficients: list[float]
    intercept: float
    shift: float


def refit(
    learner: Learner,
    final: LinearFit,
    x: Array,
    is_mapped: Array,
    outcome: Outcome,
    draws: Sequence[Array],
    threads: int | None = None,
    on_fit: Callable[[], None] = lambda: None,
) -> Refitted:
    """Repeat all that the learner does, selection and calibration too, on each draw of rows."""
    centres, scales = centres_and_scales(x)
    centres[final.columns] = final.centres
    scales[final.columns] = final.scales
    everything = replace(final, columns=np.arange(x.shape[1]), centres=centres, scales=scales)
    z = everything.z_scores(x)
    key = cache_key(learner, x, z, is_mapped, outcome.target, outcome.groups)

    def refit_once(rows: Array) -> _Refit:
        def compute() -> list[Any]:
            # A patient's copies keep one group, so that no inner fold scores its own patients.
            fit = learner.fit(x[rows], outcome.rows(rows))
            return list(_rewritten(fit, x, z, is_mapped))

        if key is None:
            return _Refit(*compute())
        return _Refit(*Entry("refits", [key, rows.tolist()], "learning").get(compute))

    coefficients = np.zeros((len(draws), x.shape[1]))
    intercepts = np.zeros(len(draws))
    shifts = np.zeros(len(draws))
    for place, own in enumerate(in_threads(refit_once, draws, threads)):
        coefficients[place, own.columns] = own.coefficients
        intercepts[place] = own.intercept
        shifts[place] = own.shift
        on_fit()
    further = np.setdiff1d(np.flatnonzero(coefficients.any(axis=0)), final.columns)
    columns = np.concatenate([final.columns, further]).astype(int)
    return Refitted(
        columns=columns,
        centres=centres[columns],
        scales=scales[columns],
        coefficients=coefficients[:, columns],
        intercepts=intercepts,
        shifts=shifts,
    )


def _rewritten(fit: LinearFit, x: Array, cohort_z: Array, is_mapped: Array) -> _Refit:
    """Regress each of a fit's terms on the cohort's z-score of its column."""
    terms = fit.z_scores(x) * fit.coefficients
    z = cohort_z[:, fit.columns]
    deviations = z - z.mean(axis=0)
    spreads = np.square(deviations).sum(axis=0)
    coefficients = (deviations * terms).sum(axis=0) / np.where(spreads > 0, spreads, np.inf)
    constants = terms.mean(axis=0) - coefficients * z.mean(axis=0)
    return _Refit(
        columns=fit.columns.tolist(),
        coefficients=coefficients.tolist(),
        intercept=float(fit.intercept + constants.sum()),
        shift=float(constants.sum(where=is_mapped[fit.columns])),
    )


def resampled_rows(outcome: Outcome, count: int, seed: int) -> list[Array]:
    """Return the rows of stratified bootstrap samples of the patients, enough to learn from."""
    random = np.random.default_rng([seed, 0, 3])
    fewest = min(_FEWEST_IN_A_CLASS, outcome.informative_patients)
    draws: list[Array] = []
    while len(draws) < count:
        (counts,) = bootstrap_counts(outcome.strata, outcome.groups, 1, random)
        rows = np.repeat(np.arange(len(outcome)), counts)
        if outcome.rows(rows).informative_patients >= fewest:
            draws.append(rows)
    return draws
