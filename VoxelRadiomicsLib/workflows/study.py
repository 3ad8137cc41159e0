"""A whole study: from a cohort table to a validated model, its maps and the report."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from VoxelRadiomicsLib.caches import file_digest
from VoxelRadiomicsLib.errors import InputError
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.models.terms import Column
from VoxelRadiomicsLib.pooling.words import VisualWords, default_size
from VoxelRadiomicsLib.presets import StudyOptions
from VoxelRadiomicsLib.progress import Progress, silent
from VoxelRadiomicsLib.study.analysis import analyse
from VoxelRadiomicsLib.study.check import check_patients
from VoxelRadiomicsLib.study.extraction import Extraction, extract
from VoxelRadiomicsLib.study.feature_sets import SWEEP_PREFIX, FeatureSet, planned_columns
from VoxelRadiomicsLib.study.outcomes import (
    read_centres,
    read_clinical,
    read_outcome,
    refuse_too_few,
)
from VoxelRadiomicsLib.study.outputs import OutputFolder
from VoxelRadiomicsLib.study.results import Study, with_ids
from VoxelRadiomicsLib.study.settings_files import SettingsLike
from VoxelRadiomicsLib.study.surrogate import NAME as SURROGATE
from VoxelRadiomicsLib.study.surrogate import fit_surrogate, pet_and_ct
from VoxelRadiomicsLib.study.word_counts import WordCounts
from VoxelRadiomicsLib.study.workers import Workers
from VoxelRadiomicsLib.workflows.opening import (
    PathLike,
    open_cohort,
    settings_record,
    split_options,
)
from VoxelRadiomicsLib.workflows.publishing import STUDY_FILES, freeze, map_cohort, publish


def run_study(
    cohort: PathLike,
    outcome: str | None = None,
    out: PathLike = "results",
    *,
    settings: SettingsLike = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Study:
    """Check a cohort, extract its features, fit and validate a model, and map it for each patient.

    `options` are the fields of `StudyOptions`, such as `time`, `preset`, `clinical` and `seed`,
    and those of `Settings`, which then apply to every image. A patient who cannot be processed is
    left out, with a logged warning, and is named in the result's `failures` and in the report.

    >>> study = run_study("cohort.csv", outcome="lung_mets", out="results")
    >>> study.metrics
    """
    given, study_options = split_options(settings, options | {"outcome": outcome})
    opened = open_cohort(cohort, given, study_options)
    table, plan = opened.table, planned_columns(opened.settings, study_options)
    everyone = read_outcome(table, opened.cohort.ids, study_options, opened.problems)
    clinical, centres = (
        read_clinical(table, study_options),
        read_centres(table, study_options, opened.problems),
    )
    record = opened.identity(study_options.threads)
    refuse_too_few(everyone, study_options)
    pair = pet_and_ct(opened.settings)
    with_surrogate = _wants_surrogate(study_options, pair is not None)
    columns = list(dict.fromkeys(column for own in plan.values() for column in own))
    facts = everyone.target, everyone.groups, centres, *clinical.columns.values()
    work = {
        "features": [record, [column.name for column in columns]],
        "model": [study_options.to_dict(), [None if a is None else a.tolist() for a in facts]],
    }
    with (
        OutputFolder(out, work, STUDY_FILES, overwrite, [table.path]) as folder,
        Workers(study_options.threads, study_options.scheduler, progress) as workers,
    ):
        roster = check_patients(opened.cohort, opened.settings, workers)
        refuse_too_few(everyone.rows(roster.rows), study_options)
        found = extract(roster, columns, "words" in study_options.pooling, workers)
        rows, ids, baselines = (
            roster.rows,
            [patient.id for patient in roster.patients],
            roster.biomarkers(),
        )
        named = {column: values[rows] for column, values in clinical.columns.items()}
        sets = _feature_sets(plan, found, named, study_options)
        analysis = analyse(
            sets,
            everyone.rows(rows),
            study_options,
            baselines,
            None if centres is None else centres[rows],
            workers,
        )

        model, *others = (
            freeze(analysis, name, roster.settings, clinical.categories) for name in analysis.fitted
        )
        main = analysis.fitted[analysis.main]
        inputs = found.columns | dict(zip(main.columns, main.x.T, strict=True))
        features = with_ids(ids, {column.name: values for column, values in inputs.items()})
        study = Study(folder.path, ids, model, features, analysis, roster, baselines)
        models = dict(zip(list(analysis.fitted)[1:], others, strict=True))
        if sets[0].words:
            study.gap = sets[0].words.found[np.ones(len(ids), bool).tobytes()][0].gap_
        if (
            pair
            and with_surrogate
            and (surrogate := fit_surrogate(analysis, pair, roster, baselines, workers))
        ):
            study.surrogate, models[SURROGATE] = (
                surrogate,
                freeze(surrogate.analysis, SURROGATE, {}, {}),
            )
        map_cohort(study, found.voxel_files, folder, workers)
        publish(study, folder, workers, models)
        folder.record = {
            "command": "run",
            "seed": study_options.seed,
            "options": study_options.to_dict(),
        } | record
        folder.record |= {
            "images": settings_record(roster.settings),
            "table": file_digest(table.path),
        }
    return study


def _wants_surrogate(options: StudyOptions, has_images: bool) -> bool:
    if options.surrogate and not has_images:
        raise InputError("The surrogate model needs a PET and a CT image.")
    by_preset = options.literal and has_images and not options.time
    return by_preset if options.surrogate is None else options.surrogate


def _feature_sets(
    plan: Mapping[str, list[Column]],
    found: Extraction,
    clinical: Mapping[Column, Array],
    options: StudyOptions,
) -> list[FeatureSet]:
    def words(size: int | str) -> WordCounts:
        estimator = VisualWords(n_words=size, method=options.clustering, random_state=options.seed)
        return WordCounts(estimator, found.voxel_files)

    # Only the words' model has no planned columns. Volume is a baseline, so it stays alone.
    sets = [
        FeatureSet(
            name,
            {c: found.columns[c] for c in columns} | ({} if name == "volume" else dict(clinical)),
            None if columns else words(options.words or default_size(len(found.voxel_files))),
        )
        for name, columns in plan.items()
    ]
    if clinical:
        sets.append(FeatureSet("clinical", clinical))
    if "words" in options.pooling:
        sets += [
            FeatureSet(f"{SWEEP_PREFIX}{k}", clinical, words(k), is_saved=False)
            for k in options.word_sweep
        ]
    return sets
