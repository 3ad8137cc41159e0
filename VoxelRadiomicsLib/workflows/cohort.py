"""Writing a cohort table from a folder of images."""

from collections.abc import Sequence
from pathlib import Path

from VoxelRadiomicsLib.cohort.cohort_table import image_names
from VoxelRadiomicsLib.cohort.discovery import Found, discover
from VoxelRadiomicsLib.cohort.joining import join_sheet
from VoxelRadiomicsLib.files.tables import Table, TableLike, table_bytes
from VoxelRadiomicsLib.runtime.ownership import PathLike, write_file
from VoxelRadiomicsLib.runtime.progress import Progress, silent


def build_cohort(
    folder: PathLike,
    *,
    out: PathLike,
    sheet: TableLike | None = None,
    segment: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[str]:
    """Pair the images under a folder with their masks, and write the table for the user to review.

    Args:
        folder: Holds DICOM, NIfTI, NRRD or MHA files, at any depth.
        out: The table to write, as .csv, .tsv or .xlsx.
        sheet: A clinical table or DataFrame, whose columns are joined by patient ID.
        segment: The masks' segment, where they hold several. Commas separate accepted names,
            and `+` unites segments.
        overwrite: Whether to replace another table that this wrote there.
        progress: Called with a stage and its finished share. It may raise `Cancelled`.

    Returns:
        What deserves a look. Each patient's share of that is also in the `review` column.

    >>> build_cohort("scans", out="cohort.csv", sheet="clinical.xlsx")
    """
    patients = discover(Path(folder), segment, progress)
    cells = [patient.cells(Path(folder), Path(out).parent) for patient in patients]
    found = {name for patient in patients for name in patient.images}
    names = sorted(found, key=lambda name: (name != "PET", name))
    columns = {"patient_id": [patient.id for patient in patients]}
    for name in names:
        for header in (f"{name}_image", f"{name}_mask"):
            columns[header] = [row.get(header, "") for row in cells]
    if segment:
        columns["segment"] = [segment] * len(patients)
    columns["review"] = ["; ".join(dict.fromkeys(patient.doubts)) for patient in patients]
    remarks = _remarks(patients, names)
    inputs = []
    if sheet is not None:
        joined, notes = join_sheet(sheet, columns["patient_id"])
        inputs.append(joined.path)
        remarks += notes
        ours = Table(Path(out), dict(columns), [])
        for header, values in joined.columns.items():
            reads_as_image = bool(image_names(Table(joined.path, {header: []}, [])))
            clashes = ours.find(header) or reads_as_image
            columns[f"{header} (sheet)" if clashes else header] = values
    content = table_bytes(Path(out), columns, zip(*columns.values(), strict=True))
    write_file(out, content, overwrite, inputs)
    return remarks


def _remarks(patients: Sequence[Found], names: Sequence[str]) -> list[str]:
    doubts = (f"{patient.id}: {doubt}." for patient in patients for doubt in patient.doubts)
    remarks = list(dict.fromkeys(doubts))
    for name in names:
        count = sum(name in patient.images for patient in patients)
        if count < len(patients):
            remarks.append(
                f"Only {count} of {len(patients)} rows have {name}. "
                "A study can leave it out with --images."
            )
    return remarks
