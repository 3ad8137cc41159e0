"""A column's part in a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.measuring.columns import Column

# In SDs. Rounding alone must not put a training patient outside the training range.
_RANGE_SLACK = 1e-6
# Among a hundred columns, every new patient sets some small record, which clipping makes harmless.
_RANGE_SLACK_IF_CLIPPED = 1.0


@dataclass(frozen=True, kw_only=True)
class Term:
    """coefficient x z, where z is (value - centre) / scale, perhaps clipped."""

    column: Column
    coefficient: float
    centre: float
    scale: float
    lowest: float
    """The lowest value in the training set."""
    highest: float
    clip: float | None = None
    """A z further from 0 than this counts as this."""
    sd: float | None = None
    """Of the coefficient, over the bagged models or else the refits."""
    nonzero_share: float | None = None
    """The share of those that have the term."""

    def z_score(self, value: float) -> float:
        """Return what the coefficient multiplies. A missing value counts as the mean."""
        return float(z_scores([self], np.array([value]))[0])

    def contribution(self, value: float) -> float:
        """Return the term's part of the decision value."""
        return self.coefficient * self.z_score(value)

    def voxel_factor(self, value: float) -> float:
        """Return what turns a voxel's distance from the centre into its z, for a pooled value.

        Where that value is clipped, the term's whole map is scaled down with it, and stays exact.
        """
        if math.isnan(value):
            return 0.0
        if value == self.centre:
            return 1 / self.scale
        return self.z_score(value) / (value - self.centre)

    def is_outside_training(self, value: float) -> bool:
        """Tell whether the model must extrapolate to this value."""
        slack = self.scale * (_RANGE_SLACK if self.clip is None else _RANGE_SLACK_IF_CLIPPED)
        return value < self.lowest - slack or value > self.highest + slack


def z_scores(terms: Sequence[Term], values: Array) -> Array:
    """Return what the coefficients multiply, for values whose last axis follows the terms."""
    centres = np.array([term.centre for term in terms])
    scales = np.array([term.scale for term in terms])
    limits = np.array([term.clip or np.inf for term in terms])
    z = np.clip((values - centres) / scales, -limits, limits)
    return np.where(np.isnan(z), 0.0, z)
