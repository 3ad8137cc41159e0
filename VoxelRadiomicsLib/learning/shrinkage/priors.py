"""How far each coefficient may stray from 0: further for columns that follow the outcome.

An even penalty smears one cause over everything that correlates with it, and picking columns gives
another map for every sample of patients. A penalty that eases smoothly lies between the two.
"""

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.losses import Loss, null_residuals

CORRELATION_POWER = 4
"""A column's share of the prior variance grows as this power of its correlation."""

EVEN_SHARE = 0.05
"""This much is shared evenly, so that a column which matters only beside others can still enter."""

SIGNAL_TO_NOISE = 1.5
"""The prior variances' sum, in units of the variance of a score estimated from a single row."""

# A sum of squared z-scores or residuals under this is rounding error.
_NO_SPREAD = 1e-9


def prior_variances(z: Array, loss: Loss, included: Array) -> Array:
    """Return each coefficient's prior variance, by subset and column.

    A subset's shares come from its own rows only, so that the rows it holds out are a fair test.
    """
    correlations = _correlations(z, null_residuals(loss, included), included)
    strengths = np.abs(correlations) ** CORRELATION_POWER
    # The smallest float changes nothing, unless no column correlates at all.
    strengths += np.finfo(float).tiny
    earned = strengths / strengths.sum(axis=1, keepdims=True)
    shares = (1 - EVEN_SHARE) * earned + EVEN_SHARE / z.shape[1]
    return np.asarray(shares * SIGNAL_TO_NOISE / information_per_row(loss, len(z)))


def information_per_row(loss: Loss, rows: int) -> float:
    """Return the variance of the residuals of the model without features."""
    return float(null_residuals(loss, np.ones((1, rows))).var())


def _correlations(z: Array, residuals: Array, included: Array) -> Array:
    """Return Pearson's r between each column and the residuals, by subset and column."""
    sizes = included.sum(axis=1, keepdims=True)
    residuals = included * (residuals - residuals.sum(axis=1, keepdims=True) / sizes)
    residual_spreads = np.square(residuals).sum(axis=1, keepdims=True)
    column_spreads = included @ np.square(z) - np.square(included @ z) / sizes
    spreads = np.maximum(residual_spreads, _NO_SPREAD) * np.maximum(column_spreads, _NO_SPREAD)
    return np.asarray(residuals @ z / np.sqrt(spreads))
