"""What the benchmarks share."""

import time

import numpy as np

import VoxelRadiomicsLib as vr
from Testing.support import sarcoma_scan
from VoxelRadiomicsLib.files.scans import read_scan
from VoxelRadiomicsLib.images.region import prepare_region

MODALITIES = {"CT": "ct", "PET": "pet", "MR_T1": "mr"}


def seconds(work, repeats=3):
    """Return the best of some runs. With more than one, the first also warms up."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def resampled(patient, name):
    """Return an image and mask on the modality's grid, and one-thread settings that keep it."""
    settings = vr.Settings(modality=MODALITIES[name], conventions="pyradiomics", threads=1)
    region = prepare_region(read_scan(*sarcoma_scan(patient, name), settings), settings, padding=5)
    images = region.grid.image(region.values.astype(np.float32)), region.grid.image(region.roi)
    return *images, settings.with_options(spacing="native")
