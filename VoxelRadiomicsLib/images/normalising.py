"""Giving MRI intensities a meaning: bias-field correction, and scaling by a reference tissue."""

from typing import Any

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.runtime.cache import Entry
from VoxelRadiomicsLib.runtime.errors import InputError

# The field is smooth, so about this many voxels, evenly spread, are enough to fit it.
_FITTED_VOXELS = 40_000
_N4_ITERATIONS = 50
# A finer spline would take a tumour's own contrast for bias.
_FINEST_SPLINE_MM = 30


def correct_bias(image: sitk.Image, body: Mask | None = None) -> sitk.Image:
    """Divide out the bias field that N4 finds in the body: a mask, or what is brighter than air."""
    grid, values = Grid.of(image), sitk.GetArrayFromImage(image).astype(np.float32)
    usable = np.isfinite(values) & (values > 0)
    if body is not None:
        usable &= body.on(grid)
    elif usable.any():
        # Otsu's threshold would part bright fat from muscle, which is body too.
        usable &= values > 0.1 * np.percentile(values[usable], 98)
    if usable.sum() < 100:
        raise InputError(
            "Bias correction needs a body of at least 100 voxels with positive values."
        )
    step = (usable.sum() * grid.voxel_volume / _FITTED_VOXELS) ** (1 / 3)
    shrink = [
        int(np.clip(round(step / mm), 1, max(n // 4, 1)))
        for mm, n in zip(grid.spacing, grid.size, strict=True)
    ]
    # Scaling first makes the result independent of the scanner's gain.
    scaled = np.where(usable, values / np.median(values[usable]), np.float32(1))
    # N4 cannot fit along an axis of one voxel.
    part = tuple(slice(None) if size > 1 else 0 for size in grid.size)
    whole, shrink = (
        grid.image(scaled)[part],
        [s for s, n in zip(shrink, grid.size, strict=True) if n > 1],
    )

    small = sitk.Shrink(whole, shrink), sitk.Shrink(grid.image(usable)[part], shrink)
    halvings = np.log2(max(np.multiply(grid.size, grid.spacing)) / _FINEST_SPLINE_MM)
    levels = int(np.clip(1 + halvings, 1, 4))
    # A study reads each image three times: to check it, to measure it and to map it.
    key = [levels, small[0].GetSize(), small[0].GetSpacing(), *map(sitk.Hash, small)]
    samples = np.array(Entry("bias", key, "images").get(lambda: _log_field(*small, levels)))
    log_field = _stretched(samples, whole.GetSize()[::-1]).reshape(values.shape)
    return grid.image(
        values / np.exp(log_field - log_field[usable].mean(dtype=np.float64)).astype(np.float32)
    )


def _log_field(image: sitk.Image, body: sitk.Image, levels: int) -> Any:
    """Return the field from corner to corner, at four samples to each span of its spline."""
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations([_N4_ITERATIONS] * levels)
    n4.SetNumberOfWorkUnits(1)  # Its sums depend on how the work is divided.
    n4.Execute(image, body)
    samples = sitk.Image([2 ** (levels + 1) + 1] * image.GetDimension(), sitk.sitkFloat32)
    return (
        sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(samples)).astype(float).round(6).tolist()
    )


def _stretched(samples: Array, shape: tuple[int, ...]) -> Array:
    """Interpolate samples that run from corner to corner, one axis at a time."""
    from scipy.interpolate import CubicSpline

    for size in shape:
        weights = CubicSpline(np.linspace(0, 1, len(samples)), np.eye(len(samples)))(
            np.linspace(0, 1, size)
        )
        samples = np.einsum(
            "i...,ji->...j", samples, weights, dtype=np.float32, casting="same_kind"
        )
    return samples


def normalise(
    image: sitk.Image, reference: Array, label: str, sd: float = 1.0, ddof: int = 0
) -> sitk.Image:
    """Shift and scale an image so that the reference intensities get mean 0 and this SD."""
    if len(reference) < 2 or np.ptp(reference) == 0:
        raise InputError(
            f"Cannot normalise by {label}: its {len(reference)} voxels do not vary in intensity."
        )
    values = sitk.GetArrayViewFromImage(image) - reference.mean()
    return Grid.of(image).image(values * (sd / reference.std(ddof=ddof)))
