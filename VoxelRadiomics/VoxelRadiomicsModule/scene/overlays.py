"""Showing a map: its colours, window and legend, transparent outside the ROI."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import slicer

from VoxelRadiomicsLib.config.colours import DIVERGING, SEQUENTIAL
from VoxelRadiomicsLib.config.modalities import modality_of_name
from VoxelRadiomicsModule.scene import kinds
from VoxelRadiomicsModule.scene.nodes import Node, nodesOf

LEGEND_ROOM = 60
"""The pixels that the legend takes at the top of a view."""

_PALETTES = {"diverging": DIVERGING, "sequential": SEQUENTIAL, "grey": ("#555555", "#bbbbbb")}
_PALETTE = "VoxelRadiomics.Palette"
_COLOURS = 256
_ANY_NUMBER = 1e30
_LEGEND_FONT_SIZE = 16
_LEGEND_WIDTH = 240
_LEGEND_HEIGHT = 46
_LEGEND_MARGIN = 4
"""In pixels. Slicer fits the text to the box, and this height gives it the size above."""
_SOFT_TISSUE_WIDTH_HU = 400
_SOFT_TISSUE_LEVEL_HU = 40


@dataclass(frozen=True)
class Look:
    """How a map is shown."""

    palette: str
    window: Sequence[float]
    title: str


def makeOverlay(volume: Node, look: Look) -> None:
    """Give a map its display and legend."""
    low, high = look.window
    if high <= low:  # A flat map still needs a window.
        high = low + max(abs(low), 1) * 1e-3
    display = slicer.vtkMRMLScalarVolumeDisplayNode()
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(low, high)
    # NaN fails any threshold, which makes it transparent. Interpolation would spread it.
    display.SetThreshold(-_ANY_NUMBER, _ANY_NUMBER)
    display.ApplyThresholdOn()
    display.SetInterpolate(0)
    display.SetAndObserveColorNodeID(_colourTable(look.palette).GetID())
    slicer.mrmlScene.AddNode(display)
    volume.SetAndObserveDisplayNodeID(display.GetID())
    restyle(volume, look)


def restyle(volume: Node, look: Look) -> None:
    """Change a map's colours and legend. Its window stays as the user may have set it."""
    legend = slicer.modules.colors.logic().AddDefaultColorLegendDisplayNode(volume)
    if legend.GetTitleText() == look.title:
        return  # The user may have chosen other colours, or moved the legend.
    volume.GetDisplayNode().SetAndObserveColorNodeID(_colourTable(look.palette).GetID())
    modifying = legend.StartModify()
    legend.SetTitleText(look.title)
    legend.SetLabelFormat("%.3g")
    legend.SetNumberOfLabels(3)
    legend.SetOrientation(legend.Horizontal)
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetFontFamilyToArial()
        text.SetShadow(False)
        # White on its own black ground can be read over CT and over white PET alike.
        text.SetColor(1, 1, 1)
        text.SetBackgroundColor(0, 0, 0)
        text.SetBackgroundOpacity(0.8)
    legend.EndModify(modifying)


def fitLegend(volume: Node, width: float, height: float, scale: float) -> None:
    """Give a legend the same size in any view. Slicer states it as shares of the view's.

    Args:
        width: Of the view, in the pixels that Qt counts. So is `height`.
        scale: The screen's pixels to each of those.
    """
    legend = slicer.modules.colors.logic().GetColorLegendDisplayNode(volume)
    if legend is None or height <= LEGEND_ROOM:
        return
    modifying = legend.StartModify()
    legend.SetSize(_LEGEND_HEIGHT / height, min(_LEGEND_WIDTH / width, 1))
    legend.SetPosition(0.5, 1 - _LEGEND_MARGIN / height)
    legend.GetTitleTextProperty().SetFontSize(round(_LEGEND_FONT_SIZE * scale))
    legend.Modified()  # Each view would otherwise keep the font size of its last shape.
    legend.EndModify(modifying)


def _colourTable(palette: str) -> Node:
    for node in nodesOf("vtkMRMLColorTableNode"):
        if node.GetAttribute(_PALETTE) == palette:
            return node
    anchors = np.array([list(bytes.fromhex(colour[1:])) for colour in _PALETTES[palette]]) / 255
    places = np.linspace(0, len(anchors) - 1, _COLOURS)
    channels = [np.interp(places, range(len(anchors)), channel) for channel in anchors.T]
    node = slicer.vtkMRMLColorTableNode()
    node.SetName(f"VoxelRadiomics {palette}")
    node.SetAttribute(_PALETTE, palette)
    node.SetTypeToUser()
    node.SetNumberOfColors(_COLOURS)
    for index, rgb in enumerate(np.transpose(channels)):
        node.SetColor(index, str(index), *rgb, 1.0)
    node.GetLookupTable().SetRange(0, _COLOURS - 1)
    return slicer.mrmlScene.AddNode(node)


def showAsImage(volume: Node, kind: str | None) -> None:
    """Give a new image its kind, and the usual window of that."""
    kinds.setKind(volume, kind)
    volume.CreateDefaultDisplayNodes()
    display = volume.GetDisplayNode()
    modality = modality_of_name(kind or "")
    if modality == "ct":
        display.AutoWindowLevelOff()
        display.SetWindowLevel(_SOFT_TISSUE_WIDTH_HU, _SOFT_TISSUE_LEVEL_HU)
    elif modality == "pet":
        display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeInvertedGrey")
