"""Applying a frozen model to new patients, and validating it on them."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd

from VoxelRadiomicsLib.caches import digest_of, file_digest
from VoxelRadiomicsLib.errors import InputError, refuse_all
from VoxelRadiomicsLib.models.metrics import HeldOut
from VoxelRadiomicsLib.models.model import Model
from VoxelRadiomicsLib.models.model_file import load_model, model_json
from VoxelRadiomicsLib.models.outcome import Outcome
from VoxelRadiomicsLib.models.terms import Column
from VoxelRadiomicsLib.presets import StudyOptions
from VoxelRadiomicsLib.progress import Progress, silent
from VoxelRadiomicsLib.study.analysis import Analysis
from VoxelRadiomicsLib.study.check import check_patients
from VoxelRadiomicsLib.study.cohort import Cohort, Patient, image_names, read_cohort
from VoxelRadiomicsLib.study.feature_sets import MAIN_MODEL
from VoxelRadiomicsLib.study.mapping import Mapped, map_patient
from VoxelRadiomicsLib.study.outcomes import read_outcome
from VoxelRadiomicsLib.study.outputs import OutputFolder
from VoxelRadiomicsLib.study.results import Study
from VoxelRadiomicsLib.study.tables import read_table
from VoxelRadiomicsLib.study.workers import Workers
from VoxelRadiomicsLib.workflows.opening import PathLike
from VoxelRadiomicsLib.workflows.publishing import GALLERY_SIZE, STUDY_FILES, publish, table_values


def predict_cohort(
    model: PathLike | Model,
    cohort: PathLike,
    out: PathLike,
    *,
    outcome: str | None = None,
    time: str | None = None,
    positive: str | None = None,
    group: str | None = None,
    segment: str | int | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Study:
    """Score and map each patient of a cohort table, or score the rows of a table of features.

    Nothing is refitted. With an `outcome`, the metrics are an external validation.
    """
    model = model if isinstance(model, Model) else load_model(model)
    if outcome and bool(time) != model.is_survival:
        raise InputError(
            "A survival model is validated with --outcome and --time, a binary one with --outcome "
            "alone."
        )
    options = StudyOptions(
        outcome=outcome,
        time=time,
        positive=positive or model.positive,
        group=group,
        seed=seed,
        threads=threads,
    )
    table, problems = read_table(cohort), list[str]()
    with_images = bool(model.images and (image_names(table) or model.dictionary))
    if with_images:
        present = {name.casefold() for name in image_names(table)}
        names = [
            name
            for name in model.images
            if name in model.required_images or name.casefold() in present
        ]
        people = read_cohort(table, problems, names, keep_spelling=True)
    else:
        model, ids = _on_columns(model), table.row_names()
        people = Cohort(table, [], [Patient(id_, row, {}) for row, id_ in enumerate(ids)])
    target = read_outcome(table, people.ids, options, problems) if outcome else None
    refuse_all(f"The table '{table.path}' needs correcting", problems)
    cells = table_values(model, table)
    record = {"command": "predict", "seed": seed, "options": options.to_dict(), "segment": segment}
    record |= {
        "model": digest_of(model_json(model)),
        "table": file_digest(table.path),
        "inputs": people.hash_files(threads),
    }
    with (
        OutputFolder(out, {"predict": record}, STUDY_FILES, overwrite, [table.path]) as folder,
        Workers(threads, scheduler, progress) as workers,
    ):
        study = Study(folder.path, people.ids, model, pd.DataFrame(), None)
        if people.names:
            _map_patients(study, people, cells, segment, folder, workers)
        else:
            results = (model.predict_scans({}, row) for row in cells)
            study.mapped = {
                row: Mapped(result, result.map_mean) for row, result in enumerate(results)
            }
        study.features = pd.DataFrame(
            [
                {"patient_id": study.ids[row]} | m.prediction.values
                for row, m in study.mapped.items()
            ]
        )
        if target:
            _validate(study, target.rows(study.roster.rows) if study.roster else target, options)
        publish(study, folder, workers, {})
        folder.record = record
    return study


def _on_columns(model: Model) -> Model:
    """Return the model with each term read from the column of its name."""
    terms = (
        t if t.column.kind == "table" else replace(t, column=Column("table", t.column.name))
        for t in model.terms
    )
    return replace(model, terms=tuple(terms), images={})


def _map_patients(
    study: Study,
    people: Cohort,
    cells: list[dict[str, object]],
    segment: str | int | None,
    folder: OutputFolder,
    workers: Workers,
) -> None:
    settings = {
        name: study.model.images[name].with_options(segment=segment) for name in people.names
    }
    model = replace(study.model, images=study.model.images | settings)
    study.roster = roster = check_patients(people, settings, workers, freeze_bins=False)
    patients, maps = roster.patients, (folder.stage / "maps").resolve()
    tasks = [
        (p, model, cells[p.row], maps / p.folder, [0] * (n < GALLERY_SIZE), None)
        for n, p in enumerate(patients)
    ]
    results = workers.results("Decision maps", map_patient, tasks, [*map(roster.seconds, patients)])
    for patient, result in zip(patients, results, strict=True):
        if roster.accept(patient, result):
            study.mapped[len(study.mapped)] = result
            for name, counts in result.prediction.counts.items():
                if clipped := counts["voxels_outside_bins"]:
                    roster.note(
                        patient,
                        f"{name} has {clipped} voxels outside the model's bins, which were "
                        "clipped.",
                    )
        else:
            shutil.rmtree(maps / patient.folder, ignore_errors=True)
    roster.refuse_if_none_left()
    study.ids, study.baselines = [patient.id for patient in roster.patients], roster.biomarkers()


def _validate(study: Study, outcome: Outcome, options: StudyOptions) -> None:
    if not outcome.labels.any() or (outcome.times is None and outcome.labels.all()):
        raise InputError(
            f"All the patients have the same {options.outcome}, so the model cannot be validated "
            "on them."
        )
    values = np.array([[found.prediction.decision_value for found in study.mapped.values()]])
    offsets = None if study.model.offset is None else np.array([study.model.offset])
    study.analysis = Analysis(outcome, options)
    study.analysis.held_out["external"] = {
        MAIN_MODEL: HeldOut(np.ones(values.shape, bool), values, offsets)
    }
    study.analysis.add_baselines_and_score(study.baselines)
