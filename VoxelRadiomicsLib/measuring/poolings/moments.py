"""The mean and the variance of a feature map, a block at a time, so that no whole map is held.

Both are means over voxels: the population variance is the mean of the squared deviations.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from VoxelRadiomicsLib.features.windows.sweep import Block
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.measuring.columns import Column, Kind
from VoxelRadiomicsLib.measuring.poolings.protocol import VoxelValues, by_channel
from VoxelRadiomicsLib.measuring.scan_set import ScanSet
from VoxelRadiomicsLib.measuring.sweeps import Sweep


class Moments:
    """Undefined voxels are left out of both, and are neutral in maps."""

    kinds: tuple[Kind, ...] = ("mean", "variance")

    def measure(self, scans: ScanSet, columns: Sequence[Column]) -> dict[Column, float]:
        values = {}
        for channel, own in by_channel(columns).items():
            sweep = scans.sweep_to_measure(channel, [column.feature for column in own])
            pooled = pool_moments(sweep.blocks)
            undefined = scans.undefined.setdefault(channel, {})
            for row, feature in enumerate(sweep.features):
                values[Column("mean", feature, channel)] = float(pooled.means[row])
                values[Column("variance", feature, channel)] = float(pooled.variances[row])
                undefined[feature] = sweep.voxel_count - int(pooled.voxels[row])
        return values

    def project(
        self, scans: ScanSet, columns: Sequence[Column], values: Mapping[Column, float]
    ) -> Iterator[VoxelValues]:
        columns_of = by_channel(columns)
        for channel in scans.channels.names:
            if own := columns_of.get(channel):
                sweep = scans.sweep_to_project(channel, [column.feature for column in own])
                blocks = _voxel_values(sweep, own, values)
                yield VoxelValues(channel, sweep.grid, sweep.voxel_count, own, blocks)


def _voxel_values(
    sweep: Sweep, columns: Sequence[Column], values: Mapping[Column, float]
) -> Iterator[Block]:
    rows = [sweep.features.index(column.feature) for column in columns]
    pooled = np.array([values[column] for column in columns])
    for block in sweep.blocks:
        table = block.values[rows]
        for row, column in zip(table, columns, strict=True):
            if column.kind == "variance":
                row -= values[replace(column, kind="mean")]
                row *= row
        np.copyto(table, pooled[:, None], where=np.isnan(table))
        yield Block(block.voxels, table)


class Pooled(NamedTuple):
    """By map. One with no defined voxel has a NaN mean and variance."""

    means: Array
    variances: Array
    voxels: Array
    """How many are defined."""


def pool_moments(blocks: Iterable[Block]) -> Pooled:
    """Return each map's mean and population variance over its defined voxels."""
    parts = []
    for block in blocks:
        defined = ~np.isnan(block.values)
        count = defined.sum(axis=1)
        mean = block.values.sum(axis=1, where=defined) / np.maximum(count, 1)
        squares = np.square(block.values - mean[:, None]).sum(axis=1, where=defined)
        parts.append((count, mean, squares))
    counts, means, squares = np.stack(parts, axis=1)
    voxels = counts.sum(axis=0)
    with np.errstate(invalid="ignore"):
        mean = (counts * means).sum(axis=0) / voxels
        variance = (squares + counts * (means - mean) ** 2).sum(axis=0) / voxels
    return Pooled(mean, variance, voxels)
