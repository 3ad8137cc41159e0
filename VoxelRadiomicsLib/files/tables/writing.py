"""Writing CSV files that spreadsheets open safely."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from VoxelRadiomicsLib.files.tables.table import NUMBER

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(headers: Iterable[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """Return a CSV file. NaN is an empty cell, and text that looks like a formula stays text."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in (headers, *rows))
    # Excel reads other than ASCII correctly only after a byte-order mark.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def frame_bytes(frame: Any) -> bytes:
    """As `csv_bytes`, for a pandas table without its index."""
    return csv_bytes(frame.columns, frame.itertuples(index=False, name=None))


def unguarded(cell: str) -> str:
    """Remove the apostrophe that `csv_bytes` puts before text that looks like a formula."""
    if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS):
        return cell[1:]
    return cell


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        is_formula = value.startswith(_FORMULA_STARTS) and not NUMBER.fullmatch(value)
        return f"'{value}" if is_formula else value
    is_nan = value != value
    return "" if value is None or is_nan else value
