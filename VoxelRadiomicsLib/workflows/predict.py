"""Applying a frozen model to new patients, and validating it on them."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from VoxelRadiomicsLib.cohort.checking import check_patients
from VoxelRadiomicsLib.cohort.clinical import PatientData, cells_for
from VoxelRadiomicsLib.cohort.cohort_table import image_names, read_cohort
from VoxelRadiomicsLib.cohort.mapping import Mapped, MapRequest
from VoxelRadiomicsLib.cohort.patients import Cohort, Patient
from VoxelRadiomicsLib.cohort.planning import RADIOMICS
from VoxelRadiomicsLib.cohort.roster import Roster
from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.files.tables import Table, read_table
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.held_out import HeldOut
from VoxelRadiomicsLib.learning.outcomes import outcome_type_of
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.outcomes.survival import Survival
from VoxelRadiomicsLib.learning.results import CLINICAL, COMBINED, Analysis
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.model.model import Model
from VoxelRadiomicsLib.model.model_file import load_model, model_json
from VoxelRadiomicsLib.report.study import Study
from VoxelRadiomicsLib.runtime.cache import digest_of, file_digest
from VoxelRadiomicsLib.runtime.errors import InputError, refuse_all
from VoxelRadiomicsLib.runtime.output_folder import OutputFolder, PathLike
from VoxelRadiomicsLib.runtime.progress import Progress, silent
from VoxelRadiomicsLib.runtime.workers import Workers
from VoxelRadiomicsLib.workflows.publishing import (
    GALLERY_SIZE,
    MAPPING,
    STUDY_FILES,
    mapping_task,
    maps_folder,
    point_to_cohort,
    publish,
)


def predict_cohort(
    model: PathLike | Model,
    cohort: PathLike,
    out: PathLike,
    *,
    outcome: str | None = None,
    time: str | None = None,
    horizon: float | Sequence[float] = (),
    positive: str | None = None,
    group: str | None = None,
    segment: str | int | None = None,
    mask_header: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Study:
    """Score and map each patient of a cohort table, or score the rows of a table of features.

    Nothing is refitted.

    Args:
        model: A model, or the path of its file.
        cohort: The cohort table, or a table with a column for each of the model's terms.
        out: The folder for the results.
        outcome: The column of known outcomes, which makes this an external validation.
        time: The column of follow-up times, to validate a survival model.
        horizon: Times at which to predict survival; by default, those of the model's study.
        positive: The outcome's label that counts as 1; by default, the model's.
        group: A column whose equal values mark the rows of one patient.
        segment: The masks' label or segment, where they hold several.
        mask_header: "image" or "own", for masks whose place on the image is in doubt.
        seed: For the intervals of the validation.
        threads: By default, all cores.
        scheduler: The address of a Dask scheduler to spread the patients over.
        overwrite: Whether to replace the results of other work in that folder.
        progress: Called with a stage and its finished share. It may raise `Cancelled`.

    >>> predict_cohort("results/model.json", "new.csv", "external", outcome="event").metrics
    """
    model = model if isinstance(model, Model) else load_model(model)
    options = StudyOptions(
        outcome=outcome,
        time=time,
        horizon=horizon,
        positive=positive or model.positive,
        group=group,
        seed=seed,
        threads=threads,
    )
    if outcome and outcome_type_of(options) is not model.outcome_type:
        kind = model.outcome_type
        raise InputError(f"A {kind.kind} model is validated with {kind.words.options}.")
    if options.horizon:
        model = model.at_horizons(options.horizon)
    table = read_table(cohort)
    problems: list[str] = []
    has_images = bool(model.channels and (image_names(table) or model.dictionary))
    if has_images:
        people = read_cohort(table, problems, _images_to_read(model, table))
    else:
        model = model.on_table()
        rows = [Patient(id_, row, {}) for row, id_ in enumerate(table.row_names())]
        people = Cohort(table, [], rows)
    known = model.outcome_type.read(table, people.ids, options, problems) if outcome else None
    refuse_all(f"The table '{table.path}' needs correcting", problems)
    cells = cells_for(model, table)
    masks: dict[str, Any] = {"segment": segment, "mask_header": mask_header}
    record = {
        "command": "predict",
        "seed": seed,
        "options": options.to_dict(),
        "masks": masks,
        "model": digest_of(model_json(model)),
        "table": file_digest(table.path),
        "inputs": people.hash_files(threads),
    }
    with (
        OutputFolder(out, {"predict": record}, STUDY_FILES, overwrite, [table.path]) as folder,
        Workers(threads, scheduler, progress) as workers,
    ):
        study = Study(folder=folder.path, ids=people.ids, model=model, features=pd.DataFrame())
        if people.names:
            segmented = replace(model, channels=model.channels.with_options(**masks))
            roster = check_patients(people, segmented.channels.of_images(people.names), workers)
            study.mapped = _map_patients(segmented, roster, cells, folder, workers)
            study.roster = roster
            study.ids = roster.ids
            study.baselines = roster.biomarkers()
        else:
            results = (model.predict_scans({}, row) for row in cells)
            study.mapped = [Mapped(prediction=own, map_mean=own.map_mean) for own in results]
        study.features = pd.DataFrame(
            {"patient_id": id_} | own.prediction.values
            for id_, own in zip(study.ids, study.mapped, strict=True)
        )
        if known:
            remaining = known.rows(study.roster.rows) if study.roster else known
            study.patient_data = PatientData(remaining, None, _clinical(study), model.categories)
            study.analysis = _validated(study, remaining, options)
        publish(study, folder, workers)
        if study.roster:
            point_to_cohort(folder, table)
        folder.record = record
    return study


def _images_to_read(model: Model, table: Table) -> list[str]:
    """Return the images that the model needs, and those of its others that the table has."""
    present = {name.casefold() for name in image_names(table)}
    required = model.required_images
    return [name for name in model.images if name in required or name.casefold() in present]


def _map_patients(
    model: Model,
    roster: Roster,
    cells: Sequence[Mapping[str, Any]],
    folder: OutputFolder,
    workers: Workers,
) -> list[Mapped]:
    patients = roster.patients
    tasks = []
    for place, patient in enumerate(patients):
        request = MapRequest(
            patient=patient,
            model=model,
            clinical=cells[patient.row],
            folder=maps_folder(folder, patient),
            is_in_gallery=place < GALLERY_SIZE,
        )
        tasks.append(mapping_task(request, roster))
    mapped = []
    for patient, result in roster.successes(patients, workers.results(MAPPING, tasks)):
        mapped.append(result)
        for name, counts in result.prediction.counts.items():
            if clipped := counts["voxels_outside_bins"]:
                note = f"{name} has {clipped} voxels outside the model's bins, which were clipped."
                roster.note(patient, note)
    for patient in patients:
        if patient.id in roster.failures:
            shutil.rmtree(maps_folder(folder, patient), ignore_errors=True)
    return mapped


def _validated(study: Study, outcome: Outcome, options: StudyOptions) -> Analysis:
    if not outcome.informative_patients:
        raise InputError(
            f"All the patients have the same {options.outcome}, so the model cannot be validated "
            "on them."
        )
    model = study.model
    saved = COMBINED if model.companions else RADIOMICS
    scores = np.array([own.prediction.decision_value for own in study.mapped])
    held_out = {saved: _applied(model, scores)}
    for name, companion in model.companions.items():
        own_scores = companion.scores(study.features)
        if own_scores is not None:
            held_out[name] = _applied(companion, own_scores)
    horizons = outcome.horizons(options.horizon) if options.horizon else ()
    if isinstance(outcome, Survival) and not horizons:
        horizons = tuple(filter(outcome.can_be_scored_at, model.horizons))
    images_only = [name for name in model.companions if name != CLINICAL]
    analysis = Analysis(
        outcome=outcome,
        options=options,
        saved=saved,
        images_only=images_only[0] if images_only else saved,
        headline="external",
        held_out={"external": held_out},
        clinical=_clinical(study),
        horizons=horizons,
    )
    analysis.score_with_baselines(study.baselines)
    return analysis


def _applied(model: Model, scores: Array) -> HeldOut:
    """Return a frozen model's scores as one fit that left everyone out."""
    return HeldOut(
        masks=np.ones((1, len(scores)), bool),
        values=scores[None],
        offsets=np.array([model.offset]),
        cut=model.risk_cut,
        baseline=model.baseline,
    )


def _clinical(study: Study) -> dict[Column, Array]:
    """Return the new patients' values of a combined model's clinical columns."""
    clinical = study.model.companions.get(CLINICAL)
    columns = [term.column for term in clinical.terms] if clinical else []
    return {column: study.features[column.name].to_numpy(float) for column in columns}
