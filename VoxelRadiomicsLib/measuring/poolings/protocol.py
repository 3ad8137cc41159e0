"""What a pooling must do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from VoxelRadiomicsLib.features.windows.sweep import Block
from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsLib.measuring.columns import Column, Kind
from VoxelRadiomicsLib.measuring.scan_set import ScanSet


@dataclass(frozen=True)
class VoxelValues:
    """A value at each voxel for some columns, whose mean over the voxels is the column's."""

    part: str
    """The name of the partial map that these columns make."""
    grid: Grid
    voxel_count: int
    columns: Sequence[Column]
    blocks: Iterable[Block]
    """By column and voxel. Only a column that is NaN for this patient has NaN here."""


class Pooling(Protocol):
    """Gives the columns of some kinds."""

    kinds: tuple[Kind, ...]

    def measure(self, scans: ScanSet, columns: Sequence[Column]) -> dict[Column, float]:
        """Return these columns' values, NaN where undefined, and any others that came free."""

    def project(
        self, scans: ScanSet, columns: Sequence[Column], values: Mapping[Column, float]
    ) -> Iterator[VoxelValues]:
        """Yield the columns' voxel values, or nothing if they are no means over voxels."""


def by_channel(columns: Iterable[Column]) -> dict[str, list[Column]]:
    """Sort columns by their channel."""
    found: dict[str, list[Column]] = {}
    for column in columns:
        found.setdefault(str(column.channel), []).append(column)
    return found
