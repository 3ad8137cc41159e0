"""Showing a map: its colours, window and legend, transparent outside the ROI."""

from collections.abc import Sequence

import numpy as np
import slicer

from VoxelRadiomicsLib.config.colours import DIVERGING, SEQUENTIAL
from VoxelRadiomicsModule.volumes import Node

_PALETTES = {"diverging": DIVERGING, "sequential": SEQUENTIAL}


def _colourTable(palette: str) -> Node:
    for node in slicer.util.getNodesByClass("vtkMRMLColorTableNode"):
        if node.GetAttribute("VoxelRadiomics.Palette") == palette:
            return node
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode", f"VoxelRadiomics {palette}")
    node.SetAttribute("VoxelRadiomics.Palette", palette)
    node.SetTypeToUser()
    node.SetNumberOfColors(256)
    anchors = np.array([list(bytes.fromhex(colour[1:])) for colour in _PALETTES[palette]]) / 255
    places = np.linspace(0, len(anchors) - 1, 256)
    modifying = node.StartModify()
    for index, rgb in enumerate(
        zip(*(np.interp(places, range(len(anchors)), c) for c in anchors.T), strict=True)
    ):
        node.SetColor(index, str(index), *rgb, 1.0)
    node.EndModify(modifying)
    node.GetLookupTable().SetRange(0, 255)
    return node


def makeOverlay(volume: Node, palette: str, window: Sequence[float], title: str) -> None:
    """Give a map its display and legend."""
    low, high = window
    display = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeDisplayNode")
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(low, high if high > low else low + max(abs(low), 1) * 1e-3)
    # NaN fails any threshold, which makes it transparent. Interpolation would spread it.
    display.SetThreshold(-1e30, 1e30)
    display.ApplyThresholdOn()
    display.SetInterpolate(0)
    display.SetAndObserveColorNodeID(_colourTable(palette).GetID())
    volume.SetAndObserveDisplayNodeID(display.GetID())
    legend = slicer.modules.colors.logic().AddDefaultColorLegendDisplayNode(volume)
    legend.SetTitleText(title)
    legend.SetLabelFormat("%.3g")
    legend.SetSize(0.12, 0.5)
    legend.SetPosition(0.97, 0.5)
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetFontSize(10)


def showAsImage(volume: Node, name: str) -> None:
    """Give a loaded image the usual window of its modality."""
    volume.CreateDefaultDisplayNodes()
    if name == "CT":
        volume.GetDisplayNode().AutoWindowLevelOff()
        volume.GetDisplayNode().SetWindowLevel(400, 40)
    elif name == "PET":
        volume.GetDisplayNode().SetAndObserveColorNodeID("vtkMRMLColorTableNodeInvertedGrey")
