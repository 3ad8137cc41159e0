"""A model's refits on resampled patients, which give its intervals and its maps' stability."""

from dataclasses import dataclass

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.model.terms import Term


@dataclass(frozen=True, kw_only=True)
class Refits:
    """Further linear scores, on the z-scores of the model's own terms and of the spare ones."""

    spare_terms: tuple[Term, ...] = ()
    """Columns that some refit uses and the model does not. Their coefficients are 0."""
    coefficients: Array
    """By refit and term: the model's, then the spare ones."""
    intercepts: Array
    shifts: Array
    """What each refit adds to the sum of its mapped terms, to give a voxel's evidence."""
    repeat_selection: bool = True
    """False for the bagged models of release 0.1. They held the selected features fixed, so they
    overstate stability, and give no interval and no stable voxel."""

    def interval(self, z_scores: Array, scores: Array) -> tuple[Array, Array]:
        """Return the range of the middle 95% of the refits' scores, widened to hold the model's.

        Args:
            z_scores: By patient and term, the spare ones included.
            scores: The model's own, by patient.
        """
        refitted = z_scores @ self.coefficients.T + self.intercepts
        low, high = np.percentile(refitted, [2.5, 97.5], axis=1)
        return np.minimum(low, scores), np.maximum(high, scores)
