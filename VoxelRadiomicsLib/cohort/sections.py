"""Slices through a patient's maps and images, for the report."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.scan import Scan

_PIXELS = 160
_MARGIN_MM = 6
_VOXELS_SAMPLED = 50_000


@dataclass(frozen=True)
class Section:
    """One slice, as it is shown."""

    images: dict[str, Array]
    maps: dict[str, Array]
    """Those that the patient has of "decision", "stability" and "words"."""


def widest_plane(around: Grid, grid: Grid, voxels: Array) -> Grid:
    """Return the axial square that covers `around`, where most of some voxels of `grid` lie.

    It is seen from the feet. A lone slice is kept, however it lies.
    """
    axes = np.eye(3)
    if 1 in around.size:
        across_slice = around.size.index(1)
        axes = np.roll(np.reshape(around.direction, (3, 3)), 2 - across_slice, axis=1)
    some = voxels[:: len(voxels) // _VOXELS_SAMPLED + 1]
    indices = np.column_stack(np.unravel_index(some, grid.shape)[::-1])
    heights = (grid.points(indices) @ axes)[:, 2]
    slices = np.rint((heights - heights[0]) / max(grid.spacing)).astype(int)
    slices -= slices.min()
    height = heights[np.argmax(slices == np.bincount(slices).argmax())]

    corners = (around.corners() @ axes)[:, :2]
    centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
    width = float(np.ptp(corners, axis=0).max() + 2 * _MARGIN_MM)
    pixel = width / _PIXELS
    origin = axes @ [*(centre - (width - pixel) / 2), height]
    return Grid(
        size=(_PIXELS, _PIXELS, 1),
        spacing=(pixel, pixel, 1.0),
        origin=tuple(origin.tolist()),
        direction=tuple(axes.ravel().tolist()),
    )


def section_at(plane: Grid, scans: Mapping[str, Scan], maps: Mapping[str, sitk.Image]) -> Section:
    """Return the images, interpolated, and the maps, voxel by voxel."""

    def picture(image: sitk.Image, interpolator: int) -> Array:
        return plane.sample(image, interpolator, outside=np.nan, pixel_type=sitk.sitkFloat32)[0]

    return Section(
        images={name: picture(scan.image, sitk.sitkLinear) for name, scan in scans.items()},
        maps={name: picture(image, sitk.sitkNearestNeighbor) for name, image in maps.items()},
    )
