"""Whole-region features of one image."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from VoxelRadiomicsLib.config.catalogue import IBSI_CODES, choose_aggregations, family_of
from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.config.values import names_in
from VoxelRadiomicsLib.features.regions import intensity
from VoxelRadiomicsLib.features.regions.texture import texture_features
from VoxelRadiomicsLib.files.fat_spheres import FatLike
from VoxelRadiomicsLib.files.images import ImageLike, label_of
from VoxelRadiomicsLib.files.masks import open_mask
from VoxelRadiomicsLib.files.scans import ScanReader
from VoxelRadiomicsLib.files.settings_files import SettingsLike, as_settings
from VoxelRadiomicsLib.images.masks import EmptyMask
from VoxelRadiomicsLib.images.region import Region, prepare_region, refuse_coarse_bins
from VoxelRadiomicsLib.images.region_inputs import input_regions
from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_log = logging.getLogger(__name__)
_WITHIN_SLICES = {"3d_averaged": "2.5d_direction_merged", "3d_merged": "2.5d_merged", "3d": "2.5d"}
"""What `in_plane` makes of each 3D aggregation: the same, without the pairs across slices."""
_PLAIN_FAMILIES = {
    "localintensity": intensity.local_intensity_features,
    "firstorder": intensity.intensity_statistics,
    "histogram": intensity.histogram_features,
    "ivh": intensity.volume_histogram_features,
}


class Row(NamedTuple):
    """One value. The aggregation is empty outside the texture families."""

    feature: str
    aggregation: str
    ibsi_code: str
    value: float


def region_features(
    image: ImageLike,
    mask: ImageLike,
    settings: SettingsLike = None,
    aggregations: str | Sequence[str] = "3d_averaged",
    *,
    second_mask: ImageLike | None = None,
    fat: FatLike | None = None,
    body: ImageLike | None = None,
) -> "pd.DataFrame":
    """Measure each feature once, over the whole ROI.

    Args:
        image: A path to a file or a DICOM series, or a SimpleITK image. DICOM PET is read as SUV.
        mask: A label image, .seg.nrrd, RTSTRUCT or SEG, on any grid.
        settings: `Settings`, a dict of its fields, or a settings file. By default, all of IBSI's
            features on the image's own grid, with 32 bins.
        aggregations: "all", or names such as "2d_averaged" and "3d_merged".
        second_mask: Another reader's. The ROI is what both drew, and a last row gives their Dice
            coefficient.
        fat: Spheres, a Slicer point list or a mask, for the normalisation "fat".
        body: The body's mask, for bias correction.

    Returns:
        A table of feature, aggregation, ibsi_code and value, with NaN where undefined. With
        `segment="all"` it starts with a `segment` column.

    >>> region_features(ct, tumour, Settings(modality="ct", spacing=2), aggregations="all")
    """
    import pandas as pd

    settings = as_settings(settings)
    reader = ScanReader(image, mask, second_mask, fat, body)
    headers, rows = region_table(reader.read, mask, settings, aggregations)
    return pd.DataFrame(rows, columns=headers)


def region_table(
    read: Callable[[Settings], Scan],
    mask: ImageLike,
    settings: Settings,
    aggregations: str | Sequence[str],
) -> tuple[tuple[str, ...], Sequence[tuple[Any, ...]]]:
    """Return the headers and rows of `region_features`."""
    methods = choose_aggregations(names_in("aggregations", aggregations))
    noted = set()

    def rows_of(options: Settings) -> list[Row]:
        scan = read(options)
        for note in scan.notes:
            if note not in noted:
                noted.add(note)
                _log.warning("%s", note)
        rows = measure_scan(scan, options, methods, strict=True)[0]
        return rows if scan.dice is None else [*rows, Row("mask_Dice", "", "", scan.dice)]

    if settings.segment != "all":
        return Row._fields, rows_of(settings)
    segments = open_mask(mask).listed
    names = [segment.name for segment in segments]
    rows = []
    for segment in segments:
        request = segment.name if names.count(segment.name) == 1 else segment.number
        name = segment.name if request == segment.name else f"{segment.name} ({segment.number})"
        try:
            own = rows_of(settings.with_options(segment=request)) if segment.has_volume else []
        except EmptyMask:
            own = []
        except InputError as error:
            raise InputError(f"In the segment '{name}': {error}") from error
        if not own:
            _log.warning("The segment '%s' has no volume on this image, and is skipped.", name)
        rows += [(name, *row) for row in own]
    if not rows:
        raise InputError(f"No segment of {label_of(mask, 'mask')} has a volume on this image.")
    return ("segment", *Row._fields), rows


def measure_scan(
    scan: Scan, settings: Settings, aggregations: Sequence[str], strict: bool = False
) -> tuple[list[Row], Region]:
    """Return the features of each input image, those of a filter's under its name."""
    names = settings.region_features
    padding = 0
    if "localintensity" in map(family_of, names):
        padding = math.ceil(intensity.PEAK_RADIUS / min(settings.spacing_for(scan.grid.spacing)))
    region = prepare_region(scan, settings, whole=True, padding=padding)
    rows = []
    if shape := [name for name in names if family_of(name) == "shape"]:
        from VoxelRadiomicsLib.features.regions.morphology import morphology_features

        found = morphology_features(region, settings.conventions, shape)
        rows += [Row(name, "", IBSI_CODES[name], found[name]) for name in shape]
    if flat_shape := [name for name in names if family_of(name) == "shape2D"]:
        from VoxelRadiomicsLib.features.flat_shape import flat_shape_features

        found = flat_shape_features(region.outline, region.slice_axis)
        rows += [Row(name, "", "", found.get(name, math.nan)) for name in flat_shape]
    for source, filtered, options in input_regions(scan, region, settings):
        if strict and source == "original":
            refuse_coarse_bins(region, settings)
        prefix = "" if source == "original" else f"{source}_"
        rows += [
            Row(prefix + name, aggregation, IBSI_CODES[name], float(value))
            for name, aggregation, value in measure_region(filtered, options, names, aggregations)
        ]
    return rows, region


def measure_region(
    region: Region, settings: Settings, names: Sequence[str], aggregations: Sequence[str]
) -> Iterator[tuple[str, str, float]]:
    """Yield (feature, aggregation, value) for the named features, shape aside."""
    for family, compute in _PLAIN_FAMILIES.items():
        if own := [name for name in names if family_of(name) == family]:
            found = compute(region, settings)
            yield from ((name, "", found[name.partition("_")[2]]) for name in own)
    if settings.in_plane:
        aggregations = list(dict.fromkeys(_WITHIN_SLICES.get(own, own) for own in aggregations))
    yield from texture_features(region, settings, names, aggregations)


def classical_features(scan: Scan, settings: Settings, names: Sequence[str]) -> dict[str, float]:
    """Return the whole-region counterparts of some window features, averaged in 3D."""
    region = prepare_region(scan, settings, whole=True)
    rows = measure_region(region, settings, names, ("3d_averaged", "3d"))
    return {name: value for name, _, value in rows}
