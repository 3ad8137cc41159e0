"""The robustness study of one image across a cohort."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from VoxelRadiomicsLib.cohort.checking import check_patients, settle_bins
from VoxelRadiomicsLib.cohort.robustness_tables import TABLE_NAMES, robustness_tables
from VoxelRadiomicsLib.cohort.roster import Roster
from VoxelRadiomicsLib.cohort.variation import (
    BIN_COUNTS,
    VARIATIONS,
    Variation,
    Varied,
    vary_patient,
)
from VoxelRadiomicsLib.config.settings import merged
from VoxelRadiomicsLib.config.stated import Stated
from VoxelRadiomicsLib.config.values import one_of
from VoxelRadiomicsLib.files.settings_files import SettingsLike, read_settings
from VoxelRadiomicsLib.files.tables import TableLike, frame_bytes
from VoxelRadiomicsLib.report.robustness_page import robustness_report
from VoxelRadiomicsLib.runtime.cache import Entry
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.output_folder import OutputFolder, PathLike
from VoxelRadiomicsLib.runtime.progress import Progress, silent
from VoxelRadiomicsLib.runtime.workers import Workers
from VoxelRadiomicsLib.workflows.opening import Opened, open_cohort

_FILES = (
    *(f"{name}.csv" for name in TABLE_NAMES),
    "status.csv",
    "images.csv",
    "report.html",
    "figures",
)
_FEWEST_PATIENTS = 3


def run_robustness(
    cohort: TableLike,
    image: str,
    out: PathLike,
    *,
    across: str = "aggregations",
    grid: str | None = None,
    paper_formula: bool = False,
    settings: SettingsLike = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> tuple[dict[str, pd.DataFrame], Roster]:
    """Rate each feature of one image by its intraclass correlation (ICC).

    Args:
        cohort: The cohort table, as a path or a DataFrame.
        image: The image's name, such as "PET".
        out: The folder for the results.
        across: What to vary: "aggregations", two "readers", or window "radii".
        grid: Another image, onto whose grid this one is first interpolated.
        paper_formula: Whether to use the ICC of two methods for more, as the paper does.
        settings: As for `run_study`, but no preset applies.
        overwrite: Whether to replace the results of other work in that folder.
        progress: Called with a stage and its finished share. It may raise `Cancelled`.
        **options: Fields of `Settings`, and `scheduler`.

    Returns:
        The tables by name, with the ratings under "robustness"; and a roster whose `failures` say
        who was left out.

    >>> tables, roster = run_robustness("cohort.csv", "PET", "robust", grid="CT")
    """
    across = one_of("across", across, VARIATIONS)
    images = [image, grid] if grid else [image]
    stated = read_settings(settings).overridden(options | {"images": images})
    study_options = stated.study_options()
    opened = open_cohort(cohort, _with_defaults(stated, across, grid), is_study=False)
    image = opened.cohort.names[0]
    _refuse_unsuitable(opened, image, across)
    record = {
        "command": "robustness",
        "across": across,
        "grid": grid,
        "paper_formula": paper_formula,
        **opened.identity(study_options.threads),
    }
    with (
        OutputFolder(out, {"robustness": record}, _FILES, overwrite, opened.inputs) as folder,
        Workers(study_options.threads, study_options.scheduler, progress) as workers,
    ):
        roster = check_patients(opened.cohort, opened.channels, workers)
        if across != "aggregations":
            settle_bins(roster)
        others = [channel for channel in roster.channels if channel.image != image]
        plan = Variation(across, roster.channels[image], others[0] if others else None)
        tables = robustness_tables(_varied(roster, plan, workers), plan, paper_formula)
        tables["status"] = roster.status()
        tables["images"] = roster.details()
        for name, table in tables.items():
            folder.write(f"{name}.csv", frame_bytes(table))
        for name, content in robustness_report(tables, plan, paper_formula, progress):
            folder.write(name, content)
        folder.record = record | {"inputs": opened.cohort.digests()}
    return tables, roster


def _with_defaults(stated: Stated, across: str, grid: str | None) -> Stated:
    """The paper does not resample, and an image that is put on another's grid stays there."""
    defaults: dict[str, Any] = {}
    if across == "aggregations" or grid:
        defaults["spacing"] = "native"
    if across == "aggregations":
        defaults["bin_count"] = BIN_COUNTS[-1]
    return replace(stated, common=merged(defaults, stated.common))


def _refuse_unsuitable(opened: Opened, image: str, across: str) -> None:
    settings = opened.channels[image].settings
    if across == "aggregations" and (settings.bin_width or settings.psf_fwhm):
        raise InputError(
            "This study sweeps the number of bins and the PSF, so it takes no bin_width or "
            "psf_fwhm."
        )
    if across == "readers" and not opened.cohort.has(image, "mask2"):
        raise InputError(
            f"Comparing readers needs the second one's masks in a column {image}_mask2."
        )


def _varied(roster: Roster, plan: Variation, workers: Workers) -> dict[str, Varied]:
    """Return the values of each patient who can be used."""
    channels = [plan.channel, plan.grid] if plan.grid else [plan.channel]
    patients = roster.patients
    tasks = []
    for patient in patients:
        inputs = [[patient.images[own.image].key, own.settings.to_dict()] for own in channels]
        task = patient.task(
            partial(vary_patient, patient, plan),
            weight=roster.facts[patient.id][plan.channel.name].map_voxels,
            entry=Entry("variations", [plan.across, inputs], "cohort"),
        )
        tasks.append(task)
    results = workers.results("Extracting features", tasks)
    found = {patient.id: own for patient, own in roster.successes(patients, results)}
    if len(found) < _FEWEST_PATIENTS:
        raise InputError(
            f"An ICC needs at least {_FEWEST_PATIENTS} patients, and {len(found)} could be used."
        )
    return found
