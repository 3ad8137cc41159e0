"""From the scene's volumes to the library's scans, with each correction applied exactly once."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.files.fat_spheres import FatLike
from VoxelRadiomicsLib.files.scans import read_scan
from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.worker.messages import Raster, SceneImage, SceneScan
from VoxelRadiomicsModule.worker.tasks.desk import imageIn

_RELATIVE_ROUNDING = 1e-5
"""Readers that rescale the same stored values, in 32 or 64 bits, differ by less."""


def readImage(source: SceneImage) -> sitk.Image:
    """Return the scene's image or, for a PET from the DICOM browser, its SUV."""
    shown = imageIn(source.raster)
    if not source.petFiles:
        return shown
    from VoxelRadiomicsLib.files.dicom.series import activity_of, group_series, volume_of

    found = list(group_series(source.petFiles).values())
    if len(found) != 1:
        raise InputError(f"'{source.name}' was not loaded from one PET series, so it has no SUV.")
    grid = Grid.of(shown)
    activity = grid.sample(activity_of(found[0]), sitk.sitkNearestNeighbor)
    values = sitk.GetArrayViewFromImage(shown)
    # Slicer keeps a series as whole numbers if its first slice has them.
    rounding = 1.0 if values.dtype.kind in "iu" else 0.0
    isKnown = np.isfinite(activity)  # Padding has no value to compare with.
    if not np.allclose(values[isKnown], activity[isKnown], _RELATIVE_ROUNDING, rounding):
        raise InputError(
            f"'{source.name}' was moved or changed after it was loaded, so it no longer matches "
            "the DICOM files that its SUV comes from. Load the series again, click 'To SUV', and "
            "change that copy instead."
        )
    return grid.image(grid.sample(volume_of(found[0], source.dose), sitk.sitkNearestNeighbor))


def refuseMoved(grid: Grid, files: list[Path]) -> None:
    """Refuse a volume that no longer lies where its DICOM files say, as after hardening."""
    from VoxelRadiomicsLib.files.dicom.series import activity_of, group_series

    series, *_ = group_series(files).values()
    theirs = Grid.of(activity_of(series)).corners()
    distances = np.linalg.norm(grid.corners()[:, None] - theirs, axis=2)
    if distances.min(axis=1).max() > min(grid.spacing) / 2:
        raise InputError(
            "The image was moved or cropped after it was loaded, so the map may not fit its DICOM "
            "series. Load the series again, and compute the map on that."
        )


def readScan(source: SceneScan, settings: Settings) -> Scan:
    """Return the scan as the settings want it. The ROI is a plain mask by now."""
    remaining = _remaining(source.image, settings)
    fat: FatLike | None = None
    if remaining.normalisation == "fat" or settings.normalisation != "fat":
        fat = imageIn(source.fat) if isinstance(source.fat, Raster) else source.fat
    body = None
    if source.body and not source.image.corrections.bias_correction:
        body = imageIn(source.body)
    return read_scan(readImage(source.image), imageIn(source.mask), remaining, fat=fat, body=body)


def _remaining(image: SceneImage, settings: Settings) -> Settings:
    """Return the settings to read with: those asked for, less what the volume has had already."""
    done = image.corrections
    options = settings.stated | {"segment": None, "mask_threshold": None, "mask_header": "own"}
    if done.psf_fwhm and settings.psf_fwhm:
        if done.psf_fwhm != settings.psf_fwhm:
            raise _conflict(image, f"is corrected for a blur of {done.psf_fwhm:g} mm")
        options["psf_fwhm"] = None
    if done.bias_correction:
        options["bias_correction"] = False
    if done.normalisation == "none":
        return Settings.from_dict(options)
    if options.get("bias_correction"):
        raise _conflict(image, "was normalised without N4")
    if settings.normalisation not in ("none", done.normalisation):
        raise _conflict(image, f"is normalised by '{done.normalisation}'")
    # A z-score is taken anew: that changes nothing, unless the ROI has been edited since.
    if settings.normalisation == "fat":
        if settings.normalised_sd != done.normalised_sd:
            raise _conflict(image, f"is normalised to an SD of {done.normalised_sd:g}")
        options["normalisation"] = "none"
    return Settings.from_dict(options)


def _conflict(image: SceneImage, fact: str) -> InputError:
    return InputError(
        f"'{image.name}' {fact}, and the settings ask for something else. "
        "Choose the volume that it was made from."
    )
