"""The `y` of the survival estimators: columns (event, time), or a structured array of the two."""

from typing import Any

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.outcomes.survival import Survival
from VoxelRadiomicsLib.runtime.errors import InputError


def events_and_times(y: Any, rows: int) -> tuple[Array, Array]:
    """Return each row's event, as 0 or 1, and its time."""
    y = np.asarray(y)
    table = np.column_stack([y[name] for name in y.dtype.names]) if y.dtype.names else y
    if (
        table.shape != (rows, 2)
        or not np.isin(table[:, 0], (0, 1)).all()
        or not (table[:, 1] >= 0).all()
    ):
        raise InputError("y needs a row of (event as 0 or 1, time of 0 or more) for each row of X.")
    return table[:, 0].astype(int), table[:, 1].astype(float)


def c_index(y: Any, risks: Array) -> float:
    """Return Harrell's C-index of one risk for each row."""
    events, times = events_and_times(y, len(risks))
    outcome = Survival(events=events, times=times, groups=np.arange(len(risks)))
    return float(outcome.ranking(risks)[0])
