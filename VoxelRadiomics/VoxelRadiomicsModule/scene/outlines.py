"""Keeping segmentations from covering a map, and giving them their look back afterwards."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from VoxelRadiomicsModule.scene.nodes import Node, nodesOf, storedJson, storeJson
from VoxelRadiomicsModule.scene.results import KEY

_BEFORE = "VoxelRadiomics.Before"


@dataclass(frozen=True)
class _Before:
    """What was changed of a segmentation's look."""

    wasHidden: bool
    wasEmptied: bool


def _usersSegmentations() -> list[Node]:
    nodes = nodesOf("vtkMRMLSegmentationNode")
    return [node for node in nodes if node.GetDisplayNode() and not node.GetAttribute(KEY)]


def showOnly(wanted: Sequence[Node]) -> None:
    """Outline some segmentations and hide all others, which may be other patients'."""
    for node in _usersSegmentations():
        restore(node)
        _change(node, hide=node not in wanted)


def outlineNewcomers() -> None:
    """Outline the segmentations that have come since `showOnly`."""
    for node in _usersSegmentations():
        if not node.GetDisplayNode().GetAttribute(_BEFORE):
            _change(node, hide=False)


def _change(node: Node, hide: bool) -> None:
    display = node.GetDisplayNode()
    before = _Before(
        wasHidden=hide and bool(display.GetVisibility()),
        wasEmptied=bool(display.GetVisibility2DFill()),
    )
    modifying = display.StartModify()
    storeJson(display, _BEFORE, asdict(before))
    display.SetVisibility2DFill(False)
    if hide:
        display.SetVisibility(False)
    display.EndModify(modifying)


def restore(node: Node) -> None:
    """Undo what was done to one segmentation."""
    display = node.GetDisplayNode()
    stored = display and storedJson(display, _BEFORE)
    if not stored:
        return
    before = _Before(**stored)
    modifying = display.StartModify()
    display.RemoveAttribute(_BEFORE)
    if before.wasHidden:
        display.SetVisibility(True)
    if before.wasEmptied:
        display.SetVisibility2DFill(True)
    display.EndModify(modifying)


def restoreAll() -> None:
    """Undo what was done to any segmentation."""
    for node in _usersSegmentations():
        restore(node)
