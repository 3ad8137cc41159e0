"""Reading tables as people save them, and writing ones that spreadsheets open safely."""

import csv
import io
import math
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.runtime.errors import InputError, refuse_all, suggestion
from VoxelRadiomicsLib.runtime.names import plain

_ID_HEADERS = ("patientid", "patient", "subjectid", "subject", "caseid", "case", "id")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "--", "?", "."}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '\u00a0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Rows = list[tuple[int, list[str]]]


def is_missing(cell: str) -> bool:
    """Tell whether a cell says that it has no value."""
    return cell.casefold() in _MISSING


@dataclass
class Table:
    """Cells as text, by column."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    """Each row's number in the file."""
    delimiter: str = ""
    sheet: str | None = None

    def find(self, *names: str) -> str | None:
        """Return the header that matches the first name that has one, in any letter case."""
        for name in names:
            if name in self.columns:
                return name
            if len(matches := self._by_plain_header.get(plain(name), ())) > 1:
                raise InputError(
                    f"'{self.path}' has several columns like '{name}': {', '.join(matches)}."
                )
            if matches:
                return matches[0]
        return None

    @cached_property
    def _by_plain_header(self) -> dict[str, list[str]]:
        headers: dict[str, list[str]] = {}
        for header in self.columns:
            headers.setdefault(plain(header), []).append(header)
        return headers

    def header(self, name: str) -> str:
        """As `find`, for a column that must be there."""
        if (found := self.find(name)) is None:
            shown = ", ".join(list(self.columns)[:20]) + ", ..." * (len(self.columns) > 20)
            raise InputError(
                f"'{self.path}' has no column '{name}'.{suggestion(name, self.columns)} It has: "
                f"{shown}."
            )
        return found

    def __getitem__(self, name: str) -> list[str]:
        return self.columns[self.header(name)]

    @property
    def id_header(self) -> str | None:
        """The column of patient IDs, if there is one."""
        return self.find(*_ID_HEADERS)

    def row_names(self) -> list[str]:
        """Return the patient IDs or, if there is no such column, the rows' lines."""
        return self[self.id_header] if self.id_header else [f"line {line}" for line in self.lines]

    def missing_ids(self) -> list[str]:
        """Return a problem for each row whose ID is empty."""
        rows = zip(self.lines, self.row_names(), strict=True)
        return [f"line {line} has no patient ID" for line, id_ in rows if not id_]

    def number(self, cell: str) -> float | None:
        """Return a cell's value: NaN if it is missing, and None if it is text."""
        if is_missing(cell):
            return math.nan
        cell = cell.replace("\u2212", "-")
        if _MAYBE_THOUSANDS.fullmatch(cell) and cell[-4] != self._decimal_mark:
            raise InputError(
                f"In '{self.path}', '{cell}' could be a decimal or a number of thousands. "
                "Save the table without thousands separators, or as .xlsx."
            )
        if _NUMBER.fullmatch(cell):
            return float(cell.replace(",", "."))
        if grouped := _GROUPED.fullmatch(cell):
            return float(cell.replace(grouped[1], "").replace(",", "."))
        return None

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that this table's unmistakable decimals use."""
        cells = (cell for column in self.columns.values() for cell in column)
        for cell in cells:
            if (
                ("." in cell or "," in cell)
                and _NUMBER.fullmatch(cell)
                and not _MAYBE_THOUSANDS.fullmatch(cell)
            ):
                return "." if "." in cell else ","
        return None if self.delimiter == ";" else "."

    def numbers(self, name: str) -> Array:
        """Return a column's values, with NaN where missing. Text is refused."""
        cells = self[name]
        values = [self.number(cell) for cell in cells]
        refuse_all(
            f"The column '{name}' of '{self.path}' must hold numbers",
            [
                f"line {line} has '{cell}'"
                for line, cell, value in zip(self.lines, cells, values, strict=True)
                if value is None or math.isinf(value)
            ],
        )
        return np.array(values, float)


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
            return _best_sheets(path, {name.casefold() for name in ids})
        text = path.read_text(encoding="utf-8-sig")
        # A spreadsheet may name its separator in a first line.
        stated = re.match(r'"?sep=(.)"?\n', text)
        delimiter = (
            stated[1]
            if stated
            else max(",;\t|", key=lambda mark: _fit(_rows(text[:1_000_000], mark)))
        )
        return [_table_of(path, _rows(text, delimiter), delimiter)]
    except UnicodeDecodeError as error:
        raise InputError(
            f"'{path}' is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."
        ) from error
    except (OSError, csv.Error, BadZipFile, KeyError) as error:
        raise InputError(f"Cannot read the table '{path}': {error}") from error


def _rows(text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [_unguarded(cell.strip()) for cell in row]) for row in reader)
    return [(line, row) for line, row in rows if any(row)]


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell


def _header_place(rows: Rows) -> tuple[bool, int]:
    """Return whether the header has an ID column, and its place below any titles."""
    top = [sum(map(bool, row)) for _, row in rows[:30]]
    for place, filled in enumerate(top):
        if 2 * filled > max(top) and any(plain(cell) in _ID_HEADERS for cell in rows[place][1]):
            return True, place
    return False, next((place for place, filled in enumerate(top) if filled >= max(top) - 1), 0)


def _fit(rows: Rows) -> tuple[bool, int]:
    has_id, place = _header_place(rows)
    return has_id, min(len(row) for _, row in rows[place : place + 2]) if rows else 0


def _table_of(path: Path, rows: Rows, delimiter: str = "", sheet: str | None = None) -> Table:
    place = _header_place(rows)[1]
    if len(rows) < place + 2:
        raise InputError(f"The table '{path}' needs a header and at least one row.")
    headers, body = [" ".join(cell.split()) for cell in rows[place][1]], rows[place + 1 :]
    body = [(line, row) for line, row in body if row != rows[place][1]]
    named = [header for header in headers if header]
    problems = [
        f"the header '{h}' appears twice" for h in sorted({h for h in named if named.count(h) > 1})
    ]
    width = max(place for place, header in enumerate(headers) if header) + 1
    if delimiter:
        problems += [
            f"line {line} has {len(row)} cells and the header {width}; check for a stray or "
            f"missing '{delimiter}'"
            for line, row in body
            if any(row[width:]) or len(row) < width
        ]
    refuse_all(f"The table '{path}' is not regular", problems)
    columns = {
        header: [row[place] if place < len(row) else "" for _, row in body]
        for place, header in enumerate(headers)
        if header
    }
    return Table(path, columns, [line for line, _ in body], delimiter, sheet)


def _best_sheets(path: Path, ids: set[str]) -> list[Table]:
    import openpyxl

    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    try:
        sheets = {
            sheet.title: [
                (line, cells)
                for line, row in enumerate(sheet.iter_rows(), 1)
                if any(cells := [_cell_text(cell) for cell in row])
            ]
            for sheet in book.worksheets
            if sheet.sheet_state == "visible"
        }
    finally:
        book.close()
    merits = {
        title: (
            bool(ids & {cell.casefold() for _, row in rows for cell in row}),
            _header_place(rows)[0],
            len(rows) > 1,
        )
        for title, rows in sheets.items()
    }
    best = [title for title in sheets if merits[title] == max(merits.values())]
    return [_table_of(path, sheets[title], sheet=title) for title in best]


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) is int and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, float):  # A fourth decimal keeps 1.234 from looking like thousands.
        return repr(value) + "0" * bool(_MAYBE_THOUSANDS.fullmatch(repr(value)))
    return "" if value is None else str(value).strip()


def csv_bytes(headers: Iterable[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """Return a CSV file. NaN is an empty cell, and text that looks like a formula stays text."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return (
                "'" + value
                if value.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(value)
                else value
            )
        return "" if value is None or value != value else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in (headers, *rows))
    # Excel reads other than ASCII correctly only after a byte-order mark.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def frame_bytes(frame: Any) -> bytes:
    """As `csv_bytes`, for a pandas table without its index."""
    return csv_bytes(frame.columns, frame.itertuples(index=False, name=None))
