"""Reading an image with its mask, and bringing it to the units that features need."""

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.files.fat_spheres import FatLike, read_fat
from VoxelRadiomicsLib.files.images import ImageLike, as_volume, label_of, open_image, read_volume
from VoxelRadiomicsLib.files.masks import read_mask
from VoxelRadiomicsLib.images.deconvolving import deconvolve
from VoxelRadiomicsLib.images.fat import fat_values
from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.masks import Mask, align, intersection
from VoxelRadiomicsLib.images.normalising import correct_bias, normalise
from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.runtime.errors import InputError

_HIGHEST_PLAUSIBLE_SUV = 500


def read_scan(
    image: ImageLike,
    mask: ImageLike,
    settings: Settings,
    *,
    second_mask: ImageLike | None = None,
    fat: FatLike | None = None,
    body: ImageLike | None = None,
    dose: Dose | None = None,
) -> Scan:
    """Read an image and its mask, align them, then correct and normalise as the settings ask."""
    if (fat is None) == (settings.normalisation == "fat"):
        raise InputError(
            "Fat normalisation needs both the setting normalisation='fat' and fat spheres or a fat "
            "mask."
        )
    if body is not None and not settings.bias_correction:
        raise InputError(
            "The body mask would not be used: it serves bias_correction, which is off."
        )
    opened = open_image(image, "image", dose)
    volume = as_volume(opened, label_of(image, "image"))
    roi, *second = (
        align(read_mask(source, settings.segment, settings.mask_threshold, volume), Grid.of(volume))
        for source in (mask, second_mask)
        if source is not None
    )
    roi, dice = intersection(roi, second[0]) if second else (roi, None)
    if settings.modality == "pet":
        _refuse_implausible_suv(roi.values_in(volume), label_of(image, "PET image"))
    if settings.psf_fwhm:
        volume = deconvolve(volume, settings.psf_fwhm, roi.grid)
    if settings.bias_correction:
        body_mask = None if body is None else read_mask(body, drawn_on=volume)
        volume = correct_bias(volume, body_mask)
    if fat is not None:
        reference = fat_values(volume, read_fat(fat, volume, settings.fat_radius))
        volume = normalise(volume, reference, "the fat", settings.normalised_sd)
    elif settings.normalisation == "zscore":
        volume = normalise(volume, roi.values_in(volume), "the ROI", settings.normalised_sd)
    elif settings.normalisation == "image":
        everything = Mask(np.ones(Grid.of(volume).shape, bool), Grid.of(volume)).values_in(volume)
        volume = normalise(volume, everything, "the image", settings.normalised_sd, ddof=1)
    return Scan(volume, roi, opened.GetDimension() == 2, dice)


def correct_partial_volume(image: ImageLike, fwhm: float, around: Grid | None = None) -> sitk.Image:
    """Undo a scanner's blur by Van Cittert's method.

    Args:
        image: A path or a SimpleITK image. DICOM PET is read as SUV.
        fwhm: The Gaussian blur's full width at half maximum, in mm.
        around: If given, only the part that can affect features in this box is corrected.

    Returns:
        A float32 image on the same grid.

    >>> sharper = correct_partial_volume("pet.nrrd", fwhm=5)
    """
    return deconvolve(read_volume(image), fwhm, around)


def _refuse_implausible_suv(values: Array, label: str) -> None:
    if (highest := values.max(initial=0)) > _HIGHEST_PLAUSIBLE_SUV:
        raise InputError(
            f"The ROI of {label} reaches {highest:,.0f}, which is implausible as an SUV. "
            "If it is in Bq/mL, convert it to SUV first, or give the DICOM series."
        )
