"""Bringing the channels' partial maps onto one grid."""

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.model.layer import Layer

_SMALLEST_WEIGHT = 1e-3
"""A fused voxel that draws less than this from the source's ROI lies beyond its edge."""


class Fusion:
    """Carries maps from one channel's ROI to the fused ROI, keeping their means."""

    def __init__(self, source: Layer, domain: Mask, threads: int | None) -> None:
        self._domain = domain
        self._threads = threads
        self._weights = self._interpolated(source.with_values(np.ones(len(source.voxels))))

    def _interpolated(self, layer: Layer) -> Array:
        # A rim of zeros lets interpolation reach one voxel past the ROI at the grid's edge too.
        image = sitk.ConstantPad(layer.image(outside=0.0), (1, 1, 1), (1, 1, 1))
        sampled = self._domain.grid.sample(image, sitk.sitkLinear, threads=self._threads)
        return np.asarray(sampled[self._domain.voxels], np.float64)

    def carry(self, layer: Layer) -> tuple[Array, float]:
        """Return the values on the fused ROI, and the constant added to restore their mean.

        Dividing by the interpolated ROI extends the edges. Beyond them, voxels get the mean.
        """
        mean = layer.values.mean()
        deviations = self._interpolated(layer.with_values(layer.values - mean))
        deviations /= np.maximum(self._weights, _SMALLEST_WEIGHT)
        deviations[self._weights <= _SMALLEST_WEIGHT] = 0.0
        constant = -float(deviations.mean())
        return deviations + (mean + constant), constant
