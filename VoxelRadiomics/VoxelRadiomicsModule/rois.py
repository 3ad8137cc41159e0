"""An ROI, be it a segment or a labelmap, as a mask in a volume's own space."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import slicer
import vtk

from VoxelRadiomicsLib.files.masks import match_segment
from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule import volumes
from VoxelRadiomicsModule.volumes import Node

_LABELMAP = "Binary labelmap"
CHANGE_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
)
"""Those by which an ROI's or a volume's node says that its content changed."""


class Roi(NamedTuple):
    """A segmentation and a segment's ID, or a labelmap and a label."""

    node: Node
    segment: str


def segmentsOf(node: Node) -> dict[str, str]:
    """Return a node's segment IDs or labels, with their names."""
    if node is None:
        return {}
    if node.IsA("vtkMRMLSegmentationNode"):
        segmentation = node.GetSegmentation()
        return {key: segmentation.GetSegment(key).GetName() for key in segmentation.GetSegmentIDs()}
    labels = volumes.arrayOf(node.GetImageData()) if node.GetImageData() else np.zeros(0)
    return {f"{label:g}": f"{label:g}" for label in np.unique(labels[labels != 0])}


def roiOf(given: Any) -> Roi:
    """Accept a node with one segment, or a pair of a node and a segment's name, ID or label."""
    node, wanted = given if isinstance(given, tuple) else (given, None)
    if not (segments := segmentsOf(node)):
        raise InputError("Choose a segmentation or a labelmap that has a segment.")
    if str(wanted) in segments:
        return Roi(node, str(wanted))
    index = match_segment(list(segments.values()), wanted, f"'{node.GetName()}'", [])
    return Roi(node, list(segments)[index])


def maskOf(roi: Roi, volume: Node) -> Mask:
    """Return the ROI on its own grid where it can, so that the library aligns it as for files."""
    toVolume, linear = volumes.transformBetween(roi.node, volume), vtk.vtkTransform()
    reference, labelmap = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
    reference.SetDimensions(volumes.gridOf(volume).size)
    reference.SetImageToWorldMatrix(volumes.matrixOfGrid(volumes.gridOf(volume)))
    if not roi.node.IsA("vtkMRMLSegmentationNode"):
        volumes.filled(
            labelmap,
            (volumes.arrayOf(roi.node.GetImageData()) == float(roi.segment)).view(np.uint8),
        )
        labelmap.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(volumes.ijkToRas(roi.node)))
    elif roi.node.GetSegmentation().GetSourceRepresentationName() == _LABELMAP:
        roi.node.GetBinaryLabelmapRepresentation(roi.segment, labelmap)
    else:
        labelmap, toVolume = _rasterised(roi, toVolume, reference), vtk.vtkGeneralTransform()
    if labelmap is None or labelmap.IsEmpty() or not volumes.arrayOf(labelmap).any():
        raise InputError(
            f"The segment '{segmentsOf(roi.node).get(roi.segment)}' is empty. "
            "Draw it in Segment Editor."
        )

    isLinear = slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(toVolume, linear)
    labelmap.GetImageToWorldMatrix(own := vtk.vtkMatrix4x4())
    matrix = slicer.util.arrayFromVTKMatrix(linear.GetMatrix()) @ slicer.util.arrayFromVTKMatrix(
        own
    )
    if not (isLinear and volumes.isSquare(matrix)):
        warped = slicer.vtkOrientedImageData()
        slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
            labelmap, reference, warped, False, True, toVolume
        )
        labelmap, matrix = warped, volumes.ijkToRas(volume)
    if labelmap.IsEmpty() or not (voxels := volumes.arrayOf(labelmap) > 0).any():
        raise InputError("The segment covers no voxel of the volume. Check their transforms.")
    return Mask(voxels, volumes.gridOfMatrix(matrix, labelmap)).cropped()


def _rasterised(roi: Roi, toVolume: Any, reference: Any) -> Any:
    """Fill a copy of a surface on the volume's grid, leaving the user's segmentation as it is."""
    source, copy = roi.node.GetSegmentation(), slicer.vtkSegmentation()
    copy.SetSourceRepresentationName(source.GetSourceRepresentationName())
    segment = slicer.vtkSegment()
    segment.DeepCopy(source.GetSegment(roi.segment))
    segment.RemoveAllRepresentations(source.GetSourceRepresentationName())
    copy.AddSegment(segment, roi.segment)
    copy.ApplyNonLinearTransform(toVolume)
    converter = slicer.vtkSegmentationConverter
    copy.SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(),
        converter.SerializeImageGeometry(reference),
    )
    copy.CreateRepresentation(_LABELMAP)
    return segment.GetRepresentation(_LABELMAP)


def fingerprint(roi: Roi, volume: Node) -> str:
    """Return a hash of the ROI's voxels and their place on the volume, or "" if it has none."""
    try:
        mask = maskOf(roi, volume) if roi.segment in segmentsOf(roi.node) else None
    except InputError:
        mask = None
    if mask is None:
        return ""
    place = volumes.gridOf(volume).indices(mask.grid.corners()).round(2) + 0.0
    return hashlib.sha256(np.packbits(mask.voxels).tobytes() + place.tobytes()).hexdigest()


def addSegmentation(
    name: str, labels: Array, grid: Grid, segments: Mapping[int, tuple[str, Any]], beside: Node
) -> Node:
    """Add a segmentation of an array of labels, given each label's name and colour."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    node.SetAndObserveTransformNodeID(beside.GetTransformNodeID())
    labelmap = volumes.filled(slicer.vtkOrientedImageData(), labels.astype(np.uint8))
    labelmap.SetImageToWorldMatrix(volumes.matrixOfGrid(grid))
    # Editing may reach as far as the volume does, on the labels' own grid.
    first, last = (
        np.rint(end(grid.indices(volumes.gridOf(beside).corners()), axis=0) + half)
        for end, half in ((np.min, 0.499), (np.max, -0.499))
    )
    reach = (
        np.column_stack([np.minimum(first, 0), np.maximum(last, np.array(grid.size) - 1)])
        .astype(int)
        .ravel()
        .tolist()
    )
    converter = slicer.vtkSegmentationConverter
    geometry = converter.SerializeImageGeometry(volumes.matrixOfGrid(grid), reach)
    node.GetSegmentation().SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(), geometry
    )
    for label, (title, colour) in segments.items():
        segment = slicer.vtkSegment()
        segment.SetName(title)
        segment.SetColor(*colour)
        segment.SetLabelValue(label)
        segment.AddRepresentation(_LABELMAP, labelmap)
        node.GetSegmentation().AddSegment(segment)
    return node


def addRoi(name: str, voxels: Array, grid: Grid, title: str, volume: Node) -> Node:
    """Add a segmentation of one segment, shown as an outline so that it hides no map."""
    node = addSegmentation(name, voxels, grid, {1: (title, (0.9, 0.62, 0.0))}, volume)
    node.GetDisplayNode().SetVisibility2DFill(False)
    return node
