"""The table of patient characteristics, by outcome."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from VoxelRadiomicsLib.cohort.clinical import PatientData
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.results import Analysis
from VoxelRadiomicsLib.report.numbers import digits

_UNITS = {"ATV": "ATV, mL", "MTV": "MTV, mL", "TLG": "TLG, SUV x mL"}
_MISSING = "missing"


def characteristics(
    analysis: Analysis, data: PatientData, biomarkers: Mapping[str, Array]
) -> pd.DataFrame:
    """Return characteristics.csv: medians with quartiles, and counts with shares."""
    outcome = data.outcome
    has_event = outcome.strata > 0
    without, with_event = outcome.words.strata
    groups = {"all": np.ones(len(outcome), bool), without: ~has_event, with_event: has_event}
    counted = "Patients" if outcome.patients == len(outcome) else "Rows"
    rows = [[counted, *(str(members.sum()) for members in groups.values())]]
    for name, values in _variables(analysis, data, biomarkers):
        if values.dtype.kind == "f":
            rows.append([name, *(_median(values[own]) for own in groups.values())])
            levels = {_MISSING: np.isnan(values)} if np.isnan(values).any() else {}
        else:
            in_order = sorted(set(values.tolist()), key=lambda level: (level == _MISSING, level))
            levels = {level: values == level for level in in_order}
        for level, has_it in levels.items():
            rows.append([f"{name}: {level}", *(_count(has_it[own]) for own in groups.values())])
    return pd.DataFrame(rows, columns=["characteristic", *groups])


def _variables(
    analysis: Analysis, data: PatientData, biomarkers: Mapping[str, Array]
) -> Iterator[tuple[str, Array]]:
    """Yield each variable's name, with floats or with texts."""
    headers = dict.fromkeys(column.feature for column in data.clinical if column.kind == "table")
    for header in headers:
        own = {
            column.level: values
            for column, values in data.clinical.items()
            if column.feature == header
        }
        if None in own:
            yield header, own[None].astype(float)
            continue
        texts = np.full(len(data.outcome), data.categories[header][0], object)
        for level, values in own.items():
            texts[values == 1] = level
            texts[np.isnan(values)] = _MISSING
        yield header, texts
    for name, values in biomarkers.items():
        if name not in headers:
            yield _UNITS.get(name, name), values.astype(float)
    if data.centres is not None:
        yield "centre", data.centres
    if analysis.options.time:
        yield analysis.options.time, data.outcome.columns()["time"].astype(float)


def _median(values: Array) -> str:
    known = values[~np.isnan(values)]
    if not len(known):
        return ""
    low, median, high = map(digits, np.percentile(known, [25, 50, 75]))
    return f"{median} ({low} to {high})"


def _count(has_it: Array) -> str:
    return f"{has_it.sum()} ({has_it.mean():.0%})" if len(has_it) else ""
