"""Giving MRI intensities a meaning: bias-field correction, and scaling by a reference tissue."""

from typing import Any

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.runtime.cache import Entry
from VoxelRadiomicsLib.runtime.errors import InputError

_REFERENCES = {"fat": "the fat", "zscore": "the ROI", "image": "the image"}
# The field is smooth, so about this many voxels, evenly spread, are enough to fit it.
_FITTED_VOXELS = 40_000
_N4_ITERATIONS = 50
# A finer spline would take a tumour's own contrast for bias.
_FINEST_SPLINE_MM = 30
_MOST_SPLINE_LEVELS = 4
_FEWEST_BODY_VOXELS = 100
_FEWEST_VOXELS_ON_AN_AXIS = 4
# Air is under a tenth of the bright tissue. Otsu's threshold would part fat from muscle instead.
_AIR_SHARE = 0.1
_BRIGHT_PERCENTILE = 98


def correct_bias(image: sitk.Image, body: Mask | None = None) -> sitk.Image:
    """Divide out the bias field that N4 finds in the body: a mask, or what is brighter than air."""
    grid = Grid.of(image)
    values = sitk.GetArrayFromImage(image).astype(np.float32)
    usable = _body_voxels(values, grid, body)
    # Scaling first makes the result independent of the scanner's gain.
    scaled = np.where(usable, values / np.median(values[usable]), np.float32(1))
    # N4 cannot fit along an axis of one voxel.
    thick_axes = tuple(slice(None) if size > 1 else 0 for size in grid.size)
    whole = grid.image(scaled)[thick_axes]
    shrink = _shrink_factors(grid, int(usable.sum()))
    small = sitk.Shrink(whole, shrink)
    small_body = sitk.Shrink(grid.image(usable)[thick_axes], shrink)
    halvings = np.log2(max(np.multiply(grid.size, grid.spacing)) / _FINEST_SPLINE_MM)
    levels = int(np.clip(1 + halvings, 1, _MOST_SPLINE_LEVELS))
    # A study reads each image three times: to check it, to measure it and to map it.
    key = [levels, small.GetSize(), small.GetSpacing(), sitk.Hash(small), sitk.Hash(small_body)]
    samples = Entry("bias", key, "images").get(lambda: _log_field(small, small_body, levels))
    log_field = _stretched(np.array(samples), whole.GetSize()[::-1]).reshape(values.shape)
    field = np.exp(log_field - log_field[usable].mean(dtype=np.float64))
    return grid.image(values / field.astype(np.float32))


def _body_voxels(values: Array, grid: Grid, body: Mask | None) -> Array:
    usable = np.isfinite(values) & (values > 0)
    if body is not None:
        usable &= body.on(grid)
    elif usable.any():
        usable &= values > _AIR_SHARE * np.percentile(values[usable], _BRIGHT_PERCENTILE)
    if usable.sum() < _FEWEST_BODY_VOXELS:
        raise InputError(
            f"Bias correction needs a body of at least {_FEWEST_BODY_VOXELS} voxels with positive "
            "values."
        )
    return np.asarray(usable)


def _shrink_factors(grid: Grid, body_voxels: int) -> list[int]:
    """Return the step between fitted voxels, for each axis of more than one voxel."""
    step_mm = (body_voxels * grid.voxel_volume / _FITTED_VOXELS) ** (1 / 3)
    return [
        int(np.clip(round(step_mm / mm), 1, max(size // _FEWEST_VOXELS_ON_AN_AXIS, 1)))
        for mm, size in zip(grid.spacing, grid.size, strict=True)
        if size > 1
    ]


def _log_field(image: sitk.Image, body: sitk.Image, levels: int) -> Any:
    """Return the field from corner to corner, at four samples to each span of its spline."""
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations([_N4_ITERATIONS] * levels)
    n4.SetNumberOfWorkUnits(1)  # Its sums depend on how the work is divided.
    n4.Execute(image, body)
    samples = sitk.Image([2 ** (levels + 1) + 1] * image.GetDimension(), sitk.sitkFloat32)
    field = sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(samples))
    return field.astype(float).round(6).tolist()


def _stretched(samples: Array, shape: tuple[int, ...]) -> Array:
    """Interpolate samples that run from corner to corner, one axis at a time."""
    from scipy.interpolate import CubicSpline

    for size in shape:
        spline = CubicSpline(np.linspace(0, 1, len(samples)), np.eye(len(samples)))
        weights = spline(np.linspace(0, 1, size))
        samples = np.einsum(
            "i...,ji->...j", samples, weights, dtype=np.float32, casting="same_kind"
        )
    return samples


def normalise(image: sitk.Image, reference: Array, settings: Settings) -> sitk.Image:
    """Shift and scale an image so that the reference intensities get mean 0 and the stated SD."""
    if len(reference) < 2 or np.ptp(reference) == 0:
        raise InputError(
            f"Cannot normalise by {_REFERENCES[settings.normalisation]}: its {len(reference)} "
            "voxels do not vary in intensity."
        )
    # For the whole image, PyRadiomics takes the sample's SD.
    sd = reference.std(ddof=1) if settings.normalisation == "image" else reference.std()
    values = sitk.GetArrayViewFromImage(image) - reference.mean()
    values *= settings.normalised_sd / sd
    if settings.normalised_limit:
        limit = settings.normalised_limit * settings.normalised_sd
        np.clip(values, -limit, limit, out=values)
    return Grid.of(image).image(values)
