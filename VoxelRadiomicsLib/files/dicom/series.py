"""Reading one DICOM series as a volume. No tag that could identify a patient is kept."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.errors import InvalidDicomError
from pydicom.pixels.utils import pixel_array

from VoxelRadiomicsLib.files.dicom.suv import suv_factors
from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.runtime.errors import InputError

FRAME_OF_REFERENCE, SERIES = "0020|0052", "0020|000e"
IMAGE_MODALITIES = ("CT", "MR", "PT", "NM")


def read_header(path: Path) -> pydicom.Dataset | None:
    """Return a file's tags, or None if it is not DICOM."""
    try:
        return pydicom.dcmread(path, stop_before_pixels=True)
    except InvalidDicomError:
        return None
    except (OSError, EOFError, ValueError, pydicom.errors.BytesLengthException) as error:
        raise InputError(f"Cannot read the DICOM file '{path}': {error}") from error


def is_slice(header: pydicom.Dataset) -> bool:
    """Tell whether a file is part of a scan, rather than a scout view, a mask or a report."""
    return header.get("Modality") in IMAGE_MODALITIES and "LOCALIZER" not in (
        header.get("ImageType") or ()
    )


def group_series(files: Iterable[Path]) -> dict[str, list[pydicom.Dataset]]:
    """Return the headers of the image files, by series. Copies of a file count once."""
    series: dict[str, dict[str, pydicom.Dataset]] = defaultdict(dict)
    for header in filter(None, map(read_header, files)):
        if is_slice(header):
            series[header.get("SeriesInstanceUID")][
                header.get("SOPInstanceUID") or header.filename
            ] = header
    return {uid: list(headers.values()) for uid, headers in series.items()}


def modality_tag(path: Path) -> str | None:
    """Return the Modality of a file, or of a folder's first slice, without reading the rest."""
    files = [path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*")))
    for file in files:
        header = read_header(file)
        if header is not None and is_slice(header):
            return str(header.Modality)
    return None


def series_at(path: Path) -> list[pydicom.Dataset]:
    """Return the headers of a folder's only series, or of the series that a file belongs to."""
    if path.is_file():
        header = read_header(path)
        series = group_series(sorted(filter(Path.is_file, path.parent.iterdir())))
        if header is None or header.get("SeriesInstanceUID") not in series:
            raise InputError(
                f"'{path}' is not a DICOM CT, MR or PET image. Are image and mask swapped?"
            )
        return series[header.SeriesInstanceUID]
    series = group_series(sorted(filter(Path.is_file, path.rglob("*"))))
    if not series:
        raise InputError(f"There is no DICOM CT, MR or PET image in the folder '{path}'.")
    if len(series) > 1:
        listed = "; ".join(
            f"{first.Modality} series {first.get('SeriesNumber')} of {1 + len(rest)} files, such "
            f"as '{first.filename}'"
            for first, *rest in series.values()
        )
        raise InputError(
            f"There are {len(series)} series in '{path}': {listed}. Name one file of the right one."
        )
    return next(iter(series.values()))


def read_series(path: Path, dose: Dose) -> sitk.Image:
    """Read a series in its physical units, PET as body-weight SUV."""
    try:
        return volume_of(series_at(path), dose)
    except InputError as error:
        if str(path) in str(error):
            raise
        raise InputError(f"In the series at '{path}': {error}") from error


def volume_of(headers: list[pydicom.Dataset], dose: Dose) -> sitk.Image:
    """Stack one series' files by position."""
    first = headers[0]
    if int(first.get("NumberOfFrames") or 1) > 1:
        image = _enhanced(headers)
    else:
        headers, grid = _stacked(headers)
        factors = suv_factors(headers, dose) if first.Modality == "PT" else np.ones(len(headers))
        values = np.empty(grid.shape, np.float32)
        for plane, header, factor in zip(values, headers, factors, strict=True):
            plane[:] = _pixels(header) * factor
        # PyRadiomics' conventions keep the pixel type, which its own reader makes an integer.
        is_whole = all(not (plane % 1).any() and np.abs(plane).max() < 2**15 for plane in values)
        image = grid.image(
            values.astype(np.int16) if is_whole and first.Modality != "PT" else values
        )
    image.SetMetaData(FRAME_OF_REFERENCE, str(first.get("FrameOfReferenceUID") or ""))
    image.SetMetaData(SERIES, str(first.get("SeriesInstanceUID") or ""))
    return image


def _pixels(header: pydicom.Dataset) -> Array:
    """Return a slice, rescaled by its own slope. SimpleITK decodes every common compression."""
    try:
        if header.file_meta.TransferSyntaxUID.is_compressed:
            return np.asarray(
                sitk.GetArrayFromImage(
                    sitk.ReadImage(os.fspath(str(header.filename)), imageIO="GDCMImageIO")
                )[0]
            )
        stored = pixel_array(str(header.filename))
    except (RuntimeError, ValueError, AttributeError, EOFError) as error:
        raise InputError(
            f"Cannot read the pixels of '{header.filename}'; it may be cut short."
        ) from error
    return np.asarray(
        stored * float(header.get("RescaleSlope") or 1) + float(header.get("RescaleIntercept") or 0)
    )


def _stacked(headers: list[pydicom.Dataset]) -> tuple[list[pydicom.Dataset], Grid]:
    for tag in (
        "ImagePositionPatient",
        "ImageOrientationPatient",
        "PixelSpacing",
        "Rows",
        "Columns",
    ):
        if not all(header.get(tag) for header in headers):
            raise InputError(f"A file has no {tag}, so it cannot be placed in space.")
    if (channels := headers[0].get("SamplesPerPixel", 1)) > 1:
        raise InputError(
            f"It has {channels} colour channels. Export the scan, not a screen capture."
        )
    layouts = np.array(
        [[*h.ImageOrientationPatient, *h.PixelSpacing, h.Rows, h.Columns] for h in headers], float
    )
    if np.ptp(layouts, axis=0).max() > 1e-3:
        raise InputError(
            "The slices differ in orientation, size or pixel spacing. Export one stack."
        )
    across, down = layouts[0, :3], layouts[0, 3:6]
    down = down - across * (across @ down) / (across @ across)  # Tags keep only a few decimals.
    axes = np.array(
        [axis / np.linalg.norm(axis) for axis in (across, down, np.cross(across, down))]
    )
    positions = np.array([header.ImagePositionPatient for header in headers], float)
    order = np.argsort(positions @ axes[2])
    headers, positions = [headers[place] for place in order], positions[order]
    local = (positions - positions[0]) @ axes.T
    thickness = (
        _slice_spacing(local[:, 2])
        if len(headers) > 1
        else float(headers[0].get("SliceThickness") or 1)
    )
    row_spacing, column_spacing, rows, columns = layouts[0, 6:].tolist()
    if (drift := np.abs(local[:, :2]).max()) > 0.25 * min(row_spacing, column_spacing):
        raise InputError(
            f"The slices shift sideways by up to {drift:.1f} mm, a shear as from a tilted gantry. "
            "Resample the series onto a square grid first."
        )
    size, spacing = (
        (int(columns), int(rows), len(headers)),
        (column_spacing, row_spacing, thickness),
    )
    return headers, Grid(
        size, spacing, tuple(positions[0].tolist()), tuple(axes.T.ravel().tolist())
    )


def _slice_spacing(heights: Array) -> float:
    gaps = np.diff(heights)
    if gaps.min() < 1e-3:
        frames = round(len(heights) / (1 + np.count_nonzero(gaps >= 1e-3)), 1)
        raise InputError(
            f"Slices share positions: it has {frames:g} frames, echoes or phases. Export one."
        )
    spacing = float(heights[-1] / len(gaps))
    if np.abs(heights - spacing * np.arange(len(heights))).max() > 0.1 * spacing:
        raise InputError(
            f"The slices are {gaps.min():.3g} to {gaps.max():.3g} mm apart, so some are missing or "
            f"the spacing is uneven; the widest gap follows slice {gaps.argmax() + 1} of "
            f"{len(heights)}. "
            "Export the whole series again."
        )
    return spacing


def _enhanced(headers: list[pydicom.Dataset]) -> sitk.Image:
    import highdicom

    if len(headers) > 1 or headers[0].Modality not in ("CT", "MR"):
        raise InputError(
            "Of multi-frame files, only one enhanced CT or MR volume can be read. "
            "Export single slices."
        )
    try:
        values, grid = volume_and_grid(highdicom.imread(str(headers[0].filename)).get_volume())
    except (RuntimeError, ValueError, AttributeError) as error:
        raise InputError(f"Its frames do not make one volume: {error}") from error
    return grid.image(values.astype(np.float32))


def volume_and_grid(volume: Any) -> tuple[Array, Grid]:
    """Return the array and grid of a highdicom volume."""
    direction = np.asarray(volume.direction)[:, ::-1]
    grid = Grid(
        tuple(volume.spatial_shape[::-1]),
        tuple(map(float, volume.spacing[::-1])),
        tuple(map(float, volume.position)),
        tuple(direction.ravel().tolist()),
    )
    return volume.array.reshape(grid.shape), grid
