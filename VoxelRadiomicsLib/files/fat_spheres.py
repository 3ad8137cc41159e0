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

from VoxelRadiomicsLib.files.images import ImageLike
from VoxelRadiomicsLib.files.masks import read_mask
from VoxelRadiomicsLib.images.fat import DEFAULT_RADIUS, Sphere
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.runtime.errors import InputError

_RAS_TO_LPS = np.array([-1, -1, 1])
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


def read_fat(fat: FatLike, image: sitk.Image, radius: float | None) -> Mask | list[Sphere]:
    """Return an image's reference fat. Points that record no radius take the one given."""
    if isinstance(fat, list):
        return fat
    if isinstance(fat, str | os.PathLike) and Path(fat).suffix.lower() in (".json", ".fcsv"):
        return read_spheres(fat, radius)
    return read_mask(fat, drawn_on=image)


def read_spheres(path: str | os.PathLike[str], radius: float | None = None) -> list[Sphere]:
    """Read a Slicer point list. Points that record no radius take the one given."""
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        points = _fcsv_points(text) if path.suffix.lower() == ".fcsv" else _json_points(text)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"Cannot read '{path}' as a Slicer point list: {error}") from error
    radii = [radius_in(description) or radius for _, description in points]
    if not all(radii):
        raise InputError(
            f"The points in '{path}' have no radius. State one with --fat-radius "
            f"(the paper's is {DEFAULT_RADIUS} mm)."
        )
    return [Sphere(tuple(c.tolist()), r or 0.0) for (c, _), r in zip(points, radii, strict=True)]


def _json_points(text: str) -> list[tuple[Array, str]]:
    points = []
    for markup in json.loads(text)["markups"]:
        if markup["type"] != "Fiducial":
            raise ValueError(f"it holds a markup of type {markup['type']}")
        scale = _RAS_TO_LPS if markup.get("coordinateSystem") == "RAS" else np.ones(3)
        if markup.get("coordinateUnits", "mm") not in ("mm", ["mm", "UCUM", "millimeter"]):
            raise ValueError(f"its unit is {markup['coordinateUnits']}, not mm")
        points += [
            (np.array(point["position"], float) * scale, point.get("description", ""))
            for point in markup.get("controlPoints", [])
            if point.get("positionStatus", "defined") == "defined"
        ]
    return points


def _fcsv_points(text: str) -> list[tuple[Array, str]]:
    is_lps = re.search(r"^#\s*CoordinateSystem\s*=\s*(LPS|1)", text, re.MULTILINE)
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    points = []
    for row in csv.reader(lines):
        # Both of the format's layouts have the position in columns 2 to 4.
        _, x, y, z, *_ = row
        extras = dict(enumerate(cell.strip() for cell in row))
        if (extras.get(_STATUS_COLUMN) or _PLACED) == _PLACED:
            position = np.array([x, y, z], float) * (1 if is_lps else _RAS_TO_LPS)
            points.append((position, extras.get(_DESCRIPTION_COLUMN, "")))
    return points
