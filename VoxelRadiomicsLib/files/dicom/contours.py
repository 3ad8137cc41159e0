"""Filling planar contours by the even-odd rule, so that a contour inside another is a hole."""

from dataclasses import replace

import numpy as np

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.runtime.errors import InputError


def fill_contours(contours: list[Array], image: Grid, drawn_on_it: bool) -> tuple[Array, Grid]:
    """Return the voxels whose centres lie inside contours of LPS points, and their grid.

    That is the image's grid if the contours lie in its slices, and else one in their own planes.
    """
    grid = _grid_of_planes(contours, image, drawn_on_it)
    indices = grid.indices(np.concatenate(contours))
    low, high = (
        np.floor(indices.min(axis=0) + 0.5).astype(int),
        np.ceil(indices.max(axis=0) + 0.5).astype(int),
    )
    grid = grid.cropped(tuple(map(slice, low, np.maximum(high, low + 1)))[::-1])
    grid.refuse_if_huge()
    crossings = np.zeros((*grid.shape[:2], grid.shape[2] + 1), np.uint8)
    for contour in contours:
        x, y, z = grid.indices(contour).round(6).T
        next_x, next_y = np.roll(x, -1), np.roll(y, -1)
        rows = np.arange(grid.shape[1])[:, None]
        row, edge = np.nonzero((y <= rows) != (next_y <= rows))
        at = x[edge] + (row - y[edge]) * (next_x - x)[edge] / (next_y - y)[edge]
        plane = crossings[int(np.clip(np.rint(z.mean()), 0, len(crossings) - 1))]
        np.add.at(plane, (row, np.clip(np.ceil(at), 0, grid.shape[2]).astype(int)), 1)
    return np.cumsum(crossings, axis=2, dtype=np.uint8)[..., :-1] % 2 == 1, grid


def _grid_of_planes(contours: list[Array], image: Grid, drawn_on_it: bool) -> Grid:
    grid = image
    if max(np.ptp(image.indices(contour)[:, 2]) for contour in contours) > 0.2:
        largest = max(contours, key=len)
        axes = np.linalg.svd(largest - largest.mean(axis=0), full_matrices=False)[2]
        fine = min(image.spacing) / 2
        grid = Grid(
            (1, 1, 1), (fine, fine, max(image.spacing)), tuple(largest[0]), tuple(axes.T.ravel())
        )
        if max(np.ptp(grid.indices(contour)[:, 2]) for contour in contours) > 0.2:
            raise InputError(
                "The contours do not lie in parallel planes. Export them as a label image."
            )
    heights = np.sort([grid.indices(contour)[:, 2].mean() for contour in contours])
    planes = heights[np.diff(heights, prepend=-np.inf) > 0.05]
    in_slices = grid is image and np.abs(planes - np.rint(planes)).max() < 0.1
    if in_slices and (drawn_on_it or len(planes) < 3 or np.diff(planes).min() < 1.5):
        return image
    # They were drawn on another image, whose slices are as thick as the contours are apart.
    gaps = np.diff(planes)
    step = float(np.median(gaps[gaps < 1.5 * gaps.min()])) if len(gaps) else 1.0
    origin = tuple(grid.points([0, 0, planes[0]]).tolist())
    return replace(grid, origin=origin, spacing=(*grid.spacing[:2], step * grid.spacing[2]))
