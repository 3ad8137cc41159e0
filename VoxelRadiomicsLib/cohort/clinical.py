"""A table's columns about its patients: the outcome, the centres and clinical values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.files.tables import Table, is_missing
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.outcomes import outcome_type_of
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.model.model import Model
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.names import folded

CLINICAL = "clinical"
"""The name of the model that has the clinical columns alone."""

_MOST_CATEGORIES = 20


@dataclass(frozen=True)
class PatientData:
    """What a study takes from the table, with an entry for each row."""

    outcome: Outcome
    centres: Array | None
    clinical: dict[Column, Array]
    """Model inputs, with NaN where missing."""
    categories: dict[str, list[str]]
    """The values of each clinical column of categories."""

    def rows(self, chosen: Array) -> "PatientData":
        """Return the data of some rows."""
        return PatientData(
            outcome=self.outcome.rows(chosen),
            centres=None if self.centres is None else self.centres[chosen],
            clinical={column: values[chosen] for column, values in self.clinical.items()},
            categories=self.categories,
        )

    def to_json(self) -> list[Any]:
        """Return all that a model can depend on."""
        arrays = [self.outcome.target, self.outcome.groups, self.centres, *self.clinical.values()]
        return [None if array is None else array.tolist() for array in arrays]


def read_patient_data(
    table: Table, ids: Sequence[str], options: StudyOptions, problems: list[str]
) -> PatientData:
    """Read the columns that the options name, adding whatever is missing to the problems."""
    outcome = outcome_type_of(options).read(table, ids, options, problems)
    endpoints = [table.header(name) for name in (options.outcome, options.time) if name]
    clinical: dict[Column, Array] = {}
    categories: dict[str, list[str]] = {}
    for header in map(table.header, options.clinical):
        if header in endpoints:
            raise InputError(f"'{header}' is the outcome, so it cannot be a predictor too.")
        if _is_numeric(table, header):
            clinical[Column("table", header)] = table.numbers(header)
        else:
            categories[header] = _categories(table, header)
            clinical |= _indicators(table, header, categories[header])
    return PatientData(outcome, _centres(table, options, problems), clinical, categories)


def _centres(table: Table, options: StudyOptions, problems: list[str]) -> Array | None:
    """Return each row's centre, if the table or the options name a column of them."""
    if options.centre == "none":
        return None
    header = table.header(options.centre) if options.centre else table.find("centre", "center")
    if header is None:
        return None
    for line, cell in zip(table.lines, table[header], strict=True):
        if is_missing(cell):
            problems.append(f"line {line} has no {header}")
    return np.array([folded(cell) for cell in table[header]])


def _is_numeric(table: Table, header: str) -> bool:
    """Text among mostly numbers is a typing error, which reading them as numbers will name."""
    known = [cell for cell in table[header] if not is_missing(cell)]
    numbers = sum(table.number(cell) is not None for cell in known)
    return numbers >= len(known) / 2


def _categories(table: Table, header: str) -> list[str]:
    """Return a column's categories in alphabetical order, each as it is first spelt."""
    spellings: dict[str, str] = {}
    for cell in table[header]:
        if not is_missing(cell):
            spellings.setdefault(folded(cell), cell)
    if len(spellings) > _MOST_CATEGORIES:
        raise InputError(
            f"'{header}' has {len(spellings)} different texts; categories are limited to "
            f"{_MOST_CATEGORIES}."
        )
    return [spellings[key] for key in sorted(spellings)]


def _indicators(table: Table, header: str, categories: Sequence[str]) -> dict[Column, Array]:
    """Return a 0/1 column for each category but the first."""
    columns = {}
    for level in categories[1:]:
        values = [
            math.nan if is_missing(cell) else folded(cell) == folded(level)
            for cell in table[header]
        ]
        columns[Column("table", header, level=level)] = np.array(values, float)
    return columns


def cells_for(model: Model, table: Table) -> list[dict[str, Any]]:
    """Return, for each row, the cells that a frozen model reads."""
    columns: dict[str, list[Any]] = {}
    for header in model.table_columns:
        if header in model.categories:
            columns[header] = [None if is_missing(cell) else cell for cell in table[header]]
        else:
            columns[header] = table.numbers(header).tolist()
    rows = range(len(table.lines))
    return [{header: cells[row] for header, cells in columns.items()} for row in rows]
