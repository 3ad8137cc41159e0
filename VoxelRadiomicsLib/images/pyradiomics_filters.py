"""PyRadiomics' image types. Its LoG and wavelets are scaled and padded unlike IBSI's."""

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.config.filter_options import Filter
from VoxelRadiomicsLib.images.convolution import wavelet_of
from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.runtime.errors import InputError

_FEWEST_VOXELS_FOR_LOG = 4
_CURVES: dict[str, Callable[[Array, float], Array]] = {
    "square": lambda x, top: (x * (1 / np.sqrt(top))) ** 2,
    "squareroot": lambda x, top: np.sign(x) * np.sqrt(np.abs(x) * top),
    "logarithm": lambda x, top: np.sign(x) * np.log(np.abs(x) + 1) * (top / np.log(top + 1)),
    "exponential": lambda x, top: np.exp(np.log(top) / top * x),
}
"""Each keeps the largest magnitude, `top`, as it is."""


def is_too_thin(grid: Grid, options: Filter) -> bool:
    """Tell whether a filter cannot be applied to so few voxels."""
    return options.kind == "pyradiomics_log" and min(grid.size) < _FEWEST_VOXELS_FOR_LOG


def pyradiomics_response(values: Array, grid: Grid, options: Filter, slice_axis: int) -> Array:
    """Return a filter's response on the whole of a finite array."""
    kind = options.kind.removeprefix("pyradiomics_")
    if kind == "wavelet":
        return _wavelet(values, options, slice_axis)
    if kind in _CURVES:
        top = float(np.abs(values).max())
        return _CURVES[kind](values, top) if top else values
    if is_too_thin(grid, options):
        raise InputError(
            f"PyRadiomics' LoG filter needs {_FEWEST_VOXELS_FOR_LOG} voxels along each axis."
        )
    image = grid.image(values)
    if kind == "gradient":
        return sitk.GetArrayFromImage(sitk.GradientMagnitude(image, options.per_mm))
    return sitk.GetArrayFromImage(sitk.LaplacianRecursiveGaussian(image, options.sigma_mm, True))


def _wavelet(values: Array, options: Filter, slice_axis: int) -> Array:
    """Each level filters the last one's low-pass band again, with a wavelet that is not widened."""
    import pywt

    axes = [axis for axis in (2, 1, 0) if not (options.by_slice and axis == slice_axis)]
    bands = ["L" * len(axes)] * (options.level - 1) + [options.band or ""]
    even = np.pad(values, [(0, size % 2) for size in values.shape], "wrap")
    for band in bands:
        for axis, letter in zip(axes, band, strict=True):
            low, high = pywt.swt(even, wavelet_of(options), 1, axis=axis)[0]
            even = high if letter == "H" else low
    return np.asarray(even[tuple(map(slice, values.shape))])
