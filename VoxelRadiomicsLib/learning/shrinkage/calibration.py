"""Scaling a score by how well it predicted rows that it was not fitted on."""

from typing import NamedTuple

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.losses import Loss
from VoxelRadiomicsLib.learning.ridge import fit_ridge

SLOPE_SD = 0.5
"""The SD of the slope's prior, about 0. It keeps a few lucky patients from giving certainty."""

LEAST_SLOPE = 0.01
"""A score that predicts nothing is shrunk this far. Its ranking and its signs survive."""


class Calibration(NamedTuple):
    """The calibrated score is intercept + slope x score."""

    slope: float
    intercept: float


NO_SIGNAL = Calibration(slope=LEAST_SLOPE, intercept=0.0)


def calibrate(held_out_scores: Array, loss: Loss) -> Calibration:
    """Regress the outcome on each row's score from a model that left its patient out."""
    all_rows = np.ones((1, len(held_out_scores)))
    variances = np.array([[SLOPE_SD**2]])
    fit = fit_ridge(held_out_scores[:, None], loss, all_rows, variances)
    slope = float(fit.coefficients[0, 0])
    if slope < LEAST_SLOPE:
        return NO_SIGNAL
    return Calibration(slope, float(fit.intercepts[0]))
