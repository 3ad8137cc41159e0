"""How many of the bagged models agree with a decision map."""

from collections.abc import Mapping, Sequence

import numpy as np

from VoxelRadiomicsLib.compiled.jit import Array, kernel
from VoxelRadiomicsLib.compiled.lanes import LANES, convert, load, total, where
from VoxelRadiomicsLib.model.layer import Layer
from VoxelRadiomicsLib.model.terms import Term


def bag_agreement(
    terms: Sequence[Term], bag: Array, decision: Layer, contributions: Mapping[str, Layer]
) -> Layer:
    """Return the share of bagged models that give each voxel the decision map's sign."""
    mapped = [place for place, term in enumerate(terms) if term.column.name in contributions]
    z_scores = np.empty((len(decision.voxels), len(mapped)), np.float32)
    for column, place in enumerate(mapped):
        term = terms[place]
        z_scores[:, column] = contributions[term.column.name].values / (term.coefficient or 1)
    weights = bag[:, [0, *(place + 1 for place in mapped)]]
    padded = np.full((-(-len(bag) // LANES) * LANES, weights.shape[1]), np.nan, np.float32)
    padded[: len(bag)] = weights
    blocks = np.ascontiguousarray(padded.reshape(-1, LANES, weights.shape[1]).swapaxes(1, 2))
    agreeing = np.empty(len(decision.voxels))
    _count_agreeing(z_scores, blocks, np.sign(decision.values), agreeing)
    return decision.with_values(agreeing / len(bag))


@kernel
def _count_agreeing(z_scores: Array, blocks: Array, signs: Array, out: Array) -> None:
    terms = z_scores.shape[1]
    for voxel in range(len(out)):
        agreeing = convert(0.0, np.float32)
        for at in range(0, blocks.size, (terms + 1) * LANES):
            value = load(blocks, at)
            for term in range(terms):
                value += load(blocks, at + (term + 1) * LANES) * z_scores[voxel, term]
            agreeing = where(value * signs[voxel] > 0.0, agreeing + 1.0, agreeing)
        out[voxel] = total(agreeing)
