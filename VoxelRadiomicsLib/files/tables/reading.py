"""Opening a table: delimited text, or a workbook."""

import csv
import io
import os
import re
from collections.abc import Collection
from pathlib import Path
from zipfile import BadZipFile

from VoxelRadiomicsLib.files.tables.rows import Row, find_header, table_of
from VoxelRadiomicsLib.files.tables.table import Table
from VoxelRadiomicsLib.files.tables.workbooks import best_sheets
from VoxelRadiomicsLib.files.tables.writing import unguarded
from VoxelRadiomicsLib.runtime.errors import InputError

_DELIMITERS = ",;\t|"
_CHARACTERS_SAMPLED = 1_000_000


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read CSV, TSV or .xlsx. Of several sheets, take the one that has a column of patient IDs."""
    tables = read_sheets(path)
    if len(tables) > 1:
        titles = ", ".join(str(table.sheet) for table in tables)
        raise InputError(
            f"Several sheets of '{path}' could be the table: {titles}. Save the right one alone."
        )
    return tables[0]


def read_sheets(path: str | os.PathLike[str], ids: Collection[str] = ()) -> list[Table]:
    """Return a file's table, or a workbook's sheets that hold some of the IDs, or an ID column."""
    path = Path(path)
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return best_sheets(path, ids)
        text = path.read_text(encoding="utf-8-sig")
        delimiter = _delimiter(text)
        return [table_of(path, _rows(text, delimiter), delimiter)]
    except UnicodeDecodeError as error:
        raise InputError(
            f"'{path}' is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."
        ) from error
    except (OSError, csv.Error, BadZipFile, KeyError) as error:
        raise InputError(f"Cannot read the table '{path}': {error}") from error


def _delimiter(text: str) -> str:
    """Return the separator that a first line names, or else the one that makes the best table."""
    if stated := re.match(r'"?sep=(.)"?\n', text):
        return stated[1]

    def merit(delimiter: str) -> tuple[bool, int]:
        rows = _rows(text[:_CHARACTERS_SAMPLED], delimiter)
        header = find_header(rows)
        header_and_first_row = rows[header.place : header.place + 2]
        return header.has_id, min((len(row.cells) for row in header_and_first_row), default=0)

    return max(_DELIMITERS, key=merit)


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = (Row(reader.line_num, [unguarded(cell.strip()) for cell in row]) for row in reader)
    return [row for row in rows if any(row.cells)]
