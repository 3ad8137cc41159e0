"""The ways in which a patient's voxels become numbers. Training and prediction both use these."""

from collections.abc import Iterator, Mapping, Sequence

from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.measuring.poolings.biomarkers import Biomarkers
from VoxelRadiomicsLib.measuring.poolings.moments import Moments
from VoxelRadiomicsLib.measuring.poolings.protocol import Pooling, VoxelValues
from VoxelRadiomicsLib.measuring.poolings.unmapped import Shape, WholeRegion
from VoxelRadiomicsLib.measuring.poolings.word_shares import WordShares
from VoxelRadiomicsLib.measuring.scan_set import ScanSet

POOLINGS: tuple[Pooling, ...] = (Biomarkers(), Shape(), WholeRegion(), Moments(), WordShares())


def measure(scans: ScanSet, columns: Sequence[Column]) -> dict[Column, float]:
    """Return the value of each column that comes from images, and of any that came with them."""
    values: dict[Column, float] = {}
    for pooling in POOLINGS:
        own = [column for column in columns if column.kind in pooling.kinds]
        if own:
            values |= pooling.measure(scans, own)
    return values


def project(
    scans: ScanSet, columns: Sequence[Column], values: Mapping[Column, float]
) -> Iterator[VoxelValues]:
    """Yield the voxel values of the columns that have them, given what `measure` returned."""
    for pooling in POOLINGS:
        own = [column for column in columns if column.kind in pooling.kinds]
        yield from pooling.project(scans, own, values)
