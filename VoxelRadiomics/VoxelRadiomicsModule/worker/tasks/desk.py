"""What a task works with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.runtime.progress import Progress
from VoxelRadiomicsModule.worker.messages import Raster, Rows, Stack


class Desk:
    """A folder for the files of a task's reply, and where to report progress."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        self.progress = progress
        self._folder = folder
        self._files = 0

    def newPath(self, ending: str) -> Path:
        """Return a path that is not in use."""
        self._files += 1
        return self._folder / f"result{self._files}{ending}"

    def raster(self, image: sitk.Image) -> Raster:
        """Hand an image to Slicer."""
        return Raster(self._saved(sitk.GetArrayViewFromImage(image)), Grid.of(image))

    def stack(self, names: Sequence[str], values: Array, voxels: Array, grid: Grid) -> Stack:
        """Hand Slicer maps that have values at the same voxels."""
        values = np.ascontiguousarray(values, np.float32)
        return Stack(list(names), self._saved(values), self._saved(voxels.astype(np.int32)), grid)

    def _saved(self, array: Array) -> Path:
        path = self.newPath(".npy")
        np.save(path, array)
        return path


def imageIn(raster: Raster) -> sitk.Image:
    """Return an image that Slicer handed over."""
    return raster.grid.image(np.load(raster.path))


def plainRows(headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> Rows:
    """Return a table without NumPy's own types of number."""
    cells = [[c.item() if isinstance(c, np.generic) else c for c in row] for row in rows]
    return Rows(list(headers), cells)
