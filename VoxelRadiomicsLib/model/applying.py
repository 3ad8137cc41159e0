"""Applying a frozen model to one patient: checking the input, measuring it, and scoring it."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from VoxelRadiomicsLib.files.tables.numbers import category_in, value_of
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.measuring.poolings import measure
from VoxelRadiomicsLib.measuring.scan_set import ScanSet
from VoxelRadiomicsLib.model.back_projection import Maps, back_project
from VoxelRadiomicsLib.model.grading import Finding, scan_findings
from VoxelRadiomicsLib.model.prediction import Prediction
from VoxelRadiomicsLib.model.scan_profile import ScanProfile
from VoxelRadiomicsLib.model.terms import z_scores
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.names import folded
from VoxelRadiomicsLib.runtime.progress import Progress, part_of

if TYPE_CHECKING:
    from VoxelRadiomicsLib.model.model import Model

_STAGE = "Decision map"
_ROUNDING = 1e-4
"""Of the terms' sizes. Voxel features may be kept as float32, which has seven digits."""


def findings_of_scans(model: "Model", profiles: Mapping[str, ScanProfile]) -> list[Finding]:
    """Return how the images that the score rests on differ from those in training."""
    findings: list[Finding] = []
    for name in model.required_images:
        spans = model.training.spans.get(name, {})
        findings += scan_findings(name, profiles[name], spans, model.images[name].modality)
    return findings


def table_values(model: "Model", cells: Mapping[str, Any]) -> dict[Column, float]:
    """Return clinical and other values, given by header, as the numbers that the columns hold."""
    if missing := [name for name in model.table_columns if name not in cells]:
        raise InputError(f"The model needs a value for {', '.join(missing)}.")
    return {
        column: _encoded(model, column, cells[column.feature])
        for column in model.wanted_columns
        if column.kind == "table" and column.feature in cells
    }


def _encoded(model: "Model", column: Column, cell: Any) -> float:
    header = column.feature
    text = "" if cell is None else str(cell).strip()
    if column.level is None:
        # Text has no column to tell what its comma is.
        value = float(cell) if isinstance(cell, bool | np.bool_) else value_of(text)
        if value is None or math.isinf(value) or "," in text:
            raise InputError(f"{header} must be a number with a decimal point, not '{cell}'.")
        return value
    known = model.categories[header]
    category = category_in(text, known)
    if category is None:
        return math.nan
    if folded(category) not in map(folded, known):
        raise InputError(f"{header} is '{cell}', but the model knows only {', '.join(known)}.")
    return float(folded(category) == folded(column.level))


def measure_lacking(
    model: "Model", scans: ScanSet, known: Mapping[Column, float], progress: Progress
) -> dict[Column, float]:
    """Return the columns that the scans can give, and that are not known yet."""
    possible = [column for column in model.wanted_columns if _can_measure(model, column, scans)]
    scans.progress = part_of(progress, _STAGE, 0.0, 0.5)
    lacking = [own for own in possible if own not in known and own.kind != "table"]
    return measure(scans, lacking)


def maps_of(
    model: "Model",
    scans: ScanSet,
    values: Mapping[Column, float],
    maps_groups: bool,
    progress: Progress,
) -> Maps:
    """Project the model onto the voxels of a patient who has been measured."""
    # A refit may use an image that the model itself can do without.
    mapped = [term.column for term in model.all_terms if term.column.is_mapped]
    is_complete = all(_can_measure(model, column, scans) for column in mapped)
    refits = model.refits if is_complete else None
    groups = model.groups if maps_groups else ()
    scans.progress = part_of(progress, _STAGE, 0.5, 0.5)
    maps = back_project(model.intercept, model.terms, groups, refits, scans, values)
    _refuse_mismatch(model, maps, values)
    progress(_STAGE, 1.0)
    return maps


def _can_measure(model: "Model", column: Column, scans: ScanSet) -> bool:
    channel = model.channels.lead if column.kind == "shape" else column.channel
    return channel is None or channel in scans.channels.names


def _refuse_mismatch(model: "Model", maps: Maps, values: Mapping[Column, float]) -> None:
    """A study's values may come from the cache, while its maps come from the files."""
    parts = [
        term.contribution(values[term.column]) for term in model.terms if term.column.is_mapped
    ]
    expected = model.intercept + sum(parts)
    found = float(maps.decision.values.mean())
    size = 1 + np.abs(parts).sum() + np.abs(maps.decision.values).mean()
    if not abs(found - expected) <= _ROUNDING * size:
        raise InputError(
            f"The map's mean is {found:.5g}, but that part of the score is {expected:.5g}, so the "
            "features were not computed from these files. Delete the cache, and run this again."
        )


def prediction_of(
    model: "Model",
    values: Mapping[Column, float],
    findings: list[Finding],
    counts: dict[str, dict[str, int]],
    maps: Maps | None,
) -> Prediction:
    """Return the score of a patient's values, with all that explains it."""
    terms = model.terms
    by_name = {column.name: values[column] for column in model.wanted_columns if column in values}
    z = z_scores(terms, np.array([values[term.column] for term in terms]))
    contributions = z * [term.coefficient for term in terms]
    ends = model.score_intervals(by_name)
    survival = model.survival(model.intercept + contributions.sum())
    return Prediction(
        outcome_type=model.outcome_type,
        intercept=model.intercept,
        offset=model.offset,
        values=by_name,
        contributions={
            term.column.name: float(own) for term, own in zip(terms, contributions, strict=True)
        },
        group_contributions={
            group.name: float(contributions[list(group.members)].sum()) for group in model.groups
        },
        score_interval=None if ends is None else (float(ends[0][0]), float(ends[1][0])),
        survival={horizon: float(own) for horizon, own in survival.items()},
        verdict=model.verdict,
        can_be_stable=model.can_be_stable,
        outside_training=[
            term.column.name for term in terms if term.is_outside_training(values[term.column])
        ],
        findings=sorted(findings, key=lambda finding: -finding.grade),
        counts=counts,
        maps=maps,
    )
