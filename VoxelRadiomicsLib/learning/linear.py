"""A fitted linear score."""

from dataclasses import dataclass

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
    bag: Array | None = None
    """The models that were averaged, a row each: intercept, then coefficients."""

    def z_scores(self, x: Array) -> Array:
        """Return what the coefficients multiply, for a table with all the training columns."""
        z = standardised(x[:, self.columns], self.centres, self.scales)
        if self.clip is not None:
            np.clip(z, -self.clip, self.clip, out=z)
        return z

    def score(self, x: Array) -> Array:
        """Return the decision value of each row of a table with all the training columns."""
        return np.asarray(self.z_scores(x) @ self.coefficients + self.intercept)
