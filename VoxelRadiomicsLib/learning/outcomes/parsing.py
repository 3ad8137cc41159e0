"""Reading the cells that several kinds of outcome have in common."""

from collections.abc import Sequence

import numpy as np

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.files.tables import Table, is_missing
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.splits import group_codes
from VoxelRadiomicsLib.runtime.errors import InputError, first_few
from VoxelRadiomicsLib.runtime.names import folded

_TRUTH = {"1": 1, "yes": 1, "y": 1, "true": 1, "0": 0, "no": 0, "n": 0, "false": 0}
_MOST_VALUES_SHOWN = 10


def missing_cells(table: Table, ids: Sequence[str], header: str) -> list[str]:
    """Return a problem for each patient who has no value in a column."""
    cells = zip(ids, table[header], strict=True)
    return [f"{id_} has no {header}" for id_, cell in cells if is_missing(cell)]


def read_groups(
    table: Table, ids: Sequence[str], options: StudyOptions, problems: list[str]
) -> Array:
    """Return a number for each row's patient: by the group column, or else by the ID."""
    names = ids
    if options.group:
        problems += missing_cells(table, ids, options.group)
        names = table[options.group]
    return group_codes(np.array([folded(name) for name in names]), len(ids))


def read_labels(
    table: Table, ids: Sequence[str], options: StudyOptions, problems: list[str]
) -> Array:
    """Return the outcome column as 0 and 1."""
    header = options.outcome
    if not header:
        raise InputError("Name the column to predict with --outcome.")
    problems += missing_cells(table, ids, header)

    def spelling(cell: str) -> str:
        value = table.number(cell)
        return folded(cell) if value is None else f"{value:g}"

    cells = ["" if is_missing(cell) else spelling(cell) for cell in table[header]]
    found = sorted(set(cells) - {""})
    wanted = spelling(options.positive or "1")
    if wanted in _TRUTH and set(found) <= _TRUTH.keys():
        return np.array([_TRUTH.get(cell) == _TRUTH[wanted] for cell in cells], int)
    listed = first_few(found, _MOST_VALUES_SHOWN)
    if len(found) > 2:
        raise InputError(
            f"The outcome '{header}' must have two values, but it has {len(found)}: {listed}."
        )
    if options.positive is None or wanted not in found:
        raise InputError(
            f"The outcome '{header}' has the values {listed}. Say which counts as 1 with "
            "--positive."
        )
    return np.array([cell == wanted for cell in cells], int)


def too_few(labels: Array, groups: Array, options: StudyOptions, what: str) -> InputError:
    """Return the error for a cohort with too few of `what`, such as "events"."""
    positives = len(np.unique(groups[labels > 0]))
    return InputError(
        f"Of {groups.max() + 1} usable patients, {positives} have {options.outcome} = "
        f"{options.positive or 1}. Validating in {options.folds} folds needs at least "
        f"{options.fewest_patients} {what}."
    )
