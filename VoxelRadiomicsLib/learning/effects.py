"""Odds or hazard ratios of the held-out scores and the clinical columns."""

from collections.abc import Sequence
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
_PER_CATEGORY = "category"


class _Variable(NamedTuple):
    name: str
    per: str
    """What the ratio is for: an "SD", a "unit", or a "category" against the first."""
    values: Array


def effects_table(analysis: Analysis) -> pd.DataFrame:
    """Return each variable's ratio alone and, with clinical columns, adjusted for the others.

    Scores are those of the typical repeat. Alone, a column is fitted where it is known. The
    adjusted model has the images-only score, and a column's mean where it is missing.
    """
    outcome = analysis.outcome
    if not outcome.words.ratio:
        return pd.DataFrame()
    held_out = analysis.held_out[analysis.headline]
    scores = {}
    for name in dict.fromkeys([analysis.saved, analysis.images_only]):
        if name in held_out:
            own = held_out[name]
            values = own.by_repeat(own.values)[outcome.typical_repeat(own)]
            scores[name] = _Variable(f"{name} score", "SD", values / (values.std() or 1))
    by_header: dict[str, list[_Variable]] = {}
    for column, values in analysis.clinical.items():
        per = "unit" if column.level is None else _PER_CATEGORY
        by_header.setdefault(column.feature, []).append(_Variable(column.name, per, values))

    rows = []
    for together in [[score] for score in scores.values()] + list(by_header.values()):
        rows += _rows(ALONE, together, outcome, ~np.isnan(together[0].values))
    if by_header and analysis.images_only in scores:
        clinical = [variable for own in by_header.values() for variable in own]
        everyone = np.ones(len(outcome), bool)
        rows += _rows(ADJUSTED, [scores[analysis.images_only], *clinical], outcome, everyone)
    return pd.DataFrame(rows)


def _rows(
    analysis: str, variables: Sequence[_Variable], outcome: Outcome, used: Array
) -> list[dict[str, object]]:
    found = _ratios(variables, outcome, used)
    # A category whose patients all fare alike has no finite ratio, and says nothing of the others.
    for variable in variables:
        if variable.per == _PER_CATEGORY and variable.name not in found:
            used = used & (variable.values != 1)
    if len(found) < len(variables):
        found = _ratios([own for own in variables if own.name in found], outcome, used)
    unknown = dict.fromkeys(("ratio", "low", "high", "p_value"), np.nan)
    described = {"analysis": analysis, "rows": int(used.sum())}
    return [
        {"variable": own.name, "per": own.per} | described | found.get(own.name, unknown)
        for own in variables
    ]


def _ratios(
    variables: Sequence[_Variable], outcome: Outcome, used: Array
) -> dict[str, dict[str, float]]:
    """Return, by name, the cells of those variables that can be estimated in one regression."""
    if not variables or not used.any():
        return {}
    own = outcome.rows(used)
    x = np.column_stack([variable.values[used] for variable in variables])
    centres, scales = centres_and_scales(x)
    varying = np.flatnonzero(scales)
    if not len(varying) or not own.informative_patients:
        return {}
    z = standardised(x, centres, scales)[:, varying]
    design = np.column_stack([z, np.ones(len(z))]) if own.has_intercept else z
    regression = regress(design, own.loss(), own.groups)
    checks = own.assumption_checks(z, regression.coefficients)
    found = {}
    for place, column in enumerate(varying.tolist()):
        estimate = regression[place]
        if np.isnan(estimate.value):
            continue
        with np.errstate(over="ignore"):
            ratio, low, high = np.exp(
                np.array([estimate.value, *estimate.interval]) / scales[column]
            )
        cells = {"ratio": ratio, "low": low, "high": high, "p_value": estimate.p_value}
        found[variables[column].name] = cells | {name: own[place] for name, own in checks.items()}
    return found
