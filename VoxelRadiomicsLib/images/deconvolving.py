"""Van Cittert's partial-volume correction."""

import math

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.config.values import number
from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsLib.images.resampling import filled

ITERATIONS = 10
_FWHM_PER_SIGMA = math.sqrt(8 * math.log(2))


def deconvolve(volume: sitk.Image, fwhm: float, around: Grid | None = None) -> sitk.Image:
    """Undo a Gaussian blur of this full width at half maximum, in mm.

    Ten steps each add what blurring the estimate fails to explain, and clip at 0. With `around`,
    only the part that can affect features in that box is corrected.
    """
    from scipy.ndimage import gaussian_filter

    grid, values = Grid.of(volume), sitk.GetArrayFromImage(volume).astype(np.float32)
    sigmas = (
        number("psf_fwhm", fwhm, positive=True) / _FWHM_PER_SIGMA / np.array(grid.spacing[::-1])
    )
    spread = math.ceil(6 * math.sqrt(ITERATIONS) * sigmas.max())
    box = grid.box_around((around or grid).corners(), spread + 32)
    missing = ~np.isfinite(values[box])
    estimate = measured = filled(values[box], missing, grid)
    for _ in range(ITERATIONS):
        estimate = np.maximum(
            estimate + measured - gaussian_filter(estimate, sigmas, mode="nearest"), 0
        )
    values[box] = np.where(missing, np.nan, estimate)
    return grid.image(values)
