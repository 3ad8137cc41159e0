"""Projecting a model's terms back onto the voxels.

The model is linear in its columns, and a mapped column is a mean over voxels. So the same sum at
each voxel gives a map whose mean is that part of the score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.measuring.poolings import project
from VoxelRadiomicsLib.measuring.poolings.protocol import VoxelValues
from VoxelRadiomicsLib.measuring.poolings.word_shares import WORDS
from VoxelRadiomicsLib.measuring.scan_set import ScanSet
from VoxelRadiomicsLib.model.fusion import Fusion
from VoxelRadiomicsLib.model.layer import Layer
from VoxelRadiomicsLib.model.stability import bag_agreement
from VoxelRadiomicsLib.model.terms import Term


@dataclass(frozen=True)
class PartialMap:
    """The terms of one channel, or of all the visual words, on the grid of their features."""

    layer: Layer
    constant: float
    """What was added on the fused grid, to restore its mean."""


@dataclass(frozen=True)
class Maps:
    """One patient's maps. All but the partial ones and the words lie on the fused grid."""

    decision: Layer
    partial: dict[str, PartialMap]
    contributions: dict[str, Layer]
    stability: Layer | None
    words: Layer | None


def back_project(
    intercept: float,
    terms: Sequence[Term],
    bag: Array | None,
    scans: ScanSet,
    values: Mapping[Column, float],
) -> Maps:
    """Return the maps of a patient whose columns have been measured."""
    lead = scans.channels.leading.settings
    domain = scans.outline.grown(lead.margin).cropped()
    voxels = np.flatnonzero(domain.voxels)
    decision = Layer(domain.grid, voxels, np.full(len(voxels), intercept))
    term_of = {term.column: term for term in terms}
    partial = {}
    contributions = {}
    for source in project(scans, list(term_of), values):
        layers = _summed(source, [term_of[column] for column in source.columns])
        whole = _sum_of(list(layers.values()))
        fusion = Fusion(whole, domain, lead.threads)
        constant = 0.0
        for name, layer in layers.items():
            carried, added = fusion.carry(layer)
            decision.values[:] += carried
            constant += added
            contributions[name] = decision.with_values(carried.astype(np.float32))
        partial[source.part] = PartialMap(whole, constant)

    stability = None
    words = None
    if scans.dictionary:
        words = Layer(scans.joint.grid, scans.joint.voxels, scans.words + 1)
    elif bag is not None:
        stability = bag_agreement(terms, bag, decision, contributions)
    return Maps(decision, partial, contributions, stability, words)


def _summed(source: VoxelValues, terms: Sequence[Term]) -> dict[str, Layer]:
    """Return a map for each term, or one for all the words, built a block at a time."""
    slopes = np.array([term.coefficient / term.scale for term in terms])
    centres = np.array([term.centre for term in terms])
    if source.part == WORDS:
        names = [WORDS]
        weights = slopes[None]
    else:
        names = [term.column.name for term in terms]
        weights = np.diag(slopes)
    voxels = np.empty(source.voxel_count, np.int64)
    sums = np.empty((len(names), source.voxel_count))
    start = 0
    for block in source.blocks:
        stop = start + len(block.voxels)
        voxels[start:stop] = block.voxels
        sums[:, start:stop] = weights @ np.nan_to_num(block.values - centres[:, None], copy=False)
        start = stop
    return {name: Layer(source.grid, voxels, row) for name, row in zip(names, sums, strict=True)}


def _sum_of(layers: Sequence[Layer]) -> Layer:
    return layers[0].with_values(np.sum([layer.values for layer in layers], axis=0))
