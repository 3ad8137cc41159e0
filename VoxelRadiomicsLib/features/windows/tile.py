"""One block of the ROI with the margin that its windows reach into, and their histograms."""

from functools import cache
from typing import NamedTuple

import numpy as np

from VoxelRadiomicsLib.compiled.jit import Array, kernel
from VoxelRadiomicsLib.compiled.lanes import LANES, any_lane, load
from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.features.formulas.entropy import count_logs
from VoxelRadiomicsLib.features.windows.stencil import (
    Radii,
    Stencil,
    as_offsets,
    move_counts,
    stencil_of,
)
from VoxelRadiomicsLib.images.region import Region


class Histograms(NamedTuple):
    """The levels in each window, rising, and their counts: window k has starts[k]:starts[k + 1]."""

    starts: Array
    levels: Array
    counts: Array
    voxels: Array
    """The number of counted voxels in each window."""


class Tile:
    """Flat arrays of a box that extends one voxel beyond the windows around some places."""

    def __init__(self, region: Region, settings: Settings, places: Array) -> None:
        self.region = region
        self.settings = settings
        self.top_level = region.top_level
        self.ibsi = settings.conventions == "ibsi"
        self.radii: Radii = region.radii(settings)
        margin = np.array(self.radii) + 1
        start = places.min(axis=0) - margin
        stop = places.max(axis=0) + margin + 1
        # Along an axis that windows do not reach along, the tile is one slice and sees no other.
        is_flat = np.array(self.radii) == 0
        low = np.where(is_flat, start + 1, np.maximum(start, 0))
        high = np.where(is_flat, stop - 1, np.minimum(stop, region.levels.shape))
        self._source = tuple(map(slice, low, high))
        self._target = tuple(map(slice, low - start, high - start))
        self.shape = tuple(int(size) for size in stop - start)
        self.levels = self.cut(region.levels)
        """Grey levels, with 0 for a voxel that windows do not count."""
        self.corners = np.ravel_multi_index(tuple((places - start - self.radii).T), self.shape)
        """The flat index of each window's first voxel, rising."""
        self.voxel_stencil = as_offsets(_voxel_stencil(self.radii), np.append(self.strides, 0))
        """Offsets of the window's voxels themselves."""
        self.histograms = self._histograms()

    def cut(self, array: Array) -> Array:
        """Return the tile's part of one of the region's arrays, flat, with 0 beyond the region."""
        part = np.zeros(self.shape, array.dtype)
        part[self._target] = array[self._source]
        return part.ravel()

    @property
    def strides(self) -> Array:
        """The flat index's step along z, y and x."""
        return np.array([self.shape[1] * self.shape[2], self.shape[2], 1])

    @property
    def window_voxels(self) -> int:
        """The size of a window that nothing cuts."""
        return int(np.prod(2 * np.array(self.radii) + 1))

    @property
    def logs(self) -> Array:
        """The table of c log2 c for every count that a window's matrices can hold."""
        return count_logs(2 * self.window_voxels)

    @property
    def most_levels(self) -> int:
        """The most levels that any window holds."""
        return int(np.diff(self.histograms.starts).max())

    def _histograms(self) -> Histograms:
        """Each window's histogram, which lets the families skip the levels that it lacks."""
        windows = len(self.corners)
        room = windows * min(self.top_level, self.window_voxels) + LANES
        histograms = Histograms(
            np.zeros(windows + 1, np.int64),
            np.empty(room, np.uint16),
            np.empty(room, np.uint16),
            np.zeros(windows, np.int64),
        )
        table = np.zeros(self.top_level + 1 + LANES, np.int16)
        _list_levels(table, self.levels[:, None], self.voxel_stencil, self.corners, histograms)
        return histograms


@cache
def _voxel_stencil(radii: Radii) -> Stencil:
    return stencil_of(np.ones([*(2 * radius + 1 for radius in radii), 1], bool))


@kernel
def _list_levels(
    table: Array, levels: Array, stencil: Stencil, corners: Array, out: Histograms
) -> None:
    end = np.uint64(0)
    for k in range(len(corners)):
        move_counts(table, levels, stencil, corners, k)
        for block in range(1, len(table) - LANES, LANES):
            counts = load(table, block)
            if any_lane(counts > 0):
                for lane in range(LANES):
                    out.levels[end] = block + lane
                    out.counts[end] = counts[lane]
                    end += np.uint64(counts[lane] > 0)
        out.starts[k + 1] = end
        out.voxels[k] = len(stencil.whole) - table[0]
