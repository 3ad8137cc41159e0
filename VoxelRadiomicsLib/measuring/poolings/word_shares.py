"""The share of a patient's voxels that each visual word has: the mean of an indicator."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from VoxelRadiomicsLib.features.windows.sweep import Block
from VoxelRadiomicsLib.measuring.columns import Column, Kind
from VoxelRadiomicsLib.measuring.poolings.protocol import VoxelValues
from VoxelRadiomicsLib.measuring.scan_set import ScanSet

WORDS = "words"
"""The name of the partial map that visual words make of all channels together."""

_VOXELS_IN_A_BLOCK = 16_384


class WordShares:
    """Needs the scans' `dictionary`."""

    kinds: tuple[Kind, ...] = ("word",)

    def measure(self, scans: ScanSet, columns: Sequence[Column]) -> dict[Column, float]:
        counts = np.bincount(scans.words, minlength=max(map(_word_of, columns)) + 1)
        return {column: float(counts[_word_of(column)] / len(scans.words)) for column in columns}

    def project(
        self, scans: ScanSet, columns: Sequence[Column], values: Mapping[Column, float]
    ) -> Iterator[VoxelValues]:
        if scans.dictionary:
            blocks = _indicators(scans, columns)
            yield VoxelValues(WORDS, scans.joint.grid, len(scans.words), columns, blocks)


def _word_of(column: Column) -> int:
    return int(column.feature) - 1


def _indicators(scans: ScanSet, columns: Sequence[Column]) -> Iterator[Block]:
    wanted = np.array([_word_of(column) for column in columns], int)
    for start in range(0, len(scans.words), _VOXELS_IN_A_BLOCK):
        part = slice(start, start + _VOXELS_IN_A_BLOCK)
        is_word = scans.words[part] == wanted[:, None]
        yield Block(scans.joint.voxels[part], is_word.astype(np.float64))
