"""Reading the sheets of an Excel workbook."""

import re
from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from VoxelRadiomicsLib.files.tables.rows import Row, find_header, table_of
from VoxelRadiomicsLib.files.tables.table import MAYBE_THOUSANDS, Table


class _Merit(NamedTuple):
    """The signs that a sheet is the wanted table, the strongest first."""

    holds_known_ids: bool
    has_id_column: bool
    has_rows: bool


def best_sheets(path: Path, ids: Collection[str]) -> list[Table]:
    """Return the visible sheets that are most like a table of the patients with these IDs."""
    import openpyxl

    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    try:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets = {sheet.title: _rows(sheet) for sheet in visible}
    finally:
        book.close()
    known = {id_.casefold() for id_ in ids}
    merits = {title: _merit(rows, known) for title, rows in sheets.items()}
    best = [title for title in sheets if merits[title] == max(merits.values())]
    return [table_of(path, sheets[title], sheet=title) for title in best]


def _merit(rows: list[Row], ids: set[str]) -> _Merit:
    return _Merit(
        holds_known_ids=any(cell.casefold() in ids for row in rows for cell in row.cells),
        has_id_column=find_header(rows).has_id,
        has_rows=len(rows) > 1,
    )


def _rows(sheet: Any) -> list[Row]:
    rows = []
    for line, cells in enumerate(sheet.iter_rows(), 1):
        texts = [_text(cell) for cell in cells]
        if any(texts):
            rows.append(Row(line, texts))
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) is int and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, float) and MAYBE_THOUSANDS.fullmatch(repr(value)):
        return f"{value!r}0"  # A fourth decimal keeps 1.234 from looking like thousands.
    return str(value).strip()
