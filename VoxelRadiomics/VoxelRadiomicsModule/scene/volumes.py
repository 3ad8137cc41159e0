"""Between volume nodes and the library's grids and arrays.

Everything stays in a volume's own space. Results get its parent transform, whatever that is.
"""

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.scene.nodes import Node

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_SHEAR_TOLERANCE = 1e-3


def isSquare(ijkToRas: Array) -> bool:
    """Tell whether a matrix's axes are at right angles."""
    axes = ijkToRas[:3, :3] / np.linalg.norm(ijkToRas[:3, :3], axis=0)
    return bool(np.abs(axes.T @ axes - np.eye(3)).max() < _SHEAR_TOLERANCE)


def gridOfMatrix(ijkToRas: Array, imageData: Any) -> Grid:
    """Return the grid of an image's extent, which need not start at 0."""
    matrix = RAS_TO_LPS @ ijkToRas
    spacing = np.linalg.norm(matrix[:3, :3], axis=0)
    origin = matrix @ [*imageData.GetExtent()[::2], 1]
    return Grid(
        size=imageData.GetDimensions(),
        spacing=tuple(spacing.tolist()),
        origin=tuple(origin[:3].tolist()),
        direction=tuple((matrix[:3, :3] / spacing).ravel().tolist()),
    )


def matrixOfGrid(grid: Grid) -> Any:
    """Return a grid's IJK-to-RAS matrix."""
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(grid.direction, (3, 3)) * grid.spacing
    matrix[:3, 3] = grid.origin
    return slicer.util.vtkMatrixFromArray(RAS_TO_LPS @ matrix)


def ijkToRas(volume: Node) -> Array:
    """Return a volume's matrix, without its parent transform."""
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))


def gridOf(volume: Node) -> Grid:
    """Return a scalar volume's grid."""
    if volume is None or volume.GetImageData() is None:
        raise InputError("Choose a volume that holds an image.")
    if volume.GetImageData().GetNumberOfScalarComponents() > 1:
        raise InputError(
            f"'{volume.GetName()}' has several channels. Convert it to a scalar volume."
        )
    if not isSquare(ijkToRas(volume)):
        raise InputError(
            f"The axes of '{volume.GetName()}' are sheared. Resample it with Crop Volume."
        )
    return gridOfMatrix(ijkToRas(volume), volume.GetImageData())


def arrayOf(imageData: Any) -> Array:
    """View an image's voxels in (z, y, x) order."""
    values = numpy_support.vtk_to_numpy(imageData.GetPointData().GetScalars())
    return np.asarray(values).reshape(imageData.GetDimensions()[::-1])


def voxelsOf(volume: Node) -> Array:
    """View a volume's voxels in (z, y, x) order."""
    return arrayOf(volume.GetImageData())


def filled(imageData: Any, array: Array) -> Any:
    """Give an empty VTK image an array's memory. The caller must have no further use for it."""
    imageData.SetDimensions(array.shape[::-1])
    imageData.GetPointData().SetScalars(numpy_support.numpy_to_vtk(array.ravel()))
    return imageData


def addVolume(
    name: str, array: Array, grid: Grid | None, beside: Node = None, hidden: bool = False
) -> Node:
    """Add a volume that moves with another, and that takes over the array."""
    scene = slicer.mrmlScene
    volume = slicer.vtkMRMLScalarVolumeNode()
    volume.SetName(scene.GenerateUniqueName(name) if scene.GetFirstNodeByName(name) else name)
    volume.SetHideFromEditors(hidden)
    if grid:
        volume.SetIJKToRASMatrix(matrixOfGrid(grid))
    volume.SetAndObserveImageData(filled(vtk.vtkImageData(), array))
    scene.AddNode(volume)
    moveWith(volume, beside)
    return volume


def moveWith(node: Node, leader: Node) -> None:
    """Put a node under the same transform as another."""
    if leader and node.GetTransformNodeID() != leader.GetTransformNodeID():
        node.SetAndObserveTransformNodeID(leader.GetTransformNodeID())


def refuseDifferentTransforms(volumes: list[Node]) -> None:
    """Refuse volumes that do not share one space."""
    for volume in volumes[1:]:
        if volume.GetTransformNodeID() != volumes[0].GetTransformNodeID():
            raise InputError(
                f"'{volume.GetName()}' and '{volumes[0].GetName()}' are under different "
                "transforms. Harden those first."
            )


def transformBetween(source: Node, target: Node) -> Any:
    """Return the transform from one node's own space to another's. None stands for the world."""
    transform = vtk.vtkGeneralTransform()
    parents = (node.GetParentTransformNode() if node else None for node in (source, target))
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, transform)
    return transform


def positionIn(volume: Node, ras: Any) -> Array:
    """Return a position in the world as the library sees it: in LPS, in a volume's own space."""
    return np.asarray(RAS_TO_LPS[:3, :3] @ transformBetween(None, volume).TransformPoint(ras))


def flatIndexAt(grid: Grid, position: Array) -> int | None:
    """Return the flat index of the voxel at a position, or None beyond the grid."""
    place = np.rint(grid.indices(position)[::-1]).astype(int)
    if (place < 0).any() or (place >= grid.shape).any():
        return None
    return int(np.ravel_multi_index(tuple(place), grid.shape))


def valueAt(volume: Node, ras: Any) -> float:
    """Return the voxel at a position in the world, or NaN beyond the volume."""
    index = flatIndexAt(gridOf(volume), positionIn(volume, ras))
    return float("nan") if index is None else float(voxelsOf(volume).flat[index])
