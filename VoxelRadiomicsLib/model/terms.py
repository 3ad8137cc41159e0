"""A column's part in a model."""

import math
from dataclasses import dataclass

from VoxelRadiomicsLib.measuring.columns import Column

# Rounding alone must not put a training patient outside the training range. In SDs.
_RANGE_SLACK = 1e-6


@dataclass(frozen=True, kw_only=True)
class Term:
    """coefficient x (value - centre) / scale."""

    column: Column
    coefficient: float
    centre: float
    scale: float
    lowest: float
    """The lowest value in the training set."""
    highest: float
    sd: float | None = None
    """Of the coefficient, over the bagged models."""
    nonzero_share: float | None = None
    """The share of bagged models whose penalty kept the term."""

    def contribution(self, value: float) -> float:
        """Return the term's part of the decision value. A missing value counts as the mean."""
        if math.isnan(value):
            return 0.0
        return self.coefficient * (value - self.centre) / self.scale

    def is_outside_training(self, value: float) -> bool:
        """Tell whether the model must extrapolate to this value."""
        slack = _RANGE_SLACK * self.scale
        return value < self.lowest - slack or value > self.highest + slack
