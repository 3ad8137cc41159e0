"""A fitted linear score."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.scaling import standardised


@dataclass(frozen=True, kw_only=True)
class LinearFit:
    """intercept + sum(coefficient x z-score), over some columns of a table."""

    columns: Array
    """Their places in the table."""
    centres: Array
    scales: Array
    coefficients: Array
    intercept: float = 0.0
    offset: float = 0.0
    """Added to the score to give the log-odds at the training set's prevalence."""
    clip: float | None = None
    """Z-scores further from 0 than this count as this."""
    forced: tuple[int, ...] = ()
    """The places in the table of clinical columns, which are always in and never clipped."""
    bag: Array | None = None
    """The models that were averaged, a row each: intercept, then coefficients."""

    @property
    def limits(self) -> Array:
        """Where each of its columns' z-scores are clipped."""
        return np.where(np.isin(self.columns, self.forced), np.inf, self.clip or np.inf)

    def times(self, factor: float) -> "LinearFit":
        """Return the fit whose scores are so many times these."""
        return replace(
            self, coefficients=factor * self.coefficients, intercept=factor * self.intercept
        )

    def z_scores(self, x: Array) -> Array:
        """Return what the coefficients multiply, for a table with all the training columns."""
        z = standardised(x[:, self.columns], self.centres, self.scales)
        if self.clip is not None:
            limits = self.limits if self.forced else self.clip
            np.clip(z, -limits, limits, out=z)
        return z

    def score(self, x: Array) -> Array:
        """Return the decision value of each row of a table with all the training columns."""
        return np.asarray(self.z_scores(x) @ self.coefficients + self.intercept)


class WithHeldOut(NamedTuple):
    """A fit, and each training row's score from a like fit that left its patient out."""

    fit: LinearFit
    held_out: Array
