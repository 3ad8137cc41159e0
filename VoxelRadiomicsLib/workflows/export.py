"""Taking a map to the systems where its scan came from."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.config.values import number
from VoxelRadiomicsLib.files.image_files import content_digest
from VoxelRadiomicsLib.files.images import ImageLike, is_dicom, label_of, read_volume, write_image
from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.masks import Mask, describe_outside, share_outside
from VoxelRadiomicsLib.images.slices import Slices
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.output_folder import OutputFolder, PathLike

_DICOM_FILES = ("map.dcm", "segmentation.dcm", "contours.dcm")
_NIFTI_FILES = ("map.nii.gz", "mask.nii.gz")
_MOST_OUTSIDE = 0.1
"""A map's finer grid may overhang the scan where the ROI touches its edge."""


def export_map(
    source: ImageLike,
    *,
    like: ImageLike,
    out: PathLike,
    threshold: float | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write a map on its scan's own voxels, each of which takes the nearest value, or NaN.

    Args:
        source: The map, such as a study's decision.nrrd.
        like: The scan. A DICOM series gives a Parametric Map, and anything else NIfTI.
        out: The folder for the files.
        threshold: If given, the voxels at or above it are written too: as SEG and RTSTRUCT, or as
            a NIfTI mask.
        overwrite: Whether to replace an export of another map, scan or threshold.

    Returns:
        The files. DICOM ones carry the series' patient and study, so that they are filed with it.

    >>> export_map("decision.nrrd", like="dicom/ct", out="for_planning", threshold=0)
    """
    cut = None if threshold is None else number("threshold", threshold)
    image = read_volume(source, "map")
    inputs = [own for own in (source, like) if not isinstance(own, sitk.Image)]
    name = "map" if isinstance(source, sitk.Image) else Path(source).name.partition(".")[0]
    series = None
    if is_dicom(like):
        from VoxelRadiomicsLib.files.dicom.grouping import series_at
        from VoxelRadiomicsLib.files.dicom.writing import SourceSeries

        series = SourceSeries(series_at(Path(like)))
        slices = series.slices
    else:
        grid = Grid.of(read_volume(like))
        slices = Slices.of(grid)
    values = _sampled(image, slices, label_of(source, "map"))
    voxels = None if cut is None else _at_or_above(values, cut)
    of_scan = repr(Grid.of(like)) if isinstance(like, sitk.Image) else content_digest(Path(like))
    work = {"export": [sitk.Hash(image), repr(Grid.of(image)), of_scan, cut]}
    with OutputFolder(
        out, work, _DICOM_FILES if series else _NIFTI_FILES, overwrite, inputs
    ) as folder:
        folder.record = {"command": "export", "threshold": cut}
        if series:
            folder.write("map.dcm", series.parametric_map(values, name))
            if voxels is not None:
                part = f"{name} from {cut:g}"
                folder.write("segmentation.dcm", series.segmentation(voxels, part))
                folder.write("contours.dcm", series.structure_set(voxels, part))
        else:
            write_image(grid.image(values), folder.stage / "map.nii.gz")
            if voxels is not None:
                write_image(grid.image(voxels), folder.stage / "mask.nii.gz")
        written = sorted(file.name for file in folder.stage.iterdir())
    return [Path(out, file) for file in written]


def _sampled(image: sitk.Image, slices: Slices, label: str) -> Array:
    """Return a map's nearest values at each slice's true position."""
    floats = sitk.Cast(image, sitk.sitkFloat32)
    is_known = np.isfinite(sitk.GetArrayViewFromImage(floats))
    if not is_known.any():
        raise InputError(f"There is no value in {label}: every voxel is NaN.")
    known = Mask(is_known, Grid.of(image)).cropped()
    if share_outside(known, slices.extent()) > _MOST_OUTSIDE:
        raise InputError(describe_outside(known, slices.extent()).replace("the mask", label, 1))
    values = np.empty((len(slices.heights), *slices.plane.shape[1:]), np.float32)
    for plane, origin in zip(values, slices.points(slices.offsets), strict=True):
        grid = replace(slices.plane, origin=tuple(origin.tolist()))
        plane[:] = grid.sample(floats, sitk.sitkNearestNeighbor, outside=math.nan)[0]
    values[np.isinf(values)] = np.nan
    if np.isnan(values).all():
        raise InputError(f"No voxel of the scan has its centre in {label}. Choose a finer scan.")
    return values


def _at_or_above(values: Array, threshold: float) -> Array:
    voxels = values >= np.float32(threshold)
    if not voxels.any():
        raise InputError(
            f"No voxel reaches the threshold {threshold:g}: the map runs from "
            f"{np.nanmin(values):.4g} to {np.nanmax(values):.4g}. Choose a lower one."
        )
    return np.asarray(voxels)
