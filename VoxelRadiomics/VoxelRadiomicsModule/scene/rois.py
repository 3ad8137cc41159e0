"""An ROI, be it a segment or a labelmap, as a mask in a volume's own space."""

import hashlib
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import slicer
import vtk

from VoxelRadiomicsLib.files.masks import match_segment
from VoxelRadiomicsLib.images.grid import bounding_box
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.scene import volumes
from VoxelRadiomicsModule.scene.nodes import Node
from VoxelRadiomicsModule.scene.remembering import Memo

LABELMAP = "Binary labelmap"
CHANGE_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    vtk.vtkCommand.ModifiedEvent,
)
"""Those by which an ROI's or a volume's node says that its content changed."""

_labels = Memo[list[str]](64)
_masks = Memo[Mask](4)
_fingerprints = Memo[str](256)


class Roi(NamedTuple):
    """A segmentation and a segment's ID, or a labelmap and a label."""

    node: Node
    segment: str


def isSegmentation(node: Node) -> bool:
    """Tell a segmentation from a labelmap."""
    return bool(node.IsA("vtkMRMLSegmentationNode"))


def segmentsOf(node: Node) -> dict[str, str]:
    """Return a node's segment IDs or labels, with their names."""
    if node is None:
        return {}
    if isSegmentation(node):
        segmentation = node.GetSegmentation()
        return {key: segmentation.GetSegment(key).GetName() for key in segmentation.GetSegmentIDs()}
    if node.GetImageData() is None:
        return {}
    labels = _labels.get(node.GetImageData().GetMTime(), lambda: _labelsIn(node))
    return {label: label for label in labels}


def _labelsIn(labelmap: Node) -> list[str]:
    found: set[float] = set()
    for plane in volumes.voxelsOf(labelmap):
        if plane.any():
            found.update(np.unique(plane[plane != 0]).tolist())
    return [f"{label:.15g}" for label in sorted(found)]


def roiOf(given: Any) -> Roi:
    """Accept a node with one segment, or a pair of a node and a segment's name, ID or label."""
    node, wanted = given if isinstance(given, tuple) else (given, None)
    segments = segmentsOf(node)
    if not segments:
        raise InputError("Choose a segmentation or a labelmap that has a segment.")
    if str(wanted) in segments:
        return Roi(node, str(wanted))
    if wanted is None and len(segments) > 1:
        names = ", ".join(f"'{name}'" for name in segments.values())
        raise InputError(f"'{node.GetName()}' has several segments: {names}. Choose one.")
    index = match_segment(list(segments.values()), wanted, f"'{node.GetName()}'", [])
    return Roi(node, list(segments)[index])


def maskOf(roi: Roi, volume: Node) -> Mask:
    """Return the ROI on its own grid where it can, so that the library aligns it as for files."""
    if roi.segment not in segmentsOf(roi.node):
        raise InputError("The ROI's segment has been deleted. Choose another.")
    return _masks.get(_stateOf(roi, volume), lambda: _newMask(roi, volume))


def fingerprint(roi: Roi, volume: Node) -> str:
    """Return a hash of the ROI's voxels and their place on the volume, or "" if it has none."""
    if volume is None or roi.segment not in segmentsOf(roi.node):
        return ""
    try:
        return _fingerprints.get(_stateOf(roi, volume), lambda: _newFingerprint(roi, volume))
    except InputError:
        return ""


def _newFingerprint(roi: Roi, volume: Node) -> str:
    mask = maskOf(roi, volume)
    corners = volumes.gridOf(volume).indices(mask.grid.corners())
    place = corners.round(2) + 0.0  # Adding 0 turns -0.0 into 0.0, whose bytes differ.
    return hashlib.sha256(np.packbits(mask.voxels).tobytes() + place.tobytes()).hexdigest()


def _stateOf(roi: Roi, volume: Node) -> Hashable:
    """Return something that differs whenever the mask could."""
    if isSegmentation(roi.node):
        segmentation = roi.node.GetSegmentation()
        segment = segmentation.GetSegment(roi.segment)
        data = segment.GetRepresentation(segmentation.GetSourceRepresentationName())
        content = (data.GetMTime() if data else 0, segment.GetMTime())
    else:
        content = (roi.node.GetImageData().GetMTime(), volumes.ijkToRas(roi.node).tobytes())
    parents = (node.GetParentTransformNode() for node in (roi.node, volume))
    moves = tuple((own.GetMTime(), own.GetTransformToWorldMTime()) if own else 0 for own in parents)
    return roi.segment, content, moves, volumes.gridOf(volume)


def _newMask(roi: Roi, volume: Node) -> Mask:
    toVolume = volumes.transformBetween(roi.node, volume)
    reference = slicer.vtkOrientedImageData()
    reference.SetDimensions(volumes.gridOf(volume).size)
    reference.SetImageToWorldMatrix(volumes.matrixOfGrid(volumes.gridOf(volume)))
    if not isSegmentation(roi.node):
        labelmap = _oneLabel(roi)
    elif roi.node.GetSegmentation().GetSourceRepresentationName() == LABELMAP:
        labelmap = slicer.vtkOrientedImageData()
        roi.node.GetBinaryLabelmapRepresentation(roi.segment, labelmap)
    else:
        labelmap = _rasterised(roi, toVolume, reference)
        toVolume = vtk.vtkGeneralTransform()
    if _isEmpty(labelmap):
        raise InputError(
            f"The segment '{segmentsOf(roi.node).get(roi.segment)}' is empty. "
            "Draw it in Segment Editor."
        )
    matrix = _matrixUnder(toVolume, labelmap)
    if matrix is None:
        warped = slicer.vtkOrientedImageData()
        slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
            labelmap, reference, warped, False, True, toVolume
        )
        if _isEmpty(warped):
            raise InputError("The segment covers no voxel of the volume. Check their transforms.")
        labelmap = warped
        matrix = volumes.ijkToRas(volume)
    labels = volumes.arrayOf(labelmap)
    box = bounding_box(labels)
    return Mask(labels[box] > 0, volumes.gridOfMatrix(matrix, labelmap).cropped(box))


def _isEmpty(labelmap: Any) -> bool:
    return labelmap is None or labelmap.IsEmpty() or not volumes.arrayOf(labelmap).any()


def _matrixUnder(transform: Any, labelmap: Any) -> Any:
    """Return a labelmap's matrix once it is transformed, or None if it is then on no grid."""
    linear = vtk.vtkTransform()
    if not slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(transform, linear):
        return None
    own = vtk.vtkMatrix4x4()
    labelmap.GetImageToWorldMatrix(own)
    matrix = slicer.util.arrayFromVTKMatrix(linear.GetMatrix()) @ slicer.util.arrayFromVTKMatrix(
        own
    )
    return matrix if volumes.isSquare(matrix) else None


def _oneLabel(roi: Roi) -> Any:
    labels = volumes.voxelsOf(roi.node)
    voxels = labels == labels.dtype.type(float(roi.segment))
    labelmap = volumes.filled(slicer.vtkOrientedImageData(), voxels.view(np.uint8))
    labelmap.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(volumes.ijkToRas(roi.node)))
    return labelmap


def _rasterised(roi: Roi, toVolume: Any, reference: Any) -> Any:
    """Fill a copy of a surface on the volume's grid, leaving the user's segmentation as it is."""
    source = roi.node.GetSegmentation()
    segment = slicer.vtkSegment()
    segment.DeepCopy(source.GetSegment(roi.segment))
    segment.RemoveAllRepresentations(source.GetSourceRepresentationName())
    copy = slicer.vtkSegmentation()
    copy.SetSourceRepresentationName(source.GetSourceRepresentationName())
    copy.AddSegment(segment, roi.segment)
    copy.ApplyNonLinearTransform(toVolume)
    converter = slicer.vtkSegmentationConverter
    copy.SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(),
        converter.SerializeImageGeometry(reference),
    )
    copy.CreateRepresentation(LABELMAP)
    return segment.GetRepresentation(LABELMAP)
