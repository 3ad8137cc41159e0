"""Features of the ROI as a whole. They are no means over voxels, so they have no map."""

from collections.abc import Iterator, Mapping, Sequence

from VoxelRadiomicsLib.features.regions.extractor import classical_features
from VoxelRadiomicsLib.features.shape import shape_features
from VoxelRadiomicsLib.measuring.columns import Column, Kind
from VoxelRadiomicsLib.measuring.poolings.protocol import VoxelValues, by_channel
from VoxelRadiomicsLib.measuring.scan_set import ScanSet
from VoxelRadiomicsLib.runtime.errors import blaming


class Unmapped:
    """A pooling whose columns have no voxel values."""

    def project(
        self, scans: ScanSet, columns: Sequence[Column], values: Mapping[Column, float]
    ) -> Iterator[VoxelValues]:
        yield from ()


class Shape(Unmapped):
    """The shape of the leading channel's ROI."""

    kinds: tuple[Kind, ...] = ("shape",)

    def measure(self, scans: ScanSet, columns: Sequence[Column]) -> dict[Column, float]:
        found = shape_features(scans.outline, scans.channels.leading.settings.conventions)
        return {Column("shape", feature): value for feature, value in found.items()}


class WholeRegion(Unmapped):
    """The classical features, from one matrix for the whole ROI."""

    kinds: tuple[Kind, ...] = ("region",)

    def measure(self, scans: ScanSet, columns: Sequence[Column]) -> dict[Column, float]:
        values: dict[Column, float] = {}
        for channel, own in by_channel(columns).items():
            settings = scans.channels[channel].settings
            features = [column.feature for column in own]
            with blaming(channel):
                found = classical_features(scans.scan(channel), settings, features)
            values |= {column: found[column.feature] for column in own}
        return values
