"""Interpolating between grids with the same axes, one axis at a time.

It gives ITK's values, which takes 64 samples for each voxel where this takes about six.
"""

import numpy as np

from VoxelRadiomicsLib.images.grid import Array, Grid


def interpolate(values: Array, source: Grid, target: Grid, *, cubic: bool) -> Array:
    """Return the linear or cubic B-spline interpolant. Beyond the source, edge values repeat."""
    from scipy.ndimage import spline_filter1d
    from scipy.sparse import csr_array

    first = source.indices(target.origin)
    steps = np.divide(target.spacing, source.spacing)
    for start, step, count in zip(first, steps, target.size, strict=True):
        # Each axis takes its turn at the front, where whole rows are weighted at once.
        values = np.ascontiguousarray(np.moveaxis(values, -1, 0))
        size = len(values)
        places = start + step * np.arange(count)
        if cubic:
            values = spline_filter1d(values, axis=0, mode="mirror")
            taps, weights = _cubic_taps(places, size)
        else:
            taps, weights = _linear_taps(places, size)
        period = max(2 * size - 2, 1)
        mirrored = np.minimum(taps % period, -taps % period)
        rows = np.arange(count).repeat(taps.shape[1])
        matrix = csr_array(
            (weights.ravel().astype(values.dtype), (rows, mirrored.ravel())), (count, size)
        )
        values = (matrix @ values.reshape(size, -1)).reshape(count, *values.shape[1:])
    return values


def _linear_taps(places: Array, size: int) -> tuple[Array, Array]:
    """Return the indices of the two samples around each place, and their weights."""
    places = places.clip(0, size - 1)[:, None]
    taps = np.floor(places).astype(int) + np.arange(2)
    return taps, 1 - np.abs(taps - places)


def _cubic_taps(places: Array, size: int) -> tuple[Array, Array]:
    """Return the indices of the four spline coefficients around each place, and their weights."""
    inside = (places >= -0.5) & (places < size - 0.5)
    places = np.where(inside, places, places.clip(0, size - 1))[:, None]
    taps = np.floor(places).astype(int) + np.arange(-1, 3)
    gaps = np.abs(taps - places)
    return taps, ((2 - gaps) ** 3 - 4 * np.maximum(1 - gaps, 0) ** 3) / 6
