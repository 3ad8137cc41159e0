"""What ITK's NRRD reader passes over: the unit of length, and whether any size is stated."""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np

from VoxelRadiomicsLib.files.itk_files import read_with_itk
from VoxelRadiomicsLib.files.opened import NO_PIXEL_SIZE, OpenedImage
from VoxelRadiomicsLib.runtime.errors import InputError

_MM_PER_UNIT = {
    "mm|millimet(er|re)s?": 1.0,
    "cm|centimet(er|re)s?": 10.0,
    "m|met(er|re)s?": 1000.0,
    "[u\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]m|microns?|micromet(er|re)s?": 1e-3,
    "nm|nanomet(er|re)s?": 1e-6,
}
_NO_UNIT = ("", "???", "pixel", "pixels")


def read_nrrd(path: Path) -> OpenedImage:
    """Read a .nrrd or .nhdr file, in millimetres."""
    image = read_with_itk(path)
    fields = _fields(path)
    if "space directions" not in fields and "spacings" not in fields:
        return OpenedImage(image, notes=(NO_PIXEL_SIZE,))
    units = re.findall(r'"([^"]*)"', fields.get("space units") or fields.get("units", ""))
    scales = {_mm_per(unit) for unit in units[:3] if unit not in _NO_UNIT}
    if len(scales) > 1:
        raise InputError(f"its axes have different units, {', '.join(units)}. Save it in mm.")
    for scale in scales - {1.0}:
        image.SetSpacing(np.multiply(image.GetSpacing(), scale).tolist())
        image.SetOrigin(np.multiply(image.GetOrigin(), scale).tolist())
    return OpenedImage(image)


def _fields(path: Path) -> dict[str, str]:
    """Return the fields of the header, which ends at the first empty line."""
    with path.open("rb") as file:
        lines = [line.decode(errors="replace") for line in takewhile(bytes.strip, file)]
    pairs = (line.partition(": ") for line in lines)
    return {name.lower(): value.strip() for name, _, value in pairs}


def _mm_per(unit: str) -> float:
    for spellings, scale in _MM_PER_UNIT.items():
        if re.fullmatch(spellings, unit.strip().lower()):
            return scale
    raise InputError(f"its unit of length is '{unit}', which is unknown. Save it in mm.")
