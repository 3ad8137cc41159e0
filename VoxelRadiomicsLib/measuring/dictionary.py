"""A fitted dictionary of visual words."""

import math
from dataclasses import dataclass

import numpy as np

from VoxelRadiomicsLib.compiled.jit import Array, kernel
from VoxelRadiomicsLib.compiled.lanes import LANES, any_lane, load


@dataclass(frozen=True)
class Dictionary:
    """Diagonal Gaussians on z-scores of the voxel features. K-means has unit variances."""

    centres: Array
    scales: Array
    weights: Array
    means: Array
    """By word and feature, as are the variances."""
    variances: Array

    def assign(self, table: Array) -> Array:
        """Return the likeliest word, from 0, of each row of voxels by features. NaN is the mean."""
        size = len(self.weights)
        # The last block of words is filled up with the last word again.
        padded_size = math.ceil(size / LANES) * LANES
        blocks = np.minimum(np.arange(padded_size), size - 1).reshape(-1, LANES)
        precisions = np.sqrt(0.5 / self.variances)
        costs = 0.5 * np.log(self.variances).sum(axis=1) - np.log(self.weights)
        parameters = np.stack([precisions, self.means * precisions], axis=-1)[blocks]
        words = np.empty(len(table), np.uint8)
        _assign(
            np.asarray(table, np.float32, order="C").view(),
            self.centres,
            1 / np.where(self.scales > 0, self.scales, np.inf),
            np.ascontiguousarray(np.moveaxis(parameters, 1, -1), np.float32),
            costs[blocks].astype(np.float32),
            np.empty(len(self.centres), np.float32),
            words,
        )
        return words

    def counts(self, table: Array) -> Array:
        """Return how many voxels each word has."""
        return np.bincount(self.assign(table), minlength=len(self.weights))


@kernel
def _assign(
    table: Array,
    centres: Array,
    inverse_scales: Array,
    parameters: Array,
    costs: Array,
    z: Array,
    out: Array,
) -> None:
    """Not a matrix product, whose rounding would let a voxel's word depend on its neighbours."""
    features = len(z)
    for voxel in range(len(table)):
        for feature in range(features):
            value = (table[voxel, feature] - centres[feature]) * inverse_scales[feature]
            z[feature] = 0.0 if np.isnan(value) else value
        best = np.inf
        word = 0
        for block in range(len(costs)):
            cost = load(costs, block * LANES)
            for feature in range(features):
                at = (block * features + feature) * 2 * LANES
                gap = load(parameters, at) * z[feature] - load(parameters, at + LANES)
                cost += gap * gap
            if any_lane(cost < best):
                for lane in range(LANES):
                    word = block * LANES + lane if cost[lane] < best else word
                    best = min(cost[lane], best)
        out[voxel] = word
