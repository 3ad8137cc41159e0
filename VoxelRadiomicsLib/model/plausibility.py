"""Refusing intensities that no PET in SUV, or CT in Hounsfield units, can have."""

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.model.scan_profile import sample_of
from VoxelRadiomicsLib.runtime.errors import InputError

_LOWEST_SUV = -10
"""Filtered back-projection leaves small negative values, but not these."""
_HIGHEST_TYPICAL_SUV = 25
"""SUV is 1 on average over the body, so half of an image cannot lie above this."""
_LEAST_SUV_PEAK = 1e-3

_FAT_AND_LUNG_HU = (-900, -60)
_SHIFTED_TISSUE_HU = (880, 1150)
_DENSER_THAN_TISSUE_HU = 500
_AIR_HU = -950
_BYTE = 255
_A_TRACE = 0.002
_A_GOOD_PART = 0.1


def refuse_implausible(scan: Scan, settings: Settings) -> None:
    """Refuse a scan that cannot be in its modality's units."""
    inside = scan.roi_values()
    if (
        settings.modality not in ("pet", "ct")
        or settings.normalisation != "none"
        or not len(inside)
    ):
        return
    image = sample_of(scan)
    if not len(image):
        image = inside
    if settings.modality == "pet":
        unit = "SUV"
        fault = _fault_of_pet(image, inside)
    else:
        unit = "Hounsfield units"
        fault = _fault_of_ct(image, inside, scan.image.GetPixelID() == sitk.sitkUInt8)
    if fault:
        raise InputError(
            f"The image runs from {image.min():.4g} to {image.max():.4g}, with a median of "
            f"{np.median(inside):.4g} in the ROI, which is implausible in {unit}. {fault}"
        )


def _fault_of_pet(image: Array, inside: Array) -> str | None:
    if inside.max() < _LEAST_SUV_PEAK:
        return "The ROI has no uptake: check the file, its scaling and the mask."
    if np.percentile(image, 1) < _LOWEST_SUV:
        return "It looks like a CT: check that PET and CT are not swapped."
    if np.median(image) > _HIGHEST_TYPICAL_SUV:
        return "Check that it is the PET, and convert it to SUV or give the DICOM series."
    return None


def _fault_of_ct(image: Array, inside: Array, is_stored_as_bytes: bool) -> str | None:
    if not np.ptp(image) and not np.ptp(inside):
        return "It is blank: check the file."
    if is_stored_as_bytes or (image.min() >= 0 and image.max() == _BYTE):
        return "It looks like an 8-bit picture: export the CT again, without a display window."
    # Noise alone takes some voxels of any CT that is this dark below zero.
    is_dark = max(np.median(image), np.median(inside)) < _HIGHEST_TYPICAL_SUV
    if is_dark and np.percentile(image, 0.1) > _LOWEST_SUV / 2:
        return "It looks like a PET, or is rescaled: check that PET and CT are not swapped."
    if _is_shifted_up(image):
        return "Soft tissue lies near 1000: apply the rescale intercept, usually -1024."
    if np.median(inside) < _AIR_HU and np.percentile(image, 75) < _AIR_HU + 50:
        return "Nearly all of it is air: check that 1024 was not subtracted twice."
    return None


def _is_shifted_up(image: Array) -> bool:
    """Tell whether there is much at the level of shifted soft tissue, and no fat or lung."""
    dense = image[image > _DENSER_THAN_TISSUE_HU]
    if len(dense) < _A_GOOD_PART * len(image):
        return False
    low, high = _SHIFTED_TISSUE_HU
    lightest, heaviest = _FAT_AND_LUNG_HU
    light_share = np.mean((image > lightest) & (image < heaviest))
    return bool(low < np.median(dense) < high and light_share < _A_TRACE)
