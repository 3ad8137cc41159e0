"""How many of a model's refits agree with its decision map, voxel by voxel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.model.fusion import Fusion
from VoxelRadiomicsLib.model.layer import Layer
from VoxelRadiomicsLib.model.refits import Refits

_LARGEST_BYTE = 127
_VOXELS_IN_A_CHUNK = 4096


class RefitEvidence:
    """Every refit's evidence in one channel. Only signs are wanted, so a byte each is enough.

    Args:
        weights: By refit and column of the channel, from `comparable`.
    """

    def __init__(self, weights: Array, voxel_count: int) -> None:
        self._weights = np.ascontiguousarray(weights.T, np.float32)
        self._bytes = np.empty((voxel_count, len(weights)), np.int8)
        self._scales = np.empty(voxel_count)
        self._sums = np.zeros(len(weights))

    def store(self, part: slice, z_scores: Array) -> None:
        """Keep the evidence of some voxels, given their z-scores by column and voxel."""
        evidence = z_scores.astype(np.float32).T @ self._weights
        self._sums += evidence.sum(axis=0)
        largest = np.maximum(np.abs(evidence).max(axis=1), np.finfo(np.float32).eps)
        self._scales[part] = largest / _LARGEST_BYTE
        evidence *= (_LARGEST_BYTE / largest)[:, None]
        self._bytes[part] = np.rint(evidence, out=evidence)

    def add_to(self, out: Array, fusion: Fusion, at: Array) -> None:
        """Add the evidence at some voxels of the fused grid."""
        fusion.add(self._bytes, self._scales, self._sums / len(self._bytes), at, out)


def comparable(refits: Refits) -> tuple[Array, Array]:
    """Return the refits' coefficients and shifts, scaled alike so that rounding loses none."""
    sizes = np.abs(refits.coefficients).sum(axis=1)
    sizes[sizes == 0] = 1
    return refits.coefficients / sizes[:, None], refits.shifts / sizes


class ChannelEvidence(NamedTuple):
    """One channel's part in the refits' maps."""

    evidence: RefitEvidence
    fusion: Fusion
    territory: Array
    """Whether it reaches each voxel of the decision map."""
    gain: float


def agreement(decision: Layer, shifts: Array, channels: Sequence[ChannelEvidence]) -> Layer:
    """Return the share of refits whose evidence has the decision map's sign at each voxel."""
    shares = np.empty(len(decision.voxels))
    for start in range(0, len(shares), _VOXELS_IN_A_CHUNK):
        part = slice(start, start + _VOXELS_IN_A_CHUNK)
        at = decision.voxels[part]
        evidence = np.tile(shifts.astype(np.float32), (len(at), 1))
        for channel in channels:
            is_own = channel.territory[part]
            own = np.zeros((np.count_nonzero(is_own), len(shifts)), np.float32)
            channel.evidence.add_to(own, channel.fusion, at[is_own])
            evidence[is_own] += channel.gain * own
        evidence *= np.sign(decision.values[part, None]).astype(np.float32)
        shares[part] = np.count_nonzero(evidence > 0, axis=1) / len(shifts)
    return decision.with_values(shares)
