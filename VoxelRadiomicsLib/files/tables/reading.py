"""Opening a table: delimited text, a workbook or a DataFrame."""

import csv
import gzip
import hashlib
import io
import os
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from VoxelRadiomicsLib.files.tables.frames import table_of_frame
from VoxelRadiomicsLib.files.tables.rows import Row, find_header, table_of
from VoxelRadiomicsLib.files.tables.table import Table
from VoxelRadiomicsLib.files.tables.workbooks import best_sheets
from VoxelRadiomicsLib.files.tables.writing import unguarded
from VoxelRadiomicsLib.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

TableLike: TypeAlias = Union[str, os.PathLike[str], "pd.DataFrame"]

_DELIMITERS = ",;\t|"
_CHARACTERS_SAMPLED = 1_000_000


def read_table(source: TableLike) -> Table:
    """Read CSV, TSV or .xlsx. Of several sheets, take the one that has a column of patient IDs."""
    tables = read_sheets(source)
    if len(tables) > 1:
        titles = ", ".join(str(table.sheet) for table in tables)
        raise InputError(
            f"Several sheets of '{source}' could be the table: {titles}. Save the right one alone."
        )
    return tables[0]


def read_sheets(source: TableLike, ids: Collection[str] = ()) -> list[Table]:
    """Return a file's table, or a workbook's sheets that hold some of the IDs, or an ID column."""
    if not isinstance(source, str | os.PathLike):
        return [table_of_frame(source)]
    path = Path(source)
    try:
        content = path.read_bytes()
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            tables = best_sheets(path, content, ids)
        else:
            is_packed = path.suffix.lower() == ".gz"
            tables = [_text_table(path, gzip.decompress(content) if is_packed else content)]
    except (OSError, EOFError, csv.Error, zlib.error, BadZipFile, KeyError, ParseError) as error:
        raise InputError(f"Cannot read the table '{path}': {error}") from error
    for table in tables:
        table.digest = hashlib.sha256(content).hexdigest()
    return tables


def _text_table(path: Path, content: bytes) -> Table:
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"'{path}' is not a text table. Save it as 'CSV UTF-8' or as .xlsx.")
    delimiter = _delimiter(text)
    return table_of(path, _rows(text, delimiter), delimiter)


def _delimiter(text: str) -> str:
    """Return the separator that a first line names, or else the one that makes the best table."""
    if stated := re.match(r'"?sep=(.)"?[\r\n]', text):
        return stated[1]

    def merit(delimiter: str) -> tuple[bool, int]:
        rows = _rows(text[:_CHARACTERS_SAMPLED], delimiter)
        header = find_header(rows)
        header_and_first_row = rows[header.place : header.place + 2]
        return header.has_id, min((len(row.cells) for row in header_and_first_row), default=0)

    return max(_DELIMITERS, key=merit)


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = (Row(reader.line_num, [unguarded(cell.strip()) for cell in row]) for row in reader)
    return [row for row in rows if any(row.cells)]
