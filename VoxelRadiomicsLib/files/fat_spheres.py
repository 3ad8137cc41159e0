"""The point lists and masks that mark an MRI's reference fat."""

import csv
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.config.values import one_of
from VoxelRadiomicsLib.files.images import ImageLike
from VoxelRadiomicsLib.files.masks import read_mask
from VoxelRadiomicsLib.images.fat import DEFAULT_RADIUS, Sphere
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.runtime.errors import InputError

_SIGNS_TO_LPS = {"lps": (1, 1, 1), "ras": (-1, -1, 1), "1": (1, 1, 1), "0": (-1, -1, 1)}
"""By coordinate system. Slicer 4 wrote them as numbers."""
_STATUSES = ("defined", "undefined", "preview", "missing")
_DESCRIPTION_COLUMN = 12
_STATUS_COLUMN = 14
_PLACED = "2"
"""Slicer also saves the points that are unplaced, being placed or skipped, with other statuses."""
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)


FatLike: TypeAlias = ImageLike | list[Sphere]
"""Spheres, a Slicer point list (.mrk.json or .fcsv), or a mask."""


def radius_note(radius: float) -> str:
    """Return the point description that records a radius, and that Slicer keeps with the point."""
    return f"radius {float(radius)!r} mm"


def radius_in(description: str) -> float | None:
    """Return the radius that a point's description records, if any."""
    match = re.fullmatch(r"radius (\d+(?:\.\d+)?) mm", description.strip())
    return float(match[1]) if match else None


def spheres_json(spheres: Sequence[Sphere]) -> str:
    """Return the text of a Slicer point list (.mrk.json) that keeps the radii."""
    points = [
        {"label": str(number), "description": radius_note(radius), "position": list(centre)}
        for number, (centre, radius) in enumerate(spheres, 1)
    ]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": points}
    return json.dumps({"@schema": _SCHEMA, "markups": [markup]}, indent=2)


def read_fat(
    fat: FatLike, image: sitk.Image, radius: float | None, header: str | None = None
) -> Mask | list[Sphere]:
    """Return an image's reference fat. Points that record no radius take the one given."""
    if isinstance(fat, list):
        return fat
    if isinstance(fat, str | os.PathLike) and Path(fat).suffix.lower() in (".json", ".fcsv"):
        if not (spheres := read_spheres(fat, radius)):
            raise InputError(
                f"There is no placed point in '{fat}'. Mark the fat, and save it again."
            )
        return spheres
    return read_mask(fat, drawn_on=image, header=header)


def read_spheres(path: str | os.PathLike[str], radius: float | None = None) -> list[Sphere]:
    """Read a Slicer point list. Points that record no radius take the one given."""
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        points = _fcsv_points(text) if path.suffix.lower() == ".fcsv" else _json_points(text)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
        raise InputError(f"Cannot read '{path}' as a Slicer point list: {error}") from error
    spheres = []
    for centre, description in points:
        own_radius = radius_in(description) or radius
        if not own_radius:
            raise InputError(
                f"The points in '{path}' have no radius. State one with --fat-radius "
                f"(the paper's is {DEFAULT_RADIUS} mm)."
            )
        spheres.append(Sphere(tuple(centre.tolist()), own_radius))
    return spheres


def _json_points(text: str) -> list[tuple[Array, str]]:
    points = []
    for markup in json.loads(text)["markups"]:
        if markup["type"] != "Fiducial":
            raise ValueError(f"it holds a markup of type {markup['type']}")
        if markup.get("coordinateUnits", "mm") not in ("mm", ["mm", "UCUM", "millimeter"]):
            raise ValueError(f"its unit is {markup['coordinateUnits']}, not mm")
        system = markup.get("coordinateSystem", "LPS")
        for point in markup.get("controlPoints", []):
            status = one_of("positionStatus", point.get("positionStatus", "defined"), _STATUSES)
            if status == "defined":
                points.append((_in_lps(point["position"], system), point.get("description") or ""))
    return points


def _fcsv_points(text: str) -> list[tuple[Array, str]]:
    stated = re.search(r"(?im)^\W*CoordinateSystem\s*=\s*(\w+)", text)
    system = stated[1] if stated else "RAS"
    points = []
    for row in csv.reader(text.splitlines()):
        cells = dict(enumerate(cell.strip() for cell in row))
        if not any(cells.values()) or cells[0].startswith("#"):
            continue
        if (cells.get(_STATUS_COLUMN) or _PLACED) == _PLACED:
            # Both of the format's layouts have the position in columns 2 to 4.
            points.append((_in_lps(row[1:4], system), cells.get(_DESCRIPTION_COLUMN, "")))
    return points


def _in_lps(position: Sequence[object], system: object) -> Array:
    centre = np.array(position, float)
    if centre.shape != (3,) or not np.isfinite(centre).all():
        raise ValueError(f"a position must be three numbers, not {position}")
    name = one_of("the coordinate system", str(system), tuple(_SIGNS_TO_LPS))
    return np.asarray(centre * _SIGNS_TO_LPS[name])
