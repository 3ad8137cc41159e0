"""A table's cells, and the numbers in them however they were typed."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.runtime.errors import InputError, first_few, refuse_all, suggestion
from VoxelRadiomicsLib.runtime.names import plain

ID_HEADERS = ("patientid", "patient", "subjectid", "subject", "caseid", "case", "id")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
"""Such as 1.234, which is over a thousand where the decimal mark is a comma."""

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '\u00a0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "--", "?", "."}
_MOST_HEADERS_SHOWN = 20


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
            shown = first_few(list(self.columns), _MOST_HEADERS_SHOWN)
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
        return self.find(*ID_HEADERS)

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
        ambiguous = MAYBE_THOUSANDS.fullmatch(cell)
        if ambiguous and ambiguous["mark"] != self._decimal_mark:
            raise InputError(
                f"In '{self.path}', '{cell}' could be a decimal or a number of thousands. "
                "Save the table without thousands separators, or as .xlsx."
            )
        if NUMBER.fullmatch(cell):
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
                and NUMBER.fullmatch(cell)
                and not MAYBE_THOUSANDS.fullmatch(cell)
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
