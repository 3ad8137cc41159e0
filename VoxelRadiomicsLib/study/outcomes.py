"""A table's outcome and clinical columns, as numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from VoxelRadiomicsLib.errors import InputError
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.models.outcome import Outcome
from VoxelRadiomicsLib.models.splits import group_codes, smaller_class
from VoxelRadiomicsLib.models.terms import Column
from VoxelRadiomicsLib.options import folded
from VoxelRadiomicsLib.presets import StudyOptions
from VoxelRadiomicsLib.study.tables import Table, is_missing

_TRUTH = {"1": 1, "yes": 1, "y": 1, "true": 1, "0": 0, "no": 0, "n": 0, "false": 0}
_MOST_CATEGORIES = 20


def read_outcome(
    table: Table, ids: Sequence[str], options: StudyOptions, problems: list[str]
) -> Outcome:
    """Read the outcome, its times and its groups, adding whatever is missing to the problems."""
    if not options.outcome:
        raise InputError("Name the column to predict with --outcome.")
    for name in filter(None, (options.outcome, options.time, options.group)):
        problems += [
            f"{id_} has no {name}"
            for id_, cell in zip(ids, table[name], strict=True)
            if is_missing(cell)
        ]
    times = table.numbers(options.time) if options.time else None
    if times is not None:
        problems += [
            f"{id_} has a negative {options.time}"
            for id_, t in zip(ids, times, strict=True)
            if t < 0
        ]
    groups = np.array([folded(name) for name in (table[options.group] if options.group else ids)])
    return Outcome(
        _labels(table, options.outcome, options.positive), group_codes(groups, len(ids)), times
    )


def _labels(table: Table, name: str, positive: str | None) -> Array:
    def spelling(cell: str) -> str:
        value = table.number(cell)
        return folded(cell) if value is None else f"{value:g}"

    cells = ["" if is_missing(cell) else spelling(cell) for cell in table[name]]
    found = sorted(set(cells) - {""})
    wanted = spelling(positive or "1")
    if wanted in _TRUTH and set(found) <= _TRUTH.keys():
        return np.array([_TRUTH.get(cell) == _TRUTH[wanted] for cell in cells], int)
    listed = ", ".join(found[:10]) + ", ..." * (len(found) > 10)
    if len(found) > 2:
        raise InputError(
            f"The outcome '{name}' must have two values, but it has {len(found)}: {listed}."
        )
    if positive is None or wanted not in found:
        raise InputError(
            f"The outcome '{name}' has the values {listed}. Say which counts as 1 with --positive."
        )
    return np.array([cell == wanted for cell in cells], int)


def read_centres(table: Table, options: StudyOptions, problems: list[str]) -> Array | None:
    """Return each row's centre, if the table or the options name a column of them."""
    header = table.find("centre", "center") if options.centre is None else None
    if options.centre not in (None, "none"):
        header = table.header(str(options.centre))
    if header is None:
        return None
    problems += [
        f"line {n} has no {header}"
        for n, cell in zip(table.lines, table[header], strict=True)
        if is_missing(cell)
    ]
    return np.array([folded(cell) for cell in table[header]])


def refuse_too_few(outcome: Outcome, options: StudyOptions) -> None:
    """Refuse an outcome that would leave a fold without an event, or without one of the classes."""
    events = len(np.unique(outcome.groups[outcome.labels > 0]))
    fewest = events if options.time else smaller_class(outcome.labels, outcome.groups)
    if fewest < (needed := options.fewest_patients):
        kind = "events" if options.time else "patients in each class"
        raise InputError(
            f"Of {outcome.groups.max() + 1} usable patients, {events} have {options.outcome} = "
            f"{options.positive or 1}. "
            f"Validating in {options.folds} folds needs at least {needed} {kind}."
        )


@dataclass(frozen=True)
class Clinical:
    """Named columns as model inputs, with NaN where missing."""

    columns: dict[Column, Array]
    categories: dict[str, list[str]]


def read_clinical(table: Table, options: StudyOptions) -> Clinical:
    """Read the named columns. Each category but the alphabetically first gets a 0/1 column."""
    clinical = Clinical({}, {})
    endpoints = [table.header(name) for name in (options.outcome, options.time) if name]
    for header in map(table.header, options.clinical):
        if header in endpoints:
            raise InputError(f"'{header}' is the outcome, so it cannot be a predictor too.")
        known = [cell for cell in table[header] if not is_missing(cell)]
        if 2 * sum(table.number(cell) is not None for cell in known) >= len(known):
            clinical.columns[Column("table", header)] = table.numbers(header)
            continue
        spellings = {folded(cell): cell for cell in reversed(known)}
        if len(spellings) > _MOST_CATEGORIES:
            raise InputError(
                f"'{header}' has {len(spellings)} different texts; categories are limited to "
                f"{_MOST_CATEGORIES}."
            )
        clinical.categories[header] = [spellings[key] for key in sorted(spellings)]
        for level in clinical.categories[header][1:]:
            values = [
                math.nan if is_missing(c) else folded(c) == folded(level) for c in table[header]
            ]
            clinical.columns[Column("table", header, level=level)] = np.array(values, float)
    return clinical
