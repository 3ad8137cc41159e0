"""Telling DICOM from other files by their first bytes, without loading a DICOM library."""

import re
from pathlib import Path

_PREAMBLE_BYTES = 128
_FIRST_TAG = re.compile(rb"(?s)[\x02\x08]\x00.\x00|\x00\x08\x00.")
"""Without a preamble, a file starts with an early tag of group 2 or 8, in either byte order."""
_RAW_VOXELS = (".img", ".raw", ".zraw")


def has_dicom_signature(path: Path) -> bool:
    """Tell whether a file begins as DICOM does, with or without the preamble."""
    with path.open("rb") as file:
        start = file.read(_PREAMBLE_BYTES + 4)
    if start[_PREAMBLE_BYTES:] == b"DICM":
        return True
    return path.suffix.lower() not in _RAW_VOXELS and bool(_FIRST_TAG.match(start))
