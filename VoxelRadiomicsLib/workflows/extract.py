"""Jobs on a cohort that fit no model: checking it, and extracting its features."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from VoxelRadiomicsLib.caches import Entry
from VoxelRadiomicsLib.catalogue import choose_aggregations
from VoxelRadiomicsLib.errors import InputError
from VoxelRadiomicsLib.features.regions.extractor import measure_scan
from VoxelRadiomicsLib.options import names_in
from VoxelRadiomicsLib.progress import Progress, silent
from VoxelRadiomicsLib.settings import Settings
from VoxelRadiomicsLib.study.check import Roster, check_patients
from VoxelRadiomicsLib.study.cohort import Patient
from VoxelRadiomicsLib.study.extraction import ENGINE, extract
from VoxelRadiomicsLib.study.feature_sets import planned_columns
from VoxelRadiomicsLib.study.inspection import blaming
from VoxelRadiomicsLib.study.outcomes import read_clinical, read_outcome, refuse_too_few
from VoxelRadiomicsLib.study.outputs import OutputFolder
from VoxelRadiomicsLib.study.results import with_ids
from VoxelRadiomicsLib.study.settings_files import SettingsLike
from VoxelRadiomicsLib.study.tables import frame_bytes
from VoxelRadiomicsLib.study.workers import Workers
from VoxelRadiomicsLib.workflows.opening import (
    PathLike,
    open_cohort,
    settings_record,
    split_options,
)


def check_cohort(
    cohort: PathLike, *, settings: SettingsLike = None, progress: Progress = silent, **options: Any
) -> Roster:
    """Find every problem that can be found without computing features.

    Options are those of `run_study`. The result's `problems` are the table's, and its `failures`
    the patients'; `details()` describes each image.
    """
    given, study = split_options(settings, options)
    opened = open_cohort(cohort, given, study)
    if study.outcome:
        outcome = read_outcome(opened.table, opened.cohort.ids, study, opened.problems)
        read_clinical(opened.table, study)
        try:
            refuse_too_few(outcome, study)
        except InputError as error:
            opened.problems.append(str(error))
    opened.cohort.patients = [
        patient for patient in opened.cohort.patients if patient.has_all_files()
    ]
    if not opened.cohort.patients:
        opened.refuse_problems()
    opened.cohort.hash_files(study.threads)
    with Workers(study.threads, study.scheduler, progress) as workers:
        roster = check_patients(opened.cohort, opened.settings, workers)
    roster.problems = opened.problems
    return roster


def extract_features(
    cohort: PathLike,
    *,
    out: PathLike,
    settings: SettingsLike = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> tuple[pd.DataFrame, Roster]:
    """Write features.csv and status.csv, and return the features and who failed.

    Options are those of `run_study`. Words are left out: their dictionary belongs inside folds.
    """
    given, study = split_options(settings, options)
    opened = open_cohort(cohort, given, study)
    columns = list(
        dict.fromkeys(c for own in planned_columns(opened.settings, study).values() for c in own)
    )
    if not columns:
        raise InputError(
            "Word frequencies need a dictionary, which 'run' fits inside each fold. "
            "Choose another pooling."
        )
    record = opened.identity(study.threads)
    work = {"features": [record, [column.name for column in columns]]}
    with (
        OutputFolder(
            out, work, ("features.csv", "status.csv", "images.csv"), overwrite, [opened.table.path]
        ) as folder,
        Workers(study.threads, study.scheduler, progress) as workers,
    ):
        roster = check_patients(opened.cohort, opened.settings, workers)
        found = extract(roster, columns, False, workers).columns
        table = with_ids([p.id for p in roster.patients], {c.name: v for c, v in found.items()})
        for name, frame in (
            ("features", table),
            ("status", roster.status()),
            ("images", roster.details()),
        ):
            folder.write(f"{name}.csv", frame_bytes(frame))
        folder.record = (
            {"command": "extract"} | record | {"images": settings_record(roster.settings)}
        )
    return table, roster


def cohort_region_features(
    cohort: PathLike,
    *,
    aggregations: str | Sequence[str] = "3d_averaged",
    settings: SettingsLike = None,
    progress: Progress = silent,
    **options: Any,
) -> tuple[pd.DataFrame, Roster]:
    """Return a row of whole-region features for each patient, and who failed.

    Columns are named like PET_glcm_Contrast_3d_averaged, and `fit` takes the table as it is.
    """
    given, study = split_options(settings, options)
    opened, methods = (
        open_cohort(cohort, given, study, preset=False),
        choose_aggregations(names_in("aggregations", aggregations)),
    )
    opened.identity(study.threads)
    with Workers(study.threads, study.scheduler, progress) as workers:
        roster = check_patients(opened.cohort, opened.settings, workers)
        key, patients = [settings_record(roster.settings), methods], roster.patients
        entries = [Entry("regions", [key, p.key], ENGINE) for p in patients]
        tasks = [(patient, roster.settings, methods) for patient in patients]
        results = workers.results("Extracting features", _region_row, tasks, entries=entries)
    rows = [
        {"patient_id": p.id} | row
        for p, row in zip(patients, results, strict=True)
        if roster.accept(p, row)
    ]
    roster.refuse_if_none_left()
    return pd.DataFrame(rows), roster


def _region_row(
    patient: Patient, settings: dict[str, Settings], methods: Sequence[str], threads: int | None
) -> dict[str, float]:
    values: dict[str, float] = {}
    for name, own in settings.items():
        with blaming(name):
            rows = measure_scan(
                patient.images[name].read(own), own.with_options(threads=threads), methods
            )[0]
        values |= {
            "_".join(filter(None, (name, row.feature, row.aggregation))): row.value for row in rows
        }
    return values
