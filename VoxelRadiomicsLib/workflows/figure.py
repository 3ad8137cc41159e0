"""Drawing one patient of a finished study."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from VoxelRadiomicsLib.cohort.cohort_table import read_cohort
from VoxelRadiomicsLib.cohort.patients import Cohort, Patient
from VoxelRadiomicsLib.cohort.results_folder import cohort_table_of, model_of_results
from VoxelRadiomicsLib.config.colours import STABLE_AGREEMENT
from VoxelRadiomicsLib.files.itk_files import read_with_itk
from VoxelRadiomicsLib.files.tables import TableLike, read_table
from VoxelRadiomicsLib.measuring.channels import Channels
from VoxelRadiomicsLib.model.model import Model
from VoxelRadiomicsLib.report.page import FIGURE_FORMATS, figure_bytes
from VoxelRadiomicsLib.report.patient_figure import PatientScore, patient_drawing
from VoxelRadiomicsLib.runtime.errors import InputError, suggestion
from VoxelRadiomicsLib.runtime.ownership import PathLike, read_provenance, write_file


def patient_figure(
    results: PathLike,
    patient: str,
    out: PathLike,
    *,
    cohort: TableLike | None = None,
    overwrite: bool = False,
) -> Path:
    """Draw one patient's images and decision map in three planes, and return the file's path.

    The figure holds no ID.

    Args:
        results: The folder of a study, or of a model's predictions.
        patient: The patient's ID.
        out: A file that ends in .svg, .pdf or .png.
        cohort: The cohort table, if it has moved since the study.
        overwrite: Whether to replace an earlier figure.

    >>> patient_figure("results", "STS_002", "figure_2.pdf")
    """
    results = Path(results)
    out = Path(out)
    kind = out.suffix.lower().removeprefix(".")
    if kind not in FIGURE_FORMATS:
        raise InputError(f"'{out}' must end in one of .{', .'.join(FIGURE_FORMATS)}.")
    record = read_provenance(results)
    if not (results / "maps").is_dir() or record.get("command") not in ("run", "predict"):
        raise InputError(f"'{results}' is not a results folder of run or predict with maps.")
    model = model_of_results(results)
    score = _score(results, patient)
    table = read_table(cohort_table_of(results) if cohort is None else cohort)
    hashes = record["inputs"][patient]
    people = read_cohort(table, [], list(hashes), [model.outcome])
    person = _unchanged_patient(people, patient, hashes)
    scans = person.read(_channels(model, record).of_images(people.names))
    maps = _maps(results / "maps" / person.folder, model)
    drawing = patient_drawing(model, scans, maps, score)
    write_file(out, figure_bytes(drawing, [kind])[kind], overwrite, people.files)
    return out


def _score(results: Path, patient: str) -> PatientScore:
    table = read_table(results / "predictions.csv")
    ids = table["patient_id"]
    if patient not in ids:
        raise InputError(f"'{results}' has no patient '{patient}'.{suggestion(patient, ids)}")

    def cell(header: str) -> float:
        """The results of release 0.1 have no intervals."""
        return float(table.numbers(header)[ids.index(patient)]) if table.find(header) else math.nan

    return PatientScore(
        decision_value=cell("decision_value"),
        map_mean=cell("map_mean"),
        unmapped=cell("unmapped"),
        interval=(cell("decision_low"), cell("decision_high")),
    )


def _unchanged_patient(people: Cohort, id_: str, hashes: Mapping[str, Any]) -> Patient:
    """An old map must not be drawn on a new scan or contour."""
    if id_ not in people.ids:
        raise InputError(f"The cohort table '{people.table.path}' no longer has '{id_}'.")
    patient = people.patients[people.ids.index(id_)]
    if not patient.has_all_files():
        raise InputError(f"Some files of {id_} that '{people.table.path}' names are missing.")
    for name, files in patient.images.items():
        files.hash()
        recorded, *_ = hashes[name]
        if any(files.digests[role] != recorded[role] for role in ("image", "mask")):
            raise InputError(
                f"The {name} image or mask of {id_} has changed since these results were made, so "
                "the map no longer belongs to it. Run the study again."
            )
    return patient


def _channels(model: Model, record: Mapping[str, Any]) -> Channels:
    """Add which segment was taken, which the model file leaves to the cohort."""
    channels = model.channels.with_options(**record.get("masks", {}))
    for name, settings in record.get("images", {}).items():
        own = {key: settings.get(key) for key in ("segment", "mask_header")}
        channels = channels.with_options(only=name, **own)
    return channels


def _maps(folder: Path, model: Model) -> dict[str, sitk.Image]:
    maps = {"decision": read_with_itk(folder / "decision.nrrd")}
    if (folder / "stability.nrrd").is_file():
        agrees = read_with_itk(folder / "stability.nrrd") >= STABLE_AGREEMENT
        maps["stable"] = agrees if model.can_be_stable else agrees * 0
    return maps
