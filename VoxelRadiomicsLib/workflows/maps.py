"""Saving one image's feature maps."""

import os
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
    digests = files.hash()
    scan = files.read(settings)
    record = {
        "command": "maps",
        "settings": settings.to_dict(),
        "input_grid": input_grid,
        "inputs": digests,
    }
    identity = {"maps": [record, files.key]}
    outputs = [*names, "summary.csv"]
    with OutputFolder(out, identity, outputs, overwrite, files.paths.values()) as folder:
        maps = maps_of_scan(scan, settings, progress)

        def save(name: str) -> dict[str, object]:
            image = maps.on_input_grid(name) if input_grid else maps[name]
            write_image(image, Path(folder.stage, f"{name}.nrrd"))
            return {"feature": name, **maps.statistics(name)}

        rows = []
        for row in in_threads(save, maps, settings.threads):
            rows.append(row)
            progress("Saving", len(rows) / len(maps))
        folder.write("summary.csv", csv_bytes(rows[0], [list(row.values()) for row in rows]))
        folder.record = record | {"counts": maps.counts, "window_mm": maps.window_mm}
    return maps
