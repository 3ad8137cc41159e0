"""Patient IDs: the headers that they go by, and the ways in which spreadsheets respell them."""

import re
from collections.abc import Sequence
from itertools import product

from VoxelRadiomicsLib.runtime.names import folded, plain

_PEOPLE = ("patient", "pat", "pt", "subject", "subj", "participant", "case")
_LABELS = ("id", "number", "no", "nr", "num", "code", "name")
ID_HEADERS = (
    *("patientid", "patient", "subjectid", "subject", "caseid", "case", "id"),
    *("mrn", "pid", "idpatient", "participant", "recordid"),
    *(person + label for label, person in product(_LABELS, _PEOPLE)),
    *("infopatientid", "infopatientname"),  # LIFEx
    "samplename",  # MIRP
)
"""As `plain` spells them, the surest first."""

_ID_HEADERS = frozenset(ID_HEADERS)
_WHOLE_NUMBER = re.compile(r"0*(\d+?)([.,]0+)?")


def is_id_header(header: str) -> bool:
    """Tell whether a header is one that patient IDs go by."""
    return plain(header) in _ID_HEADERS


def loose_id(id_: str) -> str:
    """Return what 001, 1 and 1.0 have in common. Other IDs lose only their letter case."""
    match = _WHOLE_NUMBER.fullmatch(id_)
    return match[1] if match else folded(id_)


def are_row_labels(cells: Sequence[str]) -> bool:
    """Tell whether a first column with no header names its rows, rather than counting them."""
    return all(cells) and not all(map(str.isdecimal, cells))
