"""The one-way intraclass correlation coefficient, ICC(1,1)."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from VoxelRadiomicsLib.images.grid import Array

CATEGORIES = ("excellent", "good", "moderate", "poor", "undefined")
CATEGORY_EDGES = {"excellent": 0.9, "good": 0.75, "moderate": 0.5}
"""The lowest ICC of each category, from the best. Below them it is poor."""


class Agreement(NamedTuple):
    """An ICC with its 95% interval. All are NaN for a feature that does not vary."""

    icc: float
    low: float
    high: float


def icc(table: Array, *, ranked: bool = False, paper_formula: bool = False) -> Agreement:
    """Return (BMS - WMS) / (BMS + (k - 1) WMS) for a table of patients by k methods.

    Patients with a missing value are left out. `ranked` first ranks all the values together.
    `paper_formula` drops the factor k - 1, which flatters agreement among more than two methods.
    """
    table = table[np.isfinite(table).all(axis=1)]
    patients, methods = table.shape
    if patients < 2 or np.ptp(table) <= 1e-12 * np.abs(table).max():
        return Agreement(np.nan, np.nan, np.nan)
    if ranked:
        # Values that differ only by rounding are ties.
        mantissas, exponents = np.frexp(table)
        table = stats.rankdata(np.ldexp(mantissas.round(12), exponents)).reshape(table.shape)
    between = methods * table.mean(axis=1).var(ddof=1)
    within = table.var(axis=1, ddof=1).mean()
    weight = 1 if paper_formula else methods - 1

    def agreement(factor: float) -> float:
        return float((between * factor - within) / (between * factor + weight * within))

    between_freedom = patients - 1
    within_freedom = patients * (methods - 1)
    return Agreement(
        icc=agreement(1),
        low=agreement(1 / stats.f.ppf(0.975, between_freedom, within_freedom)),
        high=agreement(stats.f.ppf(0.975, within_freedom, between_freedom)),
    )


def category(value: float) -> str:
    """Name an ICC."""
    if np.isnan(value):
        return "undefined"
    for name, lowest in CATEGORY_EDGES.items():
        if value >= lowest:
            return name
    return "poor"
