"""The images that whole-region features are computed on: the original, and filtered ones."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.images.region import Region
from VoxelRadiomicsLib.images.scan import Scan


def input_regions(
    scan: Scan, region: Region, settings: Settings
) -> Iterator[tuple[str, Region, Settings]]:
    """Yield each input's name, region and settings. All keep the original's ROI.

    A response has no unit that a bin width could suit, so under IBSI's conventions it gets a
    number of bins. PyRadiomics keeps the width.
    """
    names = ("original", *settings.filters) if settings.inputs is None else settings.inputs
    if "original" in names:
        yield "original", region, settings
    if filters := [name for name in names if name != "original"]:
        from VoxelRadiomicsLib.images.filter_responses import filter_responses

        options = replace(settings, modality=None, range=None, bin_range=None, ivh_bin_width=None)
        if settings.conventions == "ibsi":
            options = options.with_options(bin_count=settings.bin_count or 32)
        for name, values in filter_responses(scan, region.grid, settings, filters, np.float64):
            yield name, replace(region, values=values).discretise(region.roi, options), options
