"""A few numbers that tell what kind of image a scan is, and whether it has been seen before."""

import hashlib
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.images.scan import Scan

_SURROUNDINGS_MM = 15
_MOST_VOXELS_SAMPLED = 200_000
_AIR_SHARE = 0.2
"""Uptake below this share of the surroundings' upper quartile is outside the body."""
_FEWEST_VALUES_TO_IDENTIFY = 20


@dataclass(frozen=True)
class ScanProfile:
    """One scan, in the units in which its features are computed."""

    measures: dict[str, float]
    """Those that it has of finest_mm, coarsest_mm, median, spread, background and darkest."""
    fingerprints: list[str]
    """Hashes of the image's and of the ROI's intensities, which no file format changes."""


def profile_of(scan: Scan, modality: str | None) -> ScanProfile:
    """Return a scan's voxel sizes, the intensities in and around its ROI, and its fingerprints."""
    grid = scan.grid
    sizes = [mm for mm, voxels in zip(grid.spacing, grid.size, strict=True) if voxels > 1]
    measures = {"finest_mm": min(sizes), "coarsest_mm": max(sizes)} if sizes else {}
    inside = np.sort(scan.roi_values())
    if len(inside):
        low, median, high = np.percentile(inside, [5, 50, 95]).tolist()
        measures |= {"median": median, "spread": high - low}
    if modality == "pet" and (background := _background(scan)):
        measures["background"] = background
    image = sample_of(scan)
    if modality == "ct" and len(image):
        measures["darkest"] = float(image.min())
    # The ROI's sorted values outlast cropping and flipping; the image's, a redrawn contour.
    telling = [values for values in (image, inside) if _can_identify(values)]
    fingerprints = [hashlib.sha256(own.astype("<f4").tobytes()).hexdigest() for own in telling]
    return ScanProfile(measures, fingerprints)


def sample_of(scan: Scan) -> Array:
    """Return finite intensities from all over the image."""
    return _thinned(sitk.GetArrayViewFromImage(scan.image))


def _thinned(voxels: Array) -> Array:
    step = int(np.ceil((voxels.size / _MOST_VOXELS_SAMPLED) ** (1 / 3)))
    values = voxels[::step, ::step, ::step].astype(np.float64).ravel()
    return np.asarray(values[np.isfinite(values)])


def _background(scan: Scan) -> float | None:
    """Return the uptake of the tissue around the ROI, which varies far less than a tumour's."""
    margin = round(_SURROUNDINGS_MM / min(scan.grid.spacing))
    box = scan.grid.box_around(scan.mask.grid.corners(), margin)
    is_outside = ~scan.mask.on(scan.grid.cropped(box))
    around = sitk.GetArrayViewFromImage(scan.image)[box][is_outside]
    around = around[around > 0]
    if not len(around):
        return None
    return float(np.median(around[around >= _AIR_SHARE * np.percentile(around, 75)]))


def _can_identify(values: Array) -> bool:
    return len(np.unique(values)) >= _FEWEST_VALUES_TO_IDENTIFY
