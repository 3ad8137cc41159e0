"""Odds or hazard ratios of the held-out scores and the clinical columns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.regression import regress
from VoxelRadiomicsLib.learning.results import Analysis
from VoxelRadiomicsLib.learning.scaling import centres_and_scales, standardised

ALONE = "alone"
ADJUSTED = "adjusted"
_COLUMNS = ["variable", "per", "analysis", "ratio", "low", "high", "p_value"]


class _Variable(NamedTuple):
    name: str
    per: str
    values: Array
    """In the unit that the ratio is for."""


def effects_table(analysis: Analysis) -> pd.DataFrame:
    """Return each variable's ratio alone and, with clinical columns, adjusted for the others.

    Scores are those of the typical repeat. The adjusted model has the images-only score.
    """
    outcome = analysis.outcome
    held_out = analysis.held_out[analysis.headline]
    scores = {}
    for name in dict.fromkeys([analysis.saved, analysis.images_only]):
        if name in held_out:
            own = held_out[name]
            values = own.by_repeat(own.values)[outcome.typical_repeat(own)]
            scores[name] = _Variable(f"{name} score", "SD", values / (values.std() or 1))
    clinical = [_Variable(name, "unit", values) for name, values in analysis.clinical.items()]
    rows = []
    for variable in (*scores.values(), *clinical):
        rows += _rows(ALONE, [variable], outcome)
    if clinical and analysis.images_only in scores:
        rows += _rows(ADJUSTED, [scores[analysis.images_only], *clinical], outcome)
    return pd.DataFrame(rows)


def _rows(
    analysis: str, variables: list[_Variable], outcome: Outcome
) -> list[dict[str, str | float]]:
    x = np.column_stack([variable.values for variable in variables])
    centres, scales = centres_and_scales(x)
    varying = np.flatnonzero(scales)
    if not len(varying):
        return []
    z = standardised(x, centres, scales)[:, varying]
    design = np.column_stack([z, np.ones(len(z))]) if outcome.has_intercept else z
    found = regress(design, outcome.loss(), outcome.groups)
    checks = outcome.assumption_checks(z, found.coefficients)
    rows = []
    for place, column in enumerate(varying):
        estimate = found[place]
        with np.errstate(over="ignore"):
            ratios = np.exp(np.array([estimate.value, *estimate.interval]) / scales[column])
        variable = variables[column]
        cells = variable.name, variable.per, analysis, *ratios, estimate.p_value
        own_checks = {name: p_values[place] for name, p_values in checks.items()}
        rows.append(dict(zip(_COLUMNS, cells, strict=True)) | own_checks)
    return rows
