"""Scoring one patient with a frozen model, and saving the maps. This runs in a worker."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.reading import write_image
from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.models.backprojection import Layer
from VoxelRadiomicsLib.models.model import Model
from VoxelRadiomicsLib.models.prediction import Prediction
from VoxelRadiomicsLib.pooling.joint import JointVoxels
from VoxelRadiomicsLib.study.cohort import Patient, safe_name
from VoxelRadiomicsLib.study.inspection import blaming

_PIXELS = 160


@dataclass
class Section:
    """One axial slice through a patient's maps and images, as it is shown."""

    pictures: dict[str, Array]
    """By image name, and "decision", "stability" and "words"."""


@dataclass
class Mapped:
    """A prediction without its voxels."""

    prediction: Prediction
    map_mean: float
    extreme: float = 0.0
    """The 98th percentile of the decision map's magnitude."""
    spread: float = 0.0
    """Its range."""
    sections: dict[int, Section] = field(default_factory=dict)
    """Where the ROI is widest (0), and where each wanted word is (its number)."""


def map_patient(
    patient: Patient,
    model: Model,
    clinical: dict[str, Any],
    folder: Path,
    views: list[int],
    voxel_file: Path | None,
    threads: int | None,
) -> Mapped:
    """Write a patient's maps into a folder, and return the numbers and the wanted sections."""
    scans = {}
    for name in model.images:
        if name in patient.images:
            with blaming(name):
                scans[name] = patient.images[name].read(model.images[name])
    result = model.predict_scans(
        scans, clinical, threads, joint=JointVoxels.load(voxel_file) if voxel_file else None
    )
    mapped = Mapped(result, result.map_mean)
    if decision := result.decision_layer:
        maps = save_maps(result, folder)
        mapped.extreme = float(np.percentile(np.abs(decision.values), 98))
        mapped.spread = float(np.ptp(decision.values))
        for view in views:
            layer = result.word_layer if view and result.word_layer else decision
            focus = layer._replace(voxels=layer.voxels[layer.values == view]) if view else layer
            mapped.sections[view] = _section(focus, decision.grid, scans, maps)
    result.decision_layer = result.stability_layer = result.word_layer = None
    result.partial_layers, result.contribution_layers = {}, {}
    return mapped


def save_maps(result: Prediction, folder: Path) -> dict[str, sitk.Image]:
    """Write the fused and partial maps, and return those on the fused or the words' grid."""
    maps = result.named_maps()
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in (maps | {f"partial_{n}": i for n, i in result.partial_maps.items()}).items():
        write_image(image, folder / f"{safe_name(name)}.nrrd")
    return maps


def _section(
    focus: Layer, around: Grid, scans: dict[str, Scan], maps: dict[str, sitk.Image]
) -> Section:
    """Cut where the focus has most voxels, as seen from the feet. A lone slice is kept."""
    is_flat = 1 in around.size
    axes = (
        np.roll(np.reshape(around.direction, (3, 3)), 2 - around.size.index(1), axis=1)
        if is_flat
        else np.eye(3)
    )
    some = focus.voxels[:: len(focus.voxels) // 50_000 + 1]
    points = (
        focus.grid.points(np.column_stack(np.unravel_index(some, focus.grid.shape)[::-1])) @ axes
    )
    corners = around.corners() @ axes
    low, high = corners.min(axis=0), corners.max(axis=0)
    layers = np.rint((points[:, 2] - points[0, 2]) / max(focus.grid.spacing)).astype(int)
    height = points[
        np.argmax(layers - layers.min() == np.bincount(layers - layers.min()).argmax()), 2
    ]
    width = float((high - low)[:2].max() + 12)
    pixel = width / _PIXELS
    origin = axes @ [*((low + high)[:2] - width + pixel) / 2, height]
    grid = Grid(
        (_PIXELS, _PIXELS, 1),
        (pixel, pixel, 1.0),
        tuple(origin.tolist()),
        tuple(axes.ravel().tolist()),
    )
    sources = [(name, scan.image, sitk.sitkLinear) for name, scan in scans.items()]
    sources += [(name, image, sitk.sitkNearestNeighbor) for name, image in maps.items()]
    return Section(
        {
            name: grid.sample(image, how, outside=np.nan, pixel_type=sitk.sitkFloat32)[0]
            for name, image, how in sources
        },
    )
