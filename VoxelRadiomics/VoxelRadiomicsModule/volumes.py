"""Between volume nodes and the library's grids and images.

Everything stays in a volume's own space. Results get its parent transform, whatever that is.
"""

from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from vtk.util import numpy_support

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.runtime.errors import InputError

Node = Any
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def isSquare(ijkToRas: Array) -> bool:
    """Tell whether a matrix's axes are at right angles."""
    axes = ijkToRas[:3, :3] / np.linalg.norm(ijkToRas[:3, :3], axis=0)
    return bool(np.abs(axes.T @ axes - np.eye(3)).max() < 1e-3)


def gridOfMatrix(ijkToRas: Array, imageData: Any) -> Grid:
    """Return the grid of an image's extent, which need not start at 0."""
    matrix, spacing = RAS_TO_LPS @ ijkToRas, np.linalg.norm(ijkToRas[:3, :3], axis=0)
    origin = matrix @ [*imageData.GetExtent()[::2], 1]
    directions = (matrix[:3, :3] / spacing).ravel()
    return Grid(
        imageData.GetDimensions(), *(tuple(v.tolist()) for v in (spacing, origin[:3], directions))
    )


def matrixOfGrid(grid: Grid) -> Any:
    """Return a grid's IJK-to-RAS matrix."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.reshape(grid.direction, (3, 3)) * grid.spacing, grid.origin
    return slicer.util.vtkMatrixFromArray(RAS_TO_LPS @ matrix)


def ijkToRas(volume: Node) -> Array:
    """Return a volume's matrix, without its parent transform."""
    volume.GetIJKToRASMatrix(matrix := vtk.vtkMatrix4x4())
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


def filled(imageData: Any, array: Array) -> Any:
    """Give an empty VTK image a copy of an array."""
    imageData.SetDimensions(array.shape[::-1])
    imageData.GetPointData().SetScalars(numpy_support.numpy_to_vtk(array.ravel(), deep=True))
    return imageData


def imageOf(volume: Node) -> sitk.Image:
    """Return a copy of a volume as a SimpleITK image."""
    return gridOf(volume).image(arrayOf(volume.GetImageData()))


def readImage(path: str | Path) -> tuple[Array, Grid]:
    """Read a file that the worker or a study wrote."""
    image = sitk.ReadImage(str(path))
    return sitk.GetArrayFromImage(image), Grid.of(image)


def addVolume(
    name: str, array: Array, grid: Grid, beside: Node = None, hidden: bool = False
) -> Node:
    """Add a volume that moves with another."""
    volume = slicer.vtkMRMLScalarVolumeNode()
    volume.SetName(
        slicer.mrmlScene.GenerateUniqueName(name)
        if slicer.mrmlScene.GetFirstNodeByName(name)
        else name
    )
    volume.SetHideFromEditors(hidden)
    volume.SetIJKToRASMatrix(matrixOfGrid(grid))
    volume.SetAndObserveImageData(filled(vtk.vtkImageData(), array))
    slicer.mrmlScene.AddNode(volume)
    volume.SetAndObserveTransformNodeID(beside.GetTransformNodeID() if beside else None)
    return volume


def transformBetween(source: Node, target: Node) -> Any:
    """Return the transform from one node's own space to another's. None stands for the world."""
    transform = vtk.vtkGeneralTransform()
    parents = (node.GetParentTransformNode() if node else None for node in (source, target))
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, transform)
    return transform


def valueAt(volume: Node, ras: Any) -> float:
    """Return the voxel at a position in the world, or NaN beyond the volume."""
    index = np.linalg.solve(
        ijkToRas(volume), [*transformBetween(None, volume).TransformPoint(ras), 1]
    )
    place, array = np.rint(index[2::-1]).astype(int), arrayOf(volume.GetImageData())
    return (
        float(array[tuple(place)]) if ((place >= 0) & (place < array.shape)).all() else float("nan")
    )


def dicomSources(volume: Node) -> list[str]:
    """Return the files of a PET that the DICOM browser loaded in other units than SUV."""
    units, uids = (
        volume.GetVoxelValueUnits(),
        (volume.GetAttribute("DICOM.instanceUIDs") or "").split(),
    )
    if units and "SUVbw" in (units.GetCodeValue() or ""):
        return []
    database = getattr(slicer, "dicomDatabase", None)
    files = [database.fileForInstance(uid) if database else "" for uid in uids]
    if not all(file and Path(file).is_file() for file in files) or (
        not uids and units and "Bq" in (units.GetCodeValue() or "")
    ):
        raise InputError(
            f"'{volume.GetName()}' is not in SUV, and its DICOM files are not in Slicer's database "
            "to "
            "convert it from. Import the series again."
        )
    return files
