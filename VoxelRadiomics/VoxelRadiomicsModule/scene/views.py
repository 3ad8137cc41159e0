"""The slice views: their layout, their layers and their framing.

Only Slicer's own layouts are used. They are in its menu, and any Slicer can open a scene with one.
"""

import xml.etree.ElementTree as ET
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsModule.scene.nodes import Node, idOf, nodesOf
from VoxelRadiomicsModule.scene.overlays import LEGEND_ROOM, fitLegend

_LAYOUTS = slicer.vtkMRMLLayoutNode
FOUR_UP = _LAYOUTS.SlicerLayoutFourUpView
THREE_D = _LAYOUTS.SlicerLayoutOneUp3DView
DICOM_BROWSER = _LAYOUTS.SlicerLayoutDicomBrowserView
GRIDS = {
    1: _LAYOUTS.SlicerLayoutOneUpRedSliceView,
    2: _LAYOUTS.SlicerLayoutSideBySideView,
    4: _LAYOUTS.SlicerLayoutTwoOverTwoView,
    6: _LAYOUTS.SlicerLayoutThreeOverThreeView,
}
"""The layouts of slice views alone, by their number of views."""

_COMPOSITE = slicer.vtkMRMLSliceCompositeNode
_LAYER_FLAGS = (
    _COMPOSITE.ForegroundVolumeFlag | _COMPOSITE.BackgroundVolumeFlag | _COMPOSITE.LabelVolumeFlag
)
_USUAL_ORIENTATIONS = {"Yellow": "Sagittal", "Green": "Coronal"}
_ALL_FLAGS = 2**32 - 1
_SURROUNDINGS = 1.3
"""A framed view is this many times as wide as the tumour."""


@dataclass(frozen=True)
class View:
    """One slice view."""

    slice: Node
    composite: Node

    def show(self, image: Node, overlay: Node, labels: Node, opacity: float) -> None:
        """Set all three layers. A labelmap is outlined, so that it hides no map."""
        composite = self.composite
        modifying = composite.StartModify()
        composite.SetBackgroundVolumeID(idOf(image))
        composite.SetForegroundVolumeID(idOf(overlay))
        composite.SetLabelVolumeID(idOf(labels))
        composite.SetForegroundOpacity(opacity)
        composite.EndModify(modifying)
        self.slice.SetUseLabelOutline(True)
        self.refreshLegends()

    def refreshLegends(self) -> None:
        """Legends follow only a change that is flagged as the user's."""
        self.composite.SetInteractionFlags(_COMPOSITE.ForegroundVolumeFlag)
        self.composite.Modified()
        self.composite.SetInteractionFlags(0)

    def linkTo(self, first: "View") -> None:
        """Scroll, pan and zoom with another view, but keep the layers, which linking would copy."""
        if not self.composite.GetLinkedControl() or self.slice.GetViewGroup():
            self.slice.SetViewGroup(0)
            self.slice.GetSliceToRAS().DeepCopy(first.slice.GetSliceToRAS())
            self.slice.UpdateMatrices()
        self.composite.SetInteractionFlagsModifier(_ALL_FLAGS & ~_LAYER_FLAGS)
        self.composite.SetLinkedControl(True)
        self.composite.SetHotLinkedControl(True)

    def unlink(self) -> None:
        """Undo `linkTo`."""
        self.composite.SetLinkedControl(False)
        self.composite.SetHotLinkedControl(False)
        self.composite.ResetInteractionFlagsModifier()
        name = self.slice.GetLayoutName()
        self.slice.SetOrientation(_USUAL_ORIENTATIONS.get(name.removesuffix("+"), "Axial"))
        if name.endswith("+"):  # Slicer keeps these three in a group.
            self.slice.SetViewGroup(1)

    def centreOn(self, bounds: Array) -> None:
        """Move to the middle of a box, given as its low and high corner."""
        self.slice.JumpSliceByCentering(*bounds.mean(axis=0))

    def zoomTo(self, bounds: Array) -> None:
        """Fit a box, with some of its surroundings, into the part below the legend."""
        axes = slicer.util.arrayFromVTKMatrix(self.slice.GetSliceToRAS())[:3, :2]
        width, height = self.slice.GetDimensions()[:2]
        needed = (bounds[1] - bounds[0]) @ np.abs(axes) * _SURROUNDINGS
        legend = min(LEGEND_ROOM * self._scale, height / 2)
        mmPerPixel = max(needed[0] / width, needed[1] / (height - legend))
        depth = self.slice.GetFieldOfView()[2]
        self.slice.SetFieldOfView(mmPerPixel * width, mmPerPixel * height, depth)
        self.slice.SetXYZOrigin(0, mmPerPixel * legend / 2, 0)

    def fitLegendOf(self, overlay: Node) -> None:
        """Size a map's legend for this view."""
        width, height = self.slice.GetDimensions()[:2]
        fitLegend(overlay, width / self._scale, height / self._scale, self._scale)

    @property
    def _scale(self) -> float:
        """The screen's pixels to each of Qt's."""
        widget = slicer.app.layoutManager().sliceWidget(self.slice.GetLayoutName())
        return float(widget.devicePixelRatioF())


def layoutNode() -> Node:
    """Return the layout node, or None in a Slicer without a main window."""
    manager = slicer.app.layoutManager()
    return manager.layoutLogic().GetLayoutNode() if manager else None


def layout() -> int:
    """Return the present layout's number."""
    return int(layoutNode().GetViewArrangement())


def setLayout(number: int) -> None:
    """Change the layout."""
    if number != layout():
        slicer.app.layoutManager().setLayout(number)


def _viewsOfClass(className: str, number: int) -> list[str]:
    description = layoutNode().GetLayoutDescription(number)
    elements = ET.fromstring(description).iter("view") if description else ()
    return [own.get("singletontag", "") for own in elements if own.get("class") == className]


def viewsIn(number: int) -> list[View]:
    """Return a layout's slice views, in reading order."""
    return _named(_viewsOfClass("vtkMRMLSliceNode", number))


def allViews() -> list[View]:
    """Return the slice views, including those of layouts that were shown earlier."""
    return _named(slicer.app.layoutManager().sliceViewNames())


def _named(names: Any) -> list[View]:
    widgets = filter(None, map(slicer.app.layoutManager().sliceWidget, names))
    return [View(own.mrmlSliceNode(), own.mrmlSliceCompositeNode()) for own in widgets]


def showOnlyIn(display: Node, shown: list[View]) -> None:
    """Limit a display node to some views."""
    wanted = [view.slice.GetID() for view in shown]
    if list(display.GetViewNodeIDs()) != wanted:
        modifying = display.StartModify()
        display.RemoveAllViewNodeIDs()
        for viewId in wanted:
            display.AddViewNodeID(viewId)
        display.EndModify(modifying)


def hasThreeDView() -> bool:
    """Tell whether a 3D view is on show."""
    return bool(_viewsOfClass("vtkMRMLViewNode", layout()))


def aimCameras(bounds: Array) -> None:
    """Point the 3D views at a box, from the direction that each has."""
    centre = bounds.mean(axis=0)
    radius = np.linalg.norm(bounds[1] - bounds[0]) / 2
    for node in nodesOf("vtkMRMLCameraNode"):
        camera = node.GetCamera()
        distance = radius / np.tan(np.radians(camera.GetViewAngle() / 2))
        position = centre - distance * np.array(camera.GetDirectionOfProjection())
        node.SetFocalPoint(centre.tolist())
        node.SetPosition(position.tolist())
        node.SetParallelScale(radius)
        node.ResetClippingRange()


def boundsOf(node: Node) -> Array | None:
    """Return the low and high corner of a node in the world, or None if it is empty."""
    bounds = [0.0] * 6
    node.GetRASBounds(bounds)
    corners = np.reshape(bounds, (3, 2)).T
    return corners if (corners[1] > corners[0]).all() else None


def fitAll() -> None:
    """Show the whole of each view's image."""
    slicer.app.applicationLogic().FitSliceToAll()
