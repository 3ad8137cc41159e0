"""PyRadiomics' shape2D family: the shape of an ROI that lies in one slice."""

import logging

import numpy as np

from VoxelRadiomicsLib.features.shape import axis_lengths, diameter
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.images.masks import Mask


def flat_shape_features(mask: Mask, slice_axis: int) -> dict[str, float]:
    """Return the features in millimetres, or none for an ROI of several slices."""
    voxels = mask.cropped().voxels
    if voxels.shape[slice_axis] > 1:
        logging.getLogger(__name__).warning(
            "The ROI spans %d slices, so its shape2D features are undefined.",
            voxels.shape[slice_axis],
        )
        return {}
    spacing = np.array(mask.grid.spacing[::-1])
    pixel = np.delete(spacing, slice_axis)
    pixels = np.pad(voxels.squeeze(slice_axis), 1)
    area, perimeter = _area_and_perimeter(pixels, pixel)
    _, minor, major = axis_lengths(voxels, spacing, sample=False)
    features = {
        "MeshSurface": area,
        "PixelSurface": pixels.sum() * pixel.prod(),
        "Perimeter": perimeter,
        "PerimeterSurfaceRatio": perimeter / area,
        "Sphericity": 2 * np.sqrt(np.pi * area) / perimeter,
        "MaximumDiameter": diameter(_vertices(pixels) * pixel),
        "MajorAxisLength": major,
        "MinorAxisLength": minor,
        "Elongation": minor / major if major else np.nan,
    }
    return {f"shape2D_{name}": float(value) for name, value in features.items()}


def _area_and_perimeter(pixels: Array, pixel: Array) -> tuple[float, float]:
    """Marching squares, in which pixels that touch only at a corner are apart."""
    top_left, top_right = pixels[:-1, :-1], pixels[:-1, 1:]
    bottom_left, bottom_right = pixels[1:, :-1], pixels[1:, 1:]
    inside = np.sum([top_left, top_right, bottom_left, bottom_right], axis=0)
    cut_across = np.count_nonzero((inside == 2) & (top_left == top_right))
    cut_down = np.count_nonzero((inside == 2) & (top_left == bottom_left))
    opposite_corners = np.count_nonzero((inside == 2) & (top_left == bottom_right))
    corners_in = np.count_nonzero(inside == 1) + 2 * opposite_corners
    corners_out = np.count_nonzero(inside == 3)
    squares = np.count_nonzero(inside >= 3) + (cut_across + cut_down) / 2
    area = (squares + (corners_in - corners_out) / 8) * pixel.prod()
    height, width = pixel
    slanted = (corners_in + corners_out) * np.hypot(height, width) / 2
    return float(area), float(slanted + cut_across * width + cut_down * height)


def _vertices(pixels: Array) -> Array:
    """Return the midpoints between each pixel of the ROI and its neighbours outside."""
    between_rows = np.argwhere(pixels[:-1] != pixels[1:]) + np.array([0.5, 0])
    between_columns = np.argwhere(pixels[:, :-1] != pixels[:, 1:]) + np.array([0, 0.5])
    return np.vstack([between_rows, between_columns])
