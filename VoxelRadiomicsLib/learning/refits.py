"""Refitting a whole learner on resampled patients, to see how much of a model is luck."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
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

STABLE_AGREEMENT = 0.975
"""A voxel is stable when at least this share of the refits agree on its sign."""

_FEWEST_IN_A_CLASS = 2


@dataclass(frozen=True, kw_only=True)
class Refitted:
    """The refits, all rewritten in the z-scores of the whole cohort.

    A resample's own means are not kept: with the seed, they would give away the patients' rows.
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
    slopes: list[float]
    """In the columns' own units."""
    mean_score: float
    """Over the whole cohort."""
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
    refits = []
    for own in in_threads(partial(_refit_once, learner, x, is_mapped, outcome), draws, threads):
        refits.append(own)
        on_fit()
    slopes = np.zeros((len(refits), x.shape[1]))
    for row, own in zip(slopes, refits, strict=True):
        row[own.columns] = own.slopes

    further = np.setdiff1d(np.flatnonzero(slopes.any(axis=0)), final.columns)
    further_centres, further_scales = centres_and_scales(x[:, further])
    common = LinearFit(
        columns=np.concatenate([final.columns, further]).astype(int),
        centres=np.concatenate([final.centres, further_centres]),
        scales=np.concatenate([final.scales, further_scales]),
        coefficients=np.concatenate([final.coefficients, np.zeros(len(further))]),
        clip=final.clip,
    )
    coefficients = slopes[:, common.columns] * common.scales
    mean_scores = np.array([own.mean_score for own in refits])
    return Refitted(
        columns=common.columns,
        centres=common.centres,
        scales=common.scales,
        coefficients=coefficients,
        intercepts=mean_scores - coefficients @ common.z_scores(x).mean(axis=0),
        shifts=np.array([own.shift for own in refits]),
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


def _refit_once(
    learner: Learner, x: Array, is_mapped: Array, outcome: Outcome, rows: Array
) -> _Refit:
    def compute() -> list[Any]:
        # A patient's copies keep one group, so that no inner fold is scored on its own patients.
        drawn = x[rows]
        fit = learner.fit(drawn, outcome.rows(rows))
        slopes = fit.coefficients / fit.scales
        from_own_average = np.nanmean(x[:, fit.columns], axis=0) - fit.centres
        shift = (slopes * from_own_average).sum(where=is_mapped[fit.columns])
        return [fit.columns.tolist(), slopes.tolist(), float(fit.score(x).mean()), float(shift)]

    key = cache_key(learner, x, is_mapped, rows, outcome.target, outcome.groups)
    return _Refit(*(Entry("refits", key, "learning").get(compute) if key else compute()))
