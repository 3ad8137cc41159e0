"""Projecting a model's terms back onto the voxels.

The model is linear in its columns, and a mapped column is a mean over voxels. So the same sum at
each voxel gives a map whose mean is that part of the score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.learning.scaling import one_thread
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.measuring.poolings import project
from VoxelRadiomicsLib.measuring.poolings.protocol import VoxelValues
from VoxelRadiomicsLib.measuring.poolings.word_shares import WORDS
from VoxelRadiomicsLib.measuring.scan_set import ScanSet
from VoxelRadiomicsLib.model.fusion import Fusion
from VoxelRadiomicsLib.model.groups import TermGroup
from VoxelRadiomicsLib.model.layer import Layer
from VoxelRadiomicsLib.model.refits import Refits
from VoxelRadiomicsLib.model.stability import ChannelEvidence, RefitEvidence, agreement, comparable
from VoxelRadiomicsLib.model.terms import Term
from VoxelRadiomicsLib.model.territories import Territories, territories_of


@dataclass(frozen=True)
class PartialMap:
    """The terms of one channel, or of all the visual words."""

    layer: Layer
    """On the grid of their features."""
    fused: Array
    """At the decision map's voxels."""
    constant: float
    """What was added on the fused grid, to restore its mean."""


@dataclass(frozen=True)
class Maps:
    """One patient's maps. All but the partial ones and the words lie on the fused grid."""

    decision: Layer
    partial: dict[str, PartialMap]
    contributions: dict[str, Layer]
    """By group of terms."""
    stability: Layer | None
    words: Layer | None
    outline: Mask
    """The tumour as it was drawn."""


def back_project(
    intercept: float,
    terms: Sequence[Term],
    groups: Sequence[TermGroup],
    refits: Refits | None,
    scans: ScanSet,
    values: Mapping[Column, float],
) -> Maps:
    """Return the maps of a patient whose columns have been measured.

    Args:
        groups: Those that get a map of their own.
        refits: Given these, there is a stability map too.
    """
    territories = territories_of(scans)
    voxels = territories.voxels
    decision = Layer(territories.grid, voxels, np.full(len(voxels), intercept))
    all_terms = [*terms, *(refits.spare_terms if refits else ())]
    place_of = {term.column: place for place, term in enumerate(all_terms)}
    refit_weights, shifts = comparable(refits) if refits else (None, None)
    partial = {}
    contributions = {}
    evidence = []
    for source in project(scans, list(place_of), values):
        places = [place_of[column] for column in source.columns]
        own_terms = [all_terms[place] for place in places]
        weights = _group_weights(source, own_terms, places, groups)
        kept = None
        if refit_weights is not None:
            kept = RefitEvidence(refit_weights[:, places], source.voxel_count)
        whole, by_group = _summed(source, own_terms, values, weights, kept)
        fusion = Fusion(whole.grid, whole.voxels, territories.grid)
        if kept:
            territory = territories.of(source.part)
            evidence.append(ChannelEvidence(kept, fusion, territory, territories.gain(source.part)))
        is_of_refits_only = bool(places) and min(places) >= len(terms)
        if is_of_refits_only and source.part != WORDS:
            continue
        carried, constant = _carried(whole.values, fusion, territories, source.part)
        decision.values[:] += carried
        partial[source.part] = PartialMap(whole, carried.astype(np.float32), constant)
        for name, own in by_group.items():
            carried, _ = _carried(own, fusion, territories, source.part)
            contributions[name] = decision.with_values(carried.astype(np.float32))

    stability = None if shifts is None else agreement(decision, shifts, evidence)
    words = None
    if scans.dictionary:
        words = Layer(scans.joint.grid, scans.joint.voxels, scans.words + 1)
    return Maps(decision, partial, contributions, stability, words, territories.outline)


def _carried(
    values: Array, fusion: Fusion, territories: Territories, part: str
) -> tuple[Array, float]:
    """Return a map at the decision map's voxels, with its own mean and 0 outside its region."""
    is_own = territories.of(part)
    in_region, constant = fusion.carry(values, territories.voxels[is_own])
    carried = np.zeros(len(is_own))
    carried[is_own] = territories.gain(part) * in_region
    return carried, constant


def _group_weights(
    source: VoxelValues, terms: Sequence[Term], places: Sequence[int], groups: Sequence[TermGroup]
) -> dict[str, Array]:
    """Return the coefficients of each group's map in a source. All the words make one map."""
    coefficients = np.array([term.coefficient for term in terms])
    if groups and source.part == WORDS:
        return {WORDS: coefficients}
    return {
        group.name: coefficients * np.isin(places, group.members)
        for group in groups
        if group.members[0] in places
    }


def _summed(
    source: VoxelValues,
    terms: Sequence[Term],
    values: Mapping[Column, float],
    group_weights: Mapping[str, Array],
    evidence: RefitEvidence | None,
) -> tuple[Layer, dict[str, Array]]:
    """Return the sum of all the terms and those of the groups, built a block at a time."""
    coefficients = np.array([term.coefficient for term in terms])
    centres = np.array([term.centre for term in terms])
    factors = np.array([term.voxel_factor(values[term.column]) for term in terms])
    voxels = np.empty(source.voxel_count, np.int64)
    whole = np.empty(source.voxel_count)
    by_group = {name: np.empty(source.voxel_count, np.float32) for name in group_weights}
    start = 0
    with one_thread():
        for block in source.blocks:
            part = slice(start, start + len(block.voxels))
            start = part.stop
            z_scores = block.values - centres[:, None]
            z_scores *= factors[:, None]
            z_scores[factors == 0] = 0
            voxels[part] = block.voxels
            whole[part] = coefficients @ z_scores
            for name, weights in group_weights.items():
                by_group[name][part] = weights @ z_scores
            if evidence:
                evidence.store(part, z_scores)
    return Layer(source.grid, voxels, whole), by_group
