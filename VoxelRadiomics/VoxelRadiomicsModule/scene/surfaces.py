"""The 3D view: a see-through tumour with one part of it solid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsModule.scene import volumes
from VoxelRadiomicsModule.scene.nodes import Node, nodesOf

_ROLE = "VoxelRadiomics.Surface"
_MOST_VOXELS = 400_000
"""Larger maps are thinned out first, which keeps meshing under a tenth of a second."""
_TUMOUR_COLOUR = (0.95, 0.9, 0.8)
_TUMOUR_OPACITY = 0.25


@dataclass(frozen=True)
class Part:
    """The voxels of a map to show solid."""

    voxels: Array
    colour: Sequence[float]


def show(overlay: Node, part: Part) -> None:
    """Show the voxels where a map has values, and a part of them."""
    tumour = np.isfinite(volumes.voxelsOf(overlay))
    for role, voxels, colour, opacity in (
        ("tumour", tumour, _TUMOUR_COLOUR, _TUMOUR_OPACITY),
        ("part", part.voxels, part.colour, 1.0),
    ):
        model = _modelFor(role)
        model.SetAndObservePolyData(_surfaceOf(voxels, volumes.ijkToRas(overlay)))
        volumes.moveWith(model, overlay)
        model.GetDisplayNode().SetColor(*colour)
        model.GetDisplayNode().SetOpacity(opacity)
        model.GetDisplayNode().SetVisibility(True)


def hide() -> None:
    """Take both out of the 3D view."""
    for model in models():
        model.GetDisplayNode().SetVisibility(False)


def models() -> list[Node]:
    """Return the two models, once they have been needed."""
    return [model for model in nodesOf("vtkMRMLModelNode") if model.GetAttribute(_ROLE)]


def _modelFor(role: str) -> Node:
    for model in models():
        if model.GetAttribute(_ROLE) == role:
            return model
    model = slicer.vtkMRMLModelNode()
    model.SetName(f"VoxelRadiomics {role}")
    model.SetAttribute(_ROLE, role)
    model.SetHideFromEditors(True)
    model.SetSelectable(False)
    slicer.mrmlScene.AddNode(model)
    model.CreateDefaultDisplayNodes()
    return model


def _surfaceOf(voxels: Array, ijkToRas: Array) -> Any:
    if not voxels.any():
        return vtk.vtkPolyData()
    step = math.ceil((voxels.size / _MOST_VOXELS) ** (1 / 3))
    # An empty rim closes the surface where it meets the map's edge.
    image = volumes.filled(vtk.vtkImageData(), np.pad(voxels[::step, ::step, ::step], 1).view("u1"))
    image.SetSpacing(step, step, step)
    image.SetOrigin(-step, -step, -step)
    contour = vtk.vtkDiscreteFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, 1)
    contour.ComputeScalarsOff()
    contour.ComputeNormalsOff()
    smooth = vtk.vtkWindowedSincPolyDataFilter()
    smooth.SetInputConnection(contour.GetOutputPort())
    smooth.SetNumberOfIterations(12)
    smooth.NormalizeCoordinatesOn()
    toRas = vtk.vtkTransform()
    toRas.SetMatrix(ijkToRas.ravel().tolist())
    placed = vtk.vtkTransformPolyDataFilter()
    placed.SetInputConnection(smooth.GetOutputPort())
    placed.SetTransform(toRas)
    normals = vtk.vtkPolyDataNormals()
    normals.SetInputConnection(placed.GetOutputPort())
    normals.SplittingOff()
    normals.SetFlipNormals(bool(np.linalg.det(ijkToRas) < 0))
    normals.Update()
    return normals.GetOutput()
