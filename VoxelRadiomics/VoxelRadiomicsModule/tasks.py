"""What the worker can do: the library's own calls, on files in a job's folder."""

from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

import VoxelRadiomicsLib as vr
from VoxelRadiomicsLib.cohort.cohort_table import image_names, read_cohort, role_header
from VoxelRadiomicsLib.cohort.editing import edit_cohort
from VoxelRadiomicsLib.cohort.patients import Patient
from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.files.fat_spheres import read_spheres
from VoxelRadiomicsLib.files.image_files import ROLES
from VoxelRadiomicsLib.files.images import open_image, read_volume, write_image
from VoxelRadiomicsLib.files.masks import read_mask
from VoxelRadiomicsLib.files.scans import read_scan
from VoxelRadiomicsLib.files.tables import read_table
from VoxelRadiomicsLib.images.fat import DEFAULT_RADIUS
from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsLib.images.masks import align
from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.runtime.errors import InputError, refuse_all
from VoxelRadiomicsLib.runtime.progress import Progress

Spec = dict[str, Any]
"""The paths of an image, and of its mask, fat, body and source DICOM files where it has them."""


def _image(spec: Spec) -> sitk.Image:
    """Return the scene's image or, for PET from the DICOM browser, the SUV of its source files."""
    shown = read_volume(spec["image"])
    if not spec.get("dicom"):
        return shown
    from VoxelRadiomicsLib.files.dicom.series import group_series, volume_of

    series = list(group_series(map(Path, spec["dicom"])).values())
    if len(series) != 1 or series[0][0].Modality != "PT":
        raise InputError("This volume was not loaded from one PET series, so it has no SUV.")
    suv = Grid.of(shown).sample(
        volume_of(series[0], Dose(**spec["dose"])), sitk.sitkNearestNeighbor
    )
    stride = suv.size // 500_000 + 1
    if (
        not np.corrcoef(suv.ravel()[::stride], sitk.GetArrayViewFromImage(shown).ravel()[::stride])[
            0, 1
        ]
        > 0.99
    ):
        raise InputError(
            "This PET was moved or changed after it was loaded, so it no longer matches its DICOM "
            "files. Load it again, and convert it to SUV first."
        )
    return Grid.of(shown).image(suv)


def _scan(spec: Spec, settings: vr.Settings) -> Scan:
    return read_scan(
        _image(spec), spec["mask"], settings, fat=spec.get("fat"), body=spec.get("body")
    )


def _saved(image: sitk.Image, folder: Path) -> str:
    path = str(folder / f"result{len(list(folder.iterdir()))}.nrrd")
    sitk.WriteImage(image, path)
    return path


def warmUp(folder: Path, progress: Progress) -> None:
    """Load the kernels, compiling them on first use, before the user asks for anything."""
    values = sitk.GetImageFromArray(np.arange(27.0).reshape(3, 3, 3))
    vr.feature_maps(values, values > -1, progress=progress)


def featureMaps(folder: Path, progress: Progress, spec: Spec, settings: dict[str, Any]) -> Any:
    """Save the maps as one table by voxel, and return their means and display windows."""
    from VoxelRadiomicsLib.features.maps import maps_of_scan

    options = vr.Settings.from_dict(settings)
    maps = maps_of_scan(_scan(spec, options), options, progress)
    np.save(folder / "table.npy", maps.table)
    np.save(folder / "voxels.npy", maps.voxels)
    rows = []
    for name, values in zip(maps.names, maps.table, strict=True):
        some = values[:: len(values) // 20_000 + 1]
        window = np.nanpercentile(some, [1, 99]) if np.isfinite(some).any() else (0, 1)
        rows.append({"feature": name, "window": list(map(float, window))} | maps.statistics(name))
    return {"grid": vars(maps.grid), "maps": rows}


def regionFeatures(
    folder: Path, progress: Progress, spec: Spec, settings: dict[str, Any], aggregations: Any
) -> Any:
    """Return the headers and rows."""
    from VoxelRadiomicsLib.features.regions.extractor import region_table

    return region_table(
        lambda own: _scan(spec, own), spec["mask"], vr.Settings.from_dict(settings), aggregations
    )


def normalised(folder: Path, progress: Progress, spec: Spec, settings: dict[str, Any]) -> str:
    """Return the path of the image after bias correction and normalisation."""
    progress("Normalising", 0.0)
    return _saved(_scan(spec, vr.Settings.from_dict(settings)).image, folder)


def corrected(folder: Path, progress: Progress, spec: Spec, fwhm: float | None) -> str:
    """Return the path of a PET in SUV, corrected for partial volume if a width is given."""
    return _saved(vr.correct_partial_volume(_image(spec), fwhm) if fwhm else _image(spec), folder)


def _modelFacts(model: vr.Model) -> dict[str, Any]:
    words = {
        term.column.feature: term.coefficient for term in model.terms if term.column.kind == "word"
    }
    return {
        "outcome": model.outcome,
        "intercept": model.intercept,
        "offset": model.offset if model.outcome_type.kind == "binary" else None,
        "limit": model.colour_limit,
        "words": words,
    }


def describeModel(folder: Path, progress: Progress, path: str) -> Any:
    """Return what a model needs as input."""
    model = vr.load_model(path)
    images = {name: settings.to_dict() for name, settings in model.images.items()}
    return {
        "images": images,
        "required": model.required_images,
        "columns": model.table_columns,
        "equation": model.equation(),
    }


def predict(
    folder: Path, progress: Progress, path: str, specs: dict[str, Spec], clinical: dict[str, Any]
) -> Any:
    """Return the numbers of one patient, and the paths of the maps."""
    model, scans = vr.load_model(path), {}
    for name, settings in model.images.items():
        if spec := specs.get(name):
            unused = {"fat": settings.normalisation != "fat", "body": not settings.bias_correction}
            scans[name] = _scan(
                {k: v for k, v in spec.items() if not unused.get(k)},
                settings.with_options(mask_threshold=0.5),
            )
    result = model.predict_scans(scans, clinical, progress=progress)
    if result.maps is None:
        raise InputError("This model was fitted on a table without images, so it has no map.")
    keys = (
        "decision_value",
        "probability",
        "balanced_probability",
        "unmapped",
        "parts",
        "outside_training",
    )
    return {
        "summary": _modelFacts(model) | {key: getattr(result, key) for key in keys},
        "maps": {name: _saved(image, folder) for name, image in result.named_maps().items()},
        "contributions": {
            name: _saved(image, folder) for name, image in result.contribution_maps.items()
        },
    }


def readCohort(folder: Path, progress: Progress, path: str) -> Any:
    """Return a table's patients, images and other columns."""
    table = read_table(path)
    names = image_names(table)
    files = {role_header(table, n, role) for n in names for role in (*ROLES, "segment")}
    others = [
        header for header in table.columns if header not in {*files, table.id_header, "review"}
    ]
    return {
        "path": path,
        "patients": table[table.id_header or "patient_id"],
        "images": names,
        "columns": others,
    }


def buildCohort(
    folder: Path, progress: Progress, source: str, out: str, sheet: str | None, segment: str | None
) -> list[str]:
    """Return the remarks on the new table."""
    return vr.build_cohort(source, out=out, sheet=sheet, segment=segment, progress=progress)


def checkCohort(folder: Path, progress: Progress, path: str, options: dict[str, Any]) -> Any:
    """Return the findings as lines, the details of each image, and the expected seconds."""
    roster = vr.check_cohort(path, progress=progress, **options)
    lines = roster.faults()
    lines += [f"{id_}: {note}" for id_, notes in roster.notes.items() for note in notes]
    details = roster.details().to_dict("split")
    return {
        "findings": lines,
        "details": [details["columns"], details["data"]],
        "seconds": sum(map(roster.seconds, roster.patients)),
    }


def loadPatient(
    folder: Path,
    progress: Progress,
    path: str,
    patient: str,
    results: str | None,
    segment: str | None,
) -> Any:
    """Return a patient's images and masks as plain files and, from a study's results, the maps."""
    table = read_table(path)
    matches = [own for own in read_cohort(table, []).patients if own.id == patient]
    refuse_all(f"In '{path}'", [f"{len(matches)} rows have the ID {patient}"] * (len(matches) != 1))
    images: dict[str, dict[str, Any]] = {}
    masks = {}
    for name, files in matches[0].images.items():
        if "image" not in files.paths:
            continue
        progress(f"Reading {name}", 0.0)
        image = read_volume(open_image(files.paths["image"], "image", files.dose))
        header = str(role_header(table, name, "mask"))
        images[name] = {"image": _saved(image, folder), "header": header}
        if "mask" in files.paths and header not in masks:
            mask = read_mask(files.paths["mask"], files.segment or segment, drawn_on=image)
            shared = (
                sum(role_header(table, other, "mask") == header for other in matches[0].images) > 1
            )
            mask = mask if shared else align(mask, Grid.of(image))
            masks[header] = {
                "mask": _saved(mask.grid.image(mask.voxels), folder),
                "segment": files.segment or segment,
            }
        if (fat := files.paths.get("fat")) and fat.suffix.lower() in (".json", ".fcsv"):
            images[name]["spheres"] = read_spheres(fat, DEFAULT_RADIUS)
    loaded = {"images": images, "masks": masks}
    return (
        loaded | {"prediction": _storedPrediction(Path(results), matches[0])} if results else loaded
    )


def _storedPrediction(results: Path, patient: Patient) -> Any:
    def rowsOf(name: str) -> list[dict[str, Any]]:
        return [row for row in _records(results / name) if row["patient_id"] == patient.id]

    if not (rows := rowsOf("predictions.csv")):
        raise InputError(f"{patient.id} was not part of the study in '{results}'.")
    parts = (
        {row["part"]: row["mean"] for row in rowsOf("fusion.csv")}
        if (results / "fusion.csv").exists()
        else {}
    )
    files = {
        name: results / "maps" / patient.folder / f"{name}.nrrd"
        for name in ("decision", "stability", "words")
    }
    if not files["decision"].exists():
        raise InputError(f"'{results}' has no decision map of {patient.id}.")
    summary = (
        rows[0]
        | _modelFacts(vr.load_model(results / "model.json"))
        | {"parts": parts, "outside_training": []}
    )
    return {
        "summary": summary,
        "maps": {n: str(file) for n, file in files.items() if file.exists()},
        "contributions": {},
    }


def _records(path: Path) -> list[dict[str, Any]]:
    table, texts = (
        read_table(path),
        ("patient_id", "part", "model", "validation", "metric", "status", "message"),
    )
    columns = {
        h: cells if h in texts else [table.number(c) if c else None for c in cells]
        for h, cells in table.columns.items()
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def savePatient(
    folder: Path,
    progress: Progress,
    path: str,
    patient: str,
    files: dict[str, Spec],
    cells: dict[str, str],
    isNew: bool,
) -> str:
    """Copy files beside the table, and return the path of the table that names them."""
    finished: dict[str, Path] = {}
    for header, spec in files.items():
        finished[header] = Path(spec.get("fat") or folder / f"{len(finished)}.nrrd")
        if "image" in spec:
            image = _image(spec)
            # A table or its settings may ask for the segment by name, so the new mask keeps it.
            for key, value in (
                (("Name", spec["segment"]), ("Layer", 0), ("LabelValue", 1))
                if spec.get("segment")
                else ()
            ):
                image.SetMetaData(f"Segment0_{key}", str(value).split(",")[0])
            write_image(image, finished[header])
    return str(edit_cohort(path, patient, finished, cells, is_new=isNew))


def runStudy(folder: Path, progress: Progress, path: str, out: str, options: dict[str, Any]) -> Any:
    """Run a study, and return its results."""
    vr.run_study(path, out=out, progress=progress, **options)
    return readResults(folder, progress, out)


def readResults(folder: Path, progress: Progress, out: str) -> Any:
    """Return a finished study's metrics, equation, predictions and failures."""
    status = Path(out, "status.csv")
    return {
        "folder": out,
        "equation": vr.load_model(Path(out, "model.json")).equation(),
        "metrics": _records(Path(out, "metrics.csv")),
        "predictions": _records(Path(out, "predictions.csv")),
        "failures": {
            r["patient_id"]: r["message"] for r in _records(status) if r["status"] == "failed"
        }
        if status.exists()
        else {},
    }


def runRobustness(
    folder: Path, progress: Progress, path: str, image: str, out: str, options: dict[str, Any]
) -> Any:
    """Return the headers and rows of the ratings."""
    ratings = vr.run_robustness(path, image, out, progress=progress, **options)[0][
        "robustness"
    ].to_dict("split")
    return [ratings["columns"], ratings["data"]]
