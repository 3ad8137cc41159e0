"""Fat spheres: a point list for the handles, and models that show true cross-sections."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
import vtk

from VoxelRadiomicsLib.files.fat_spheres import radius_in, radius_note
from VoxelRadiomicsLib.images.fat import DEFAULT_RADIUS, Sphere
from VoxelRadiomicsModule.results import fileUnder, references
from VoxelRadiomicsModule.volumes import RAS_TO_LPS, Node, transformBetween

_RADIUS = "VoxelRadiomics.Radius"
_COLOURS = (0.0, 0.62, 0.45), (0.84, 0.37, 0.0)
CHANGE_EVENTS = (
    slicer.vtkMRMLMarkupsNode.PointModifiedEvent,
    slicer.vtkMRMLMarkupsNode.PointRemovedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
)


def addPointList(volume: Node, spheres: Sequence[Sphere] = ()) -> Node:
    """Add a list that moves with a volume. The spheres are in the volume's own space."""
    points = slicer.mrmlScene.AddNewNodeByClass(
        "vtkMRMLMarkupsFiducialNode", f"{volume.GetName()} fat"
    )
    points.CreateDefaultDisplayNodes()
    points.SetControlPointLabelFormat("%d")
    points.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    points.GetDisplayNode().SetSelectedColor(*_COLOURS[0])
    points.GetDisplayNode().SetGlyphScale(1.5)
    fileUnder(points, volume)
    for centre, radius in spheres:
        index = points.AddControlPoint((RAS_TO_LPS[:3, :3] @ centre).tolist())
        points.SetNthControlPointDescription(index, radius_note(radius))
    return points


def setRadius(points: Node, radius: float, index: int | None = None) -> None:
    """Set one sphere's radius or, without an index, that of the spheres placed from now on."""
    if index is None:
        points.SetAttribute(_RADIUS, repr(radius))
    else:
        points.SetNthControlPointDescription(index, radius_note(radius))


def placed(points: Node) -> list[int]:
    """Return the points that have been put down, leaving out one that still follows the mouse."""
    return [
        n
        for n in range(points.GetNumberOfControlPoints())
        if points.GetNthControlPointPositionStatus(n) == points.PositionDefined
    ]


def radiusOf(points: Node, index: int) -> float:
    """Return a sphere's radius, in mm."""
    return radius_in(points.GetNthControlPointDescription(index)) or float(
        points.GetAttribute(_RADIUS) or DEFAULT_RADIUS
    )


def spheresOf(points: Node, volume: Node) -> list[Sphere]:
    """Return the spheres in a volume's own space."""
    toVolume = transformBetween(points, volume)
    centres = (
        toVolume.TransformPoint(points.GetNthControlPointPosition(n)) for n in placed(points)
    )
    return [
        Sphere((RAS_TO_LPS[:3, :3] @ c).tolist(), radiusOf(points, n))
        for c, n in zip(centres, placed(points), strict=True)
    ]


def modelsOf(points: Node) -> list[Node]:
    """Return the models that draw the list's spheres."""
    return [model for model in references(points, "VoxelRadiomicsSpheres") if model]


def draw(points: Node, flagged: Sequence[Any]) -> None:
    """Draw the spheres, the flagged ones in orange, and make each remember its radius."""
    models = modelsOf(points) or [_addModel(points, colour) for colour in _COLOURS]
    surfaces = [vtk.vtkAppendPolyData() for _ in models]
    for index, flag in zip(placed(points), flagged, strict=True):
        if radius_in(points.GetNthControlPointDescription(index)) is None:
            setRadius(points, radiusOf(points, index), index)
        sphere = vtk.vtkSphereSource()
        sphere.SetCenter(np.array(points.GetNthControlPointPosition(index)))
        sphere.SetRadius(radiusOf(points, index))
        sphere.SetThetaResolution(32)
        sphere.SetPhiResolution(24)
        surfaces[bool(flag)].AddInputConnection(sphere.GetOutputPort())
    for model, surface in zip(models, surfaces, strict=True):
        surface.AddInputData(vtk.vtkPolyData())
        surface.Update()
        model.SetAndObservePolyData(surface.GetOutput())
        model.SetAndObserveTransformNodeID(points.GetTransformNodeID())


def _addModel(points: Node, colour: Sequence[float]) -> Node:
    model = slicer.vtkMRMLModelNode()
    model.SetName(f"{points.GetName()} spheres")
    model.SetHideFromEditors(True)
    model.SetSelectable(False)
    model.SetAttribute("VoxelRadiomics.Spheres", "1")
    slicer.mrmlScene.AddNode(model)
    model.CreateDefaultDisplayNodes()
    model.GetDisplayNode().SetColor(*colour)
    model.GetDisplayNode().SetVisibility2D(True)
    model.GetDisplayNode().SetSliceIntersectionThickness(2)
    points.AddNodeReferenceID("VoxelRadiomicsSpheres", model.GetID())
    return model


def orphanedModels() -> list[Node]:
    """Return the models whose point list has been deleted."""
    used = {
        m.GetID()
        for points in slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
        for m in modelsOf(points)
    }
    return [
        m
        for m in slicer.util.getNodesByClass("vtkMRMLModelNode")
        if m.GetAttribute("VoxelRadiomics.Spheres") and m.GetID() not in used
    ]
