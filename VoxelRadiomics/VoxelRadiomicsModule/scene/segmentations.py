"""Adding segmentations to the scene."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import slicer
import vtk

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsModule.scene import volumes
from VoxelRadiomicsModule.scene.nodes import Node
from VoxelRadiomicsModule.scene.rois import LABELMAP

ORANGE = (0.9, 0.62, 0.0)
SKY_BLUE = (0.34, 0.71, 0.91)
GREEN = (0.0, 0.62, 0.45)
ROI_NAME = "Tumour"

_ALMOST_HALF = 0.499
"""From a voxel's corner to its centre, stopping short of a tie in rounding."""


class Label(NamedTuple):
    """How one segment looks."""

    name: str
    colour: Sequence[float]


def addSegmentation(
    name: str,
    labels: Array,
    grid: Grid,
    segments: Mapping[int, Label],
    volume: Node,
) -> Node:
    """Add a segmentation of an array of labels, which belongs to a volume and moves with it."""
    node = slicer.vtkMRMLSegmentationNode()
    node.SetName(name)
    labelmap = slicer.vtkOrientedImageData()
    # Segment Editor may resize it, so VTK must own the memory.
    labelmap.DeepCopy(volumes.filled(vtk.vtkImageData(), labels.astype(np.uint8)))
    labelmap.SetImageToWorldMatrix(volumes.matrixOfGrid(grid))
    converter = slicer.vtkSegmentationConverter
    geometry = converter.SerializeImageGeometry(volumes.matrixOfGrid(grid), _reach(grid, volume))
    node.GetSegmentation().SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(), geometry
    )
    slicer.mrmlScene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    volumes.moveWith(node, volume)
    giveReferenceVolume(node, volume)
    modifying = node.StartModify()
    for value, label in segments.items():
        segment = slicer.vtkSegment()
        segment.SetName(label.name)
        segment.SetColor(*label.colour)
        segment.SetLabelValue(value)
        segment.AddRepresentation(LABELMAP, labelmap)
        node.GetSegmentation().AddSegment(segment)
    node.EndModify(modifying)
    return node


def addOutline(name: str, voxels: Array, grid: Grid, label: Label, volume: Node) -> Node:
    """Add a segmentation of one segment, shown as an outline so that it hides no map."""
    node = addSegmentation(name, voxels, grid, {1: label}, volume)
    node.GetDisplayNode().SetVisibility2DFill(False)
    return node


def addRoi(
    name: str, voxels: Array, grid: Grid, volume: Node, colour: Sequence[float] = ORANGE
) -> Node:
    """Add a tumour's outline."""
    return addOutline(name, voxels, grid, Label(ROI_NAME, colour), volume)


def giveReferenceVolume(node: Node, volume: Node) -> None:
    """Name the volume on whose grid Slicer exports a segmentation, unless it has one."""
    role = node.GetReferenceImageGeometryReferenceRole()
    if not node.GetNodeReference(role):
        node.SetNodeReferenceID(role, volume.GetID())


def _reach(grid: Grid, volume: Node) -> list[int]:
    """Return an extent of the grid that covers the whole volume, so that editing may go as far."""
    corners = grid.indices(volumes.gridOf(volume).corners())
    first = np.minimum(np.rint(corners.min(axis=0) + _ALMOST_HALF), 0)
    last = np.maximum(np.rint(corners.max(axis=0) - _ALMOST_HALF), np.array(grid.size) - 1)
    return [int(end) for ends in zip(first, last, strict=True) for end in ends]
