"""Reading tables as people save them, and writing ones that spreadsheets open safely."""

from VoxelRadiomicsLib.files.tables.numbers import is_missing
from VoxelRadiomicsLib.files.tables.reading import TableLike, read_sheets, read_table
from VoxelRadiomicsLib.files.tables.table import Table
from VoxelRadiomicsLib.files.tables.writing import csv_bytes, frame_bytes, table_bytes

__all__ = [
    "Table",
    "TableLike",
    "csv_bytes",
    "frame_bytes",
    "is_missing",
    "read_sheets",
    "read_table",
    "table_bytes",
]
