"""Filtering the part of a resampled image that an ROI needs."""

from collections.abc import Iterator, Sequence

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.config.filter_options import Filter
from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.images.convolution import reach, response, wavelet_of
from VoxelRadiomicsLib.images.grid import Array, Box, Grid
from VoxelRadiomicsLib.images.resampling import (
    filled,
    resample_image,
    resampled_grid,
)
from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.runtime.errors import InputError


def filter_responses(
    scan: Scan, grid: Grid, settings: Settings, names: Sequence[str], dtype: type
) -> Iterator[tuple[str, Array]]:
    """Yield each filter's response on a part of the resampled grid. Missing voxels stay NaN.

    A filter sees the real image around that part, and padding only beyond the image.
    """
    whole = resampled_grid(scan.grid, scan.mask, settings)
    boxes = {name: _context(scan, whole, grid, settings.all_filters[name]) for name in names}
    ends = np.array([[(part.start, part.stop) for part in box] for box in boxes.values()])
    union = whole.cropped(tuple(map(slice, ends[..., 0].min(axis=0), ends[..., 1].max(axis=0))))
    union.refuse_if_huge()
    values: Array = resample_image(scan.image, union, settings).astype(dtype)
    missing = np.isnan(values)
    values = filled(values, missing, union)
    for name, box in boxes.items():
        options, context = settings.all_filters[name], whole.cropped(box)
        seen, wanted = values[union.box_of(context)], context.box_of(grid)
        if options.kind.startswith("pyradiomics"):
            result = _as_pyradiomics(seen, context, options)[wanted]
        else:
            order = [scan.grid.slice_axis, *(a for a in range(3) if a != scan.grid.slice_axis)]
            order = order if options.by_slice else [0, 1, 2]
            spacing = [grid.spacing[2 - axis] for axis in order]
            turned = response(
                seen.transpose(order), spacing, options, tuple(wanted[a] for a in order)
            )
            result = turned.transpose(np.argsort(order))
        result = np.abs(result) if options.absolute else result
        yield name, np.where(missing[union.box_of(grid)], np.nan, result).astype(dtype, copy=False)


def _context(scan: Scan, whole: Grid, grid: Grid, options: Filter) -> Box:
    inner, pyradiomics = whole.box_of(grid), options.kind.startswith("pyradiomics")
    if options.padding == "periodic" or (pyradiomics and whole == scan.grid):
        return tuple(slice(0, size) for size in whole.shape)
    if pyradiomics:
        edges = (
            whole.indices(scan.mask.grid.corners())[:, ::-1]
            + 0.5
            - np.array(scan.grid.spacing[::-1]) / whole.spacing[::-1] / 2
        )
        low = np.floor(edges.min(axis=0).round(6) - options.pad_distance)
        high = np.ceil(edges.max(axis=0).round(6) + options.pad_distance) + 1
    else:
        reaches = np.array([reach(options, mm) for mm in whole.spacing[::-1]])
        low, high = (
            [part.start for part in inner] - reaches,
            [part.stop for part in inner] + reaches,
        )
    return tuple(
        slice(int(max(min(a, part.start), 0)), int(min(max(b, part.stop), size)))
        for a, b, part, size in zip(low, high, inner, whole.shape, strict=True)
    )


def _as_pyradiomics(values: Array, grid: Grid, options: Filter) -> Array:
    """PyRadiomics' own LoG and first-level wavelet, which are scaled and padded unlike IBSI's."""
    if options.kind == "pyradiomics_log":
        if min(grid.size) < 4:
            raise InputError("PyRadiomics' LoG filter needs at least 4 voxels along each axis.")
        return sitk.GetArrayFromImage(
            sitk.LaplacianRecursiveGaussian(grid.image(values), options.sigma_mm, True)
        )
    import pywt

    even = np.pad(values, [(0, size % 2) for size in values.shape], "wrap")
    for axis, letter in zip((2, 1, 0), options.band or "", strict=True):
        even = pywt.swt(even, wavelet_of(options), 1, axis=axis)[0][letter == "H"]
    return np.asarray(even[tuple(map(slice, values.shape))])
