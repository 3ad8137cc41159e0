"""Extracting a cohort's features, without a model."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from VoxelRadiomicsLib.cohort.extraction import extract
from VoxelRadiomicsLib.cohort.patients import Patient
from VoxelRadiomicsLib.cohort.planning import plan_models
from VoxelRadiomicsLib.cohort.roster import Roster
from VoxelRadiomicsLib.config.catalogue import choose_aggregations
from VoxelRadiomicsLib.config.values import names_in
from VoxelRadiomicsLib.features.regions.extractor import measure_scan
from VoxelRadiomicsLib.files.settings_files import SettingsLike, read_settings
from VoxelRadiomicsLib.files.tables import TableLike, frame_bytes
from VoxelRadiomicsLib.measuring.channels import Channels
from VoxelRadiomicsLib.report.tables import with_ids
from VoxelRadiomicsLib.runtime.cache import Entry
from VoxelRadiomicsLib.runtime.errors import InputError, blaming
from VoxelRadiomicsLib.runtime.output_folder import OutputFolder, PathLike
from VoxelRadiomicsLib.runtime.progress import Progress, silent
from VoxelRadiomicsLib.runtime.workers import Workers
from VoxelRadiomicsLib.workflows.opening import channels_record, open_cohort

_FILES = ("features.csv", "status.csv", "images.csv")


def extract_features(
    cohort: TableLike,
    *,
    out: PathLike,
    settings: SettingsLike = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> tuple[pd.DataFrame, Roster]:
    """Write the features that a study would use. Words are left out: they belong inside folds.

    Args:
        cohort: The cohort table, as a path or a DataFrame.
        out: The folder for features.csv, status.csv and images.csv.
        settings: As for `run_study`.
        overwrite: Whether to replace the results of other work in that folder.
        progress: Called with a stage and its finished share. It may raise `Cancelled`.
        **options: Those of `run_study`.

    Returns:
        The features, and a roster whose `failures` say who was left out.

    >>> features, roster = extract_features("cohort.csv", out="pooled", radius=2)
    """
    stated = read_settings(settings).overridden(options)
    study_options = stated.study_options()
    opened = open_cohort(cohort, stated)
    columns = plan_models(opened.channels, study_options).columns
    if not columns:
        raise InputError(
            "Word frequencies need a dictionary, which 'run' fits inside each fold. "
            "Choose another pooling."
        )
    identity = opened.identity(study_options.threads)
    work = {"features": [identity, [column.name for column in columns]]}
    with (
        OutputFolder(out, work, _FILES, overwrite, opened.inputs) as folder,
        Workers(study_options.threads, study_options.scheduler, progress) as workers,
    ):
        roster = opened.checked(workers)
        found = extract(roster, columns, None, workers).columns
        table = with_ids(roster.ids, {column.name: values for column, values in found.items()})
        folder.write("features.csv", frame_bytes(table))
        folder.write("status.csv", frame_bytes(roster.status()))
        folder.write("images.csv", frame_bytes(roster.details()))
        folder.record = {
            "command": "extract",
            "inputs": opened.cohort.digests(),
            "training": roster.training_set().to_json(),
            **channels_record(roster.channels),
        }
    return table, roster


def cohort_region_features(
    cohort: TableLike,
    *,
    aggregations: str | Sequence[str] = "3d_averaged",
    settings: SettingsLike = None,
    progress: Progress = silent,
    **options: Any,
) -> tuple[pd.DataFrame, Roster]:
    """Measure each patient's whole-region features.

    Args:
        cohort: The cohort table, as a path or a DataFrame.
        aggregations: "all", or names such as "2d_averaged" and "3d_merged".
        settings: As for `run_study`, but no preset applies.
        progress: Called with a stage and its finished share. It may raise `Cancelled`.
        **options: Fields of `Settings`, and `images` and `scheduler`.

    Returns:
        A row for each patient, which `fit_table` takes as it is, with columns named like
        PET_glcm_Contrast_3d_averaged; and a roster whose `failures` say who was left out.

    >>> features, roster = cohort_region_features("cohort.csv", aggregations="3d_merged")
    """
    stated = read_settings(settings).overridden(options)
    study_options = stated.study_options()
    methods = choose_aggregations(names_in("aggregations", aggregations))
    opened = open_cohort(cohort, stated, is_study=False)
    opened.identity(study_options.threads)
    with Workers(study_options.threads, study_options.scheduler, progress) as workers:
        roster = opened.checked(workers)
        patients = roster.patients
        key = [channels_record(roster.channels), methods]
        tasks = [
            patient.task(
                partial(_region_row, patient, roster.channels, methods),
                entry=Entry("regions", [key, patient.key], "cohort"),
            )
            for patient in patients
        ]
        results = workers.results("Extracting features", tasks)
    rows = [{"patient_id": own.id} | row for own, row in roster.successes(patients, results)]
    return pd.DataFrame(rows), roster


def _region_row(
    patient: Patient, channels: Channels, methods: Sequence[str], threads: int | None
) -> dict[str, float]:
    values = {}
    for name, settings in channels.with_options(threads=threads).by_image.items():
        with blaming(name):
            rows, _ = measure_scan(patient.images[name].read(settings), settings, methods)
        for row in rows:
            header = f"{name}_{row.feature}"
            values[f"{header}_{row.aggregation}" if row.aggregation else header] = row.value
    return values
