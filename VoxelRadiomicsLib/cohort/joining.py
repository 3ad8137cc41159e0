"""Joining a clinical sheet to a list of patients, by ID. Letter case does not matter."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from VoxelRadiomicsLib.files.tables import Table, read_sheets
from VoxelRadiomicsLib.runtime.errors import InputError, refuse_all
from VoxelRadiomicsLib.runtime.output_folder import PathLike


def join_sheet(path: PathLike, ids: Sequence[str]) -> tuple[Table, list[str]]:
    """Return the file's columns with a row for each ID, and remarks on what did not match.

    Every sheet of a workbook that holds the IDs is joined.
    """
    columns: dict[str, list[str]] = {}
    remarks = []
    for sheet in read_sheets(path, ids):
        id_header = _id_header(sheet, ids)
        rows = _rows_of(sheet, id_header, ids)
        remarks += _remarks(sheet, id_header, ids, rows)
        for header, cells in sheet.columns.items():
            joined = ["" if row is None else cells[row] for row in rows]
            if header == id_header or columns.get(header) == joined:
                continue
            columns[f"{header} ({sheet.sheet})" if header in columns else header] = joined
    lines = [0 if row is None else sheet.lines[row] for row in rows]
    return replace(sheet, columns=columns, lines=lines), remarks


def _label(sheet: Table) -> str:
    return f"the sheet '{sheet.sheet}'" if sheet.sheet else f"'{sheet.path.name}'"


def _id_header(sheet: Table, ids: Sequence[str]) -> str:
    keys = {id_.casefold() for id_ in ids}
    matches = {
        header: len(keys & {cell.casefold() for cell in cells})
        for header, cells in sheet.columns.items()
    }
    if sheet.id_header and matches[sheet.id_header]:
        return sheet.id_header
    # Numbers such as ages can look like IDs, so an unnamed column must be the only fit.
    half = min(len(keys), len(sheet.lines)) / 2
    fitting = [header for header, count in matches.items() if count > half]
    if len(fitting) != 1:
        raise InputError(
            f"No one column of {_label(sheet)} holds the patient IDs, such as '{min(keys)}'. "
            "Call it patient_id."
        )
    return fitting[0]


def _rows_of(sheet: Table, id_header: str, ids: Sequence[str]) -> list[int | None]:
    """Return each ID's row in the sheet, or None."""
    keys = [cell.casefold() for cell in sheet.columns[id_header]]
    counts = Counter(keys)
    repeated = [id_ for id_ in dict.fromkeys(ids) if counts[id_.casefold()] > 1]
    refuse_all(f"In {_label(sheet)}", [f"{id_} has several rows" for id_ in repeated])
    row_of = {key: row for row, key in enumerate(keys)}
    return [row_of.get(id_.casefold()) for id_ in ids]


def _remarks(
    sheet: Table, id_header: str, ids: Sequence[str], rows: Sequence[int | None]
) -> list[str]:
    label = _label(sheet)
    remarks = [f"Joined {label} by its column '{id_header}'."]
    if absent := [id_ for id_, row in zip(ids, rows, strict=True) if row is None]:
        remarks.append(f"Not in {label}: {', '.join(dict.fromkeys(absent))}.")
    joined = set(rows)
    spare = []
    for row, id_ in enumerate(sheet.columns[id_header]):
        # A row with nothing but its first cell is a footnote, not a patient.
        filled = sum(bool(cells[row]) for cells in sheet.columns.values())
        if id_ and row not in joined and filled > 1:
            spare.append(id_)
    if spare:
        remarks.append(f"In {label} only: {', '.join(dict.fromkeys(spare))}.")
    return remarks
