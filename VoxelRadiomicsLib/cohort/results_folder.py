"""Finding the cohort table and the model that a results folder was made from."""

import json
import os
from pathlib import Path

from VoxelRadiomicsLib.model.model import Model
from VoxelRadiomicsLib.model.model_file import load_model
from VoxelRadiomicsLib.runtime.errors import InputError

COHORT_POINTER = "cohort.json"
APPLIED_MODEL = "models/applied.json"
"""A copy of the model that made a folder of predictions."""


def cohort_pointer(table: Path, results: Path) -> str:
    """Return the text of cohort.json. The relative path survives moving both folders together."""
    pointer = {"table": str(table.resolve())}
    # On Windows there is no way from one drive to another.
    if table.resolve().drive == results.resolve().drive:
        pointer["relative"] = Path(os.path.relpath(table.resolve(), results.resolve())).as_posix()
    return json.dumps(pointer, indent=2) + "\n"


def cohort_table_of(results: Path) -> Path:
    """Return the path of the cohort table, or refuse if it is not where it was."""
    file = results / COHORT_POINTER
    pointer = json.loads(file.read_bytes()) if file.is_file() else {}
    for key in ("relative", "table"):
        if key in pointer and (results / pointer[key]).is_file():
            return Path(results / pointer[key])
    raise InputError(f"The cohort table behind '{results}' cannot be found. Name it with --cohort.")


def model_of_results(results: Path) -> Model:
    """Return the model that a study fitted, or that `predict` applied."""
    applied = results / APPLIED_MODEL
    return load_model(applied if applied.is_file() else results / "model.json")
