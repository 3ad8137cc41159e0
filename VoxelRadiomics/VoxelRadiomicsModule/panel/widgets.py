"""Small helpers for the panel's tables, messages and typed values."""

import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import qt
import slicer

from VoxelRadiomicsLib.runtime.errors import InputError


def fillTable(
    table: Any, headers: Sequence[str], rows: Iterable[Sequence[Any]], wide: int = 0
) -> None:
    """Show rows, with sortable numbers of four digits. One column takes the spare room."""
    rows = list(rows)
    table.clearContents()
    table.columnCount, table.rowCount = len(headers), len(rows)
    table.setHorizontalHeaderLabels(list(headers))
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            item = qt.QTableWidgetItem()
            if isinstance(value, float):
                value = float(f"{value:.4g}") if value == value else ""
            item.setData(qt.Qt.DisplayRole, value)
            table.setItem(row, column, item)
    table.resizeColumnsToContents()
    table.horizontalHeader().setSectionResizeMode(wide, qt.QHeaderView.Stretch)


def cellsOf(node: Any, *headers: str) -> tuple[list[str], list[list[Any]]]:
    """Return the headers and rows of some columns of a table node, or of all."""
    table = node.GetTable()
    names = list(headers) or [table.GetColumnName(n) for n in range(table.GetNumberOfColumns())]
    columns = [table.GetColumnByName(name) for name in names]
    return names, [[c.GetValue(row) for c in columns] for row in range(table.GetNumberOfRows())]


def setLabel(label: Any, text: str) -> None:
    """Show a text, or take up no room."""
    label.text, label.visible = text, bool(text)


def showError(error: Exception) -> None:
    """Show an error's message as it is, even if a name in it looks like HTML."""
    isExpected = isinstance(error, InputError | OSError)
    text = str(error) if isExpected else "".join(traceback.format_exception(error))
    slicer.util.errorDisplay(text, textFormat=qt.Qt.PlainText)


def valuesIn(text: str) -> dict[str, str]:
    """Read "age=59; sex=Male"."""
    pairs = [part.partition("=") for part in text.split(";") if part.strip()]
    if not all(name.strip() and sign and "=" not in value for name, sign, value in pairs):
        raise InputError(f"Cannot read '{text}'. Write values as in: age=59; sex=Male")
    return {name.strip(): value.strip() for name, _, value in pairs}


def pathIn(edit: Any, what: str) -> str:
    """Return a path that has to be given."""
    if not edit.currentPath:
        raise InputError(f"Choose {what} first.")
    return str(edit.currentPath)


def reportIn(edit: Any) -> Path | None:
    """Return the report in a chosen folder, if there is one."""
    report = Path(edit.currentPath, "report.html")
    return report if edit.currentPath and report.is_file() else None


def openReport(edit: Any) -> None:
    """Open a folder's report in the web browser."""
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(reportIn(edit))))
