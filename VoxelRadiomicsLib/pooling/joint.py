"""The features of all a patient's images, voxel by voxel, which visual words are made of."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.errors import InputError
from VoxelRadiomicsLib.features.windows.sweep import Block
from VoxelRadiomicsLib.images.grid import Array, Grid


class JointVoxels(NamedTuple):
    """Voxels on the first image's grid."""

    grid: Grid
    voxels: Array
    """Flat indices, rising."""
    table: Array
    """Float32, by voxel and feature."""

    def save(self, path: Path) -> None:
        """Write arrays one after another. The table is first, so that `np.load` can map it."""
        with path.open("wb") as file:
            for array in (self.table, self.voxels, *astuple(self.grid)):
                np.save(file, array)

    @classmethod
    def load(cls, path: Path) -> "JointVoxels":
        """Read what `save` wrote."""
        with path.open("rb") as file:
            table, voxels, *grid = (np.load(file) for _ in range(6))
        return cls(Grid(*(tuple(part.tolist()) for part in grid)), voxels, table)


def joint_voxels(images: Sequence[tuple[Grid, Block]]) -> JointVoxels:
    """Pair each voxel of the first image with the nearest of the others, where all have an ROI."""
    rows = []
    for grid, block in images:
        lookup = grid.scattered(block.voxels, np.arange(len(block.voxels)), -1, np.int32)
        rows.append(images[0][0].sample(lookup, sitk.sitkNearestNeighbor, outside=-1).ravel())
    shared = np.flatnonzero(np.min(rows, axis=0) >= 0)
    if not len(shared):
        raise InputError("The images' ROIs do not overlap, so no voxel has all their features.")
    table = np.empty((len(shared), sum(len(block.values) for _, block in images)), np.float32)
    for start in range(0, len(shared), 4096):  # Transposing in pieces stays within the cache.
        part = shared[start : start + 4096]
        columns = [block.values[:, row[part]] for row, (_, block) in zip(rows, images, strict=True)]
        table[start : start + 4096] = np.concatenate(columns).T
    return JointVoxels(images[0][0], shared, table)
