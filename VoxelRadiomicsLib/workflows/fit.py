"""Fitting and validating a model on a table of features from any tool."""

import gc
from collections.abc import Sequence
from typing import Any

from VoxelRadiomicsLib.cohort.clinical import CLINICAL, read_patient_data
from VoxelRadiomicsLib.cohort.feature_table import (
    candidate_headers,
    channels_behind,
    of_image_set,
    volume_baseline,
)
from VoxelRadiomicsLib.cohort.joining import join_sheet
from VoxelRadiomicsLib.cohort.planning import RADIOMICS, known_columns
from VoxelRadiomicsLib.config.stated import Stated
from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.config.values import names_in
from VoxelRadiomicsLib.files.settings_files import SettingsLike, read_settings
from VoxelRadiomicsLib.files.tables import read_table
from VoxelRadiomicsLib.learning.analysis import analyse
from VoxelRadiomicsLib.learning.candidates import Candidates
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.model.freezing import freeze_all
from VoxelRadiomicsLib.report.study import Study
from VoxelRadiomicsLib.report.tables import with_ids
from VoxelRadiomicsLib.runtime.cache import file_digest
from VoxelRadiomicsLib.runtime.errors import InputError, refuse_all
from VoxelRadiomicsLib.runtime.output_folder import OutputFolder, PathLike
from VoxelRadiomicsLib.runtime.progress import Progress, silent
from VoxelRadiomicsLib.runtime.workers import Workers
from VoxelRadiomicsLib.workflows.publishing import STUDY_FILES, publish


def fit_table(
    table: PathLike,
    outcome: str | None = None,
    out: PathLike = "results",
    *,
    columns: str | Sequence[str] = (),
    sheet: PathLike | None = None,
    settings: SettingsLike = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Study:
    """As `run_study`, on a table of features. Rows that share a patient ID stay in one fold.

    Args:
        table: A row of features for each patient or lesion.
        outcome: The column to predict.
        out: The folder for the results.
        columns: Patterns of the candidates' headers, such as "CT_*". By default, the candidates
            are the columns that carry our or PyRadiomics' feature names.
        sheet: A second table with the outcomes and clinical values, joined by patient ID.
        settings: A YAML file or a mapping of study options.
        overwrite: Whether to replace the results of other work in that folder.
        progress: Called with a stage and its finished share. It may raise `Cancelled`.
        **options: Fields of `StudyOptions`. They win over `settings`.

    >>> fit_table("features.csv", "event", "fitted", sheet="clinical.csv").metrics
    """
    stated = read_settings(settings).overridden(options | {"outcome": outcome})
    study_options = stated.study_options()
    _refuse_options_of_images(stated, study_options)
    features = read_table(table)
    ids = features.row_names()
    sources = [features.path]
    facts = features
    if sheet:
        facts, _ = join_sheet(sheet, ids)
        sources.append(facts.path)
    problems = features.missing_ids()
    data = read_patient_data(facts, ids, study_options, problems)
    refuse_all(f"The table '{facts.path}' needs correcting", problems)

    channels = channels_behind(features.path)
    known = known_columns(channels) if channels else {}
    headers = candidate_headers(features, names_in("columns", columns), study_options)
    values = {known.get(own, Column("table", own)): features.numbers(own) for own in headers}
    saved = Candidates(RADIOMICS, values | data.clinical)
    compared = [
        Candidates(label, of_image_set(values, label) | data.clinical)
        for label in study_options.image_sets
    ]
    if data.clinical:
        compared.append(Candidates(CLINICAL, data.clinical, is_baseline=True))
    baselines = volume_baseline(features)
    record = {
        "command": "fit",
        "seed": study_options.seed,
        "options": study_options.to_dict(),
        "columns": headers,
        "inputs": [file_digest(path) for path in sources],
    }
    del features, facts
    gc.collect()  # Python's free lists would keep a wide table's text in memory.
    with (
        OutputFolder(out, {"fit": record}, STUDY_FILES, overwrite, sources) as folder,
        Workers(study_options.threads, study_options.scheduler, progress) as workers,
    ):
        analysis = analyse(
            saved,
            data.outcome,
            study_options,
            workers,
            compared=compared,
            baselines=baselines,
            centres=data.centres,
        )
        model, other_models = freeze_all(analysis, channels, data.categories)
        study = Study(
            folder=folder.path,
            ids=ids,
            model=model,
            features=with_ids(ids, {column.name: own for column, own in saved.fixed.items()}),
            analysis=analysis,
            other_models=other_models,
            baselines=baselines,
        )
        publish(study, folder, workers)
        folder.record = record
    return study


def _refuse_options_of_images(stated: Stated, options: StudyOptions) -> None:
    unused = [key for key in stated.common if key != "threads"]
    unused += stated.images
    unused += [key for key in ("images", "surrogate", "words") if getattr(options, key)]
    if options.pooling != ("mean",):
        unused.append("pooling")
    if unused:
        raise InputError(f"{', '.join(unused)} would not be used: 'fit' reads no images.")
