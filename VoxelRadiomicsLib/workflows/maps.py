"""Saving one image's feature maps."""

import os
from collections.abc import Mapping
from pathlib import Path

from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.features.maps import FeatureMaps, maps_of_scan
from VoxelRadiomicsLib.files.image_files import ImageFiles
from VoxelRadiomicsLib.files.images import write_image
from VoxelRadiomicsLib.files.tables import csv_bytes
from VoxelRadiomicsLib.runtime.output_folder import OutputFolder
from VoxelRadiomicsLib.runtime.progress import Progress, in_threads


def save_feature_maps(
    files: ImageFiles,
    settings: Settings,
    out: str | os.PathLike[str],
    *,
    input_grid: bool,
    overwrite: bool,
    progress: Progress,
) -> FeatureMaps:
    """Write a .nrrd for each map, summary.csv and provenance.json."""
    names = [f"{name}.nrrd" for name in settings.maps]
    scan = files.read(settings)
    record = {
        "command": "maps",
        "settings": settings.to_dict(),
        "input_grid": input_grid,
        "inputs": files.hash(),
    }
    with OutputFolder(
        out, {"maps": [record, files.key]}, [*names, "summary.csv"], overwrite, files.paths.values()
    ) as folder:
        maps = maps_of_scan(scan, settings, progress)

        def save(name: str) -> Mapping[str, float]:
            write_image(
                maps.on_input_grid(name) if input_grid else maps[name],
                Path(folder.stage, f"{name}.nrrd"),
            )
            return maps.statistics(name)

        rows = []
        for name, statistics in zip(maps, in_threads(save, maps, settings.threads), strict=True):
            rows.append([name, *statistics.values()])
            progress("Saving", len(rows) / len(maps))
        folder.write("summary.csv", csv_bytes(["feature", *statistics], rows))
        folder.record = record | {"counts": maps.counts}
    return maps
