"""A map, held as the values of its ROI alone."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Array, Grid


@dataclass(frozen=True)
class Layer:
    """Values at some voxels of a grid."""

    grid: Grid
    voxels: Array
    """Flat indices."""
    values: Array

    def with_values(self, values: Array) -> "Layer":
        """Return other values at the same voxels."""
        return Layer(self.grid, self.voxels, values)

    def image(self, outside: float = np.nan, dtype: type = np.float32) -> sitk.Image:
        """Return the values as an image."""
        return self.grid.scattered(self.voxels, self.values, outside, dtype)
