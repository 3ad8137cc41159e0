"""Finding the table in a file's rows, below any titles."""

from pathlib import Path
from typing import NamedTuple

from VoxelRadiomicsLib.files.tables.table import ID_HEADERS, Table
from VoxelRadiomicsLib.runtime.errors import InputError, refuse_all
from VoxelRadiomicsLib.runtime.names import plain

_ROWS_SEARCHED = 30


class Row(NamedTuple):
    """A row that is not empty."""

    line: int
    cells: list[str]


class Header(NamedTuple):
    """Which of the rows names the columns."""

    place: int
    has_id: bool


def find_header(rows: list[Row]) -> Header:
    """Take the first well-filled row that names an ID column, or else the first full row."""
    filled = [sum(map(bool, row.cells)) for row in rows[:_ROWS_SEARCHED]]
    widest = max(filled, default=0)
    for place, count in enumerate(filled):
        if count > widest / 2 and any(plain(cell) in ID_HEADERS for cell in rows[place].cells):
            return Header(place, has_id=True)
    for place, count in enumerate(filled):
        # The column of row names often has no header.
        if count >= widest - 1:
            return Header(place, has_id=False)
    return Header(0, has_id=False)


def table_of(path: Path, rows: list[Row], delimiter: str = "", sheet: str | None = None) -> Table:
    """Return the rows below the header, without any that repeat it."""
    place = find_header(rows).place
    if len(rows) < place + 2:
        raise InputError(f"The table '{path}' needs a header and at least one row.")
    headers = [" ".join(cell.split()) for cell in rows[place].cells]
    body = [row for row in rows[place + 1 :] if row.cells != rows[place].cells]
    repeated = {header for header in headers if header and headers.count(header) > 1}
    problems = [f"the header '{header}' appears twice" for header in sorted(repeated)]
    if delimiter:
        problems += _ragged_rows(headers, body, delimiter)
    refuse_all(f"The table '{path}' is not regular", problems)
    columns = {
        header: [row.cells[column] if column < len(row.cells) else "" for row in body]
        for column, header in enumerate(headers)
        if header
    }
    return Table(path, columns, [row.line for row in body], delimiter, sheet)


def _ragged_rows(headers: list[str], body: list[Row], delimiter: str) -> list[str]:
    width = max(column for column, header in enumerate(headers) if header) + 1
    return [
        f"line {line} has {len(cells)} cells and the header {width}; check for a stray or "
        f"missing '{delimiter}'"
        for line, cells in body
        if any(cells[width:]) or len(cells) < width
    ]
