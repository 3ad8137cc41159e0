"""Turning intensities into grey levels."""

import numpy as np

from VoxelRadiomicsLib.config.settings import MAX_LEVELS, Settings
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.runtime.errors import InputError


def grey_levels(values: Array, settings: Settings) -> tuple[Array, int]:
    """Return the level, from 1, of each finite intensity, and how many lay outside the bins."""
    low, high = float(values.min()), float(values.max())
    if settings.bin_width is None:
        assert settings.bin_count is not None
        low, high = settings.bin_range or (low, high)
        clipped = np.clip(values, low, high)
        levels = _by_count(clipped, low, high, settings.bin_count, settings)
        return levels, int(np.count_nonzero(clipped != values))

    width = settings.bin_width
    if settings.conventions == "pyradiomics":
        origin = low - low % width
    else:
        origin = low if settings.bin_origin is None else settings.bin_origin
    if (high - origin) / width >= MAX_LEVELS:
        raise InputError(
            f"Bins of {width:g} from {origin:g} up to the ROI's maximum of {high:g} make "
            f"{int((high - origin) / width) + 1:,} grey levels; the limit is {MAX_LEVELS:,}. "
            "Check the image's units, or choose a wider bin, a range or a bin count."
        )
    bins = values - origin
    bins /= width
    below = 0
    if low < origin:
        below = int(np.count_nonzero(bins < 0))
        np.maximum(bins, 0, out=bins)
    return bins.astype(np.uint16) + 1, below


def are_too_coarse(values: Array, occupied_levels: int, settings: Settings) -> bool:
    """Tell whether intensities vary, but by less than one bin."""
    if occupied_levels > 2:
        return False
    spread = float(np.ptp(values))
    return spread > 0 and (occupied_levels == 1 or spread < (settings.bin_width or 0))


def _by_count(values: Array, low: float, high: float, count: int, settings: Settings) -> Array:
    if low == high:
        return np.ones(len(values), np.uint16)
    if settings.bin_rounding == "ceiling":
        return np.asarray(
            np.clip(np.ceil(count * (values - low) / (high - low)), 1, count), np.uint16
        )
    if settings.conventions == "pyradiomics":
        # Comparing with the edges can round a value on an edge the other way.
        return np.digitize(values, np.linspace(low, high, count + 1)[:-1]).astype(np.uint16)
    bins = np.floor(count * (values - low) / (high - low))
    return np.asarray(np.minimum(bins, count - 1).astype(np.uint16) + 1)
