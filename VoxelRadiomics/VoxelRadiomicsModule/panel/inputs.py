"""The top of the panel: the images, each with its kind, and the ROI."""

from collections.abc import Callable
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.panel.choices import ROWS, Choices
from VoxelRadiomicsModule.panel.context import Context
from VoxelRadiomicsModule.panel.widgets import loadForm, nodeIn, offer, offerNodes
from VoxelRadiomicsModule.scene import kinds, rois
from VoxelRadiomicsModule.scene.nodes import Node, nodesOf
from VoxelRadiomicsModule.scene.results import KEY


def _sourcesOfClass(*classNames: str) -> list[Node]:
    nodes = [node for name in classNames for node in nodesOf(name) if node.GetClassName() == name]
    return [node for node in nodes if not node.GetHideFromEditors()]


def sourceImages() -> list[Node]:
    """Return the scalar volumes that are not maps."""
    return [own for own in _sourcesOfClass("vtkMRMLScalarVolumeNode") if not own.GetAttribute(KEY)]


def masks() -> list[Node]:
    """Return the segmentations and labelmaps."""
    return _sourcesOfClass("vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode")


def pointLists() -> list[Node]:
    """Return the point lists."""
    return _sourcesOfClass("vtkMRMLMarkupsFiducialNode")


class Inputs:
    """A row for each image, and one for the shared ROI."""

    def __init__(self, context: Context, choices: Choices, ui: Any) -> None:
        self._context = context
        self._parameters = context.parameters
        self._choices = choices
        self._ui = ui
        self.furtherKinds: Callable[[], list[str]] = list
        """Returns the names that the chosen model gives its images."""
        self._backButton: Any = None
        self._watcher = context.watcher(context.refresh, 100)
        self._rows = [self._addRow(place) for place in range(ROWS)]
        self._connectRoi(ui.roi, ui.segment, "")
        context.bind(ui.ownRois)
        context.onClick(ui.editButton, self._onEdit)

    def _addRow(self, place: int) -> Any:
        widget, row = loadForm("ImageRow")
        widget.objectName = f"row{place}"
        self._ui.rowsGroup.layout().addWidget(widget)
        self._context.onChange(row.volume, lambda _: self._onVolume(place, nodeIn(row.volume)))
        self._context.onChange(row.kind, partial(self._onKind, place))
        self._context.onClick(row.addButton, lambda: self._parameters.update({"rows": place + 2}))
        self._connectRoi(row.ownRoi, row.ownSegment, f"image{place}.")
        return widget, row

    def _connectRoi(self, node: Any, segment: Any, prefix: str) -> None:
        def onNode(_: str) -> None:
            self._parameters.update({f"{prefix}roi": nodeIn(node), f"{prefix}segment": None})

        self._context.onChange(node, onNode)
        self._context.onChange(
            segment, lambda own: self._parameters.update({f"{prefix}segment": own})
        )

    def refresh(self) -> None:
        images = sourceImages()
        regions = masks()
        used = [own.place + 1 for own in self._choices.images()]
        count = max([int(self._parameters.text("rows", "1")), *used])
        for place, (widget, row) in enumerate(self._rows):
            widget.visible = place < count
            if place >= count:
                continue
            volume = self._parameters.node(f"image{place}.volume")
            row.imageLabel.text = _("Image {0}:").format(place + 1) if count > 1 else _("Image:")
            offerNodes(row.volume, images, volume, _("None"))
            self._offerKinds(row.kind, volume)
            row.addButton.enabled = bool(volume) and place + 1 == count < ROWS
            row.roiGroup.visible = bool(volume) and self._choices.hasOwnRois
            self._offerRoi(row.ownRoi, row.ownSegment, f"image{place}.", _("The shared ROI"))
        self._offerRoi(self._ui.roi, self._ui.segment, "", _("None"))
        self._watcher.watch([*images, *regions, *pointLists()], rois.CHANGE_EVENTS)

    def _offerKinds(self, combo: Any, volume: Node) -> None:
        kind = kinds.kindOf(volume) if volume else None
        names = [*kinds.KINDS, *self.furtherKinds(), *filter(None, [kind])]
        unknown = {} if kind else {"": _("Kind?") if volume else ""}
        offer(combo, unknown | {name: name for name in names}, kind)
        combo.enabled = bool(volume)

    def _offerRoi(self, node: Any, segment: Any, prefix: str, none: str) -> None:
        roi = self._choices.roiAt(prefix)
        offerNodes(node, masks(), roi.node, none)
        unknown = {} if roi.segment else {"": _("Segment?") if roi.node else ""}
        offer(segment, unknown | rois.segmentsOf(roi.node), roi.segment)
        segment.enabled = bool(roi.node)

    def _onVolume(self, place: int, volume: Node) -> None:
        self._parameters.update({f"image{place}.volume": volume, "rows": None})
        # The views must not go on showing the last patient under this one's name.
        shown = self._context.logic.display.picture
        chosen = [own.volume for own in self._choices.images()]
        if chosen and any(image not in chosen for image in shown.images):
            self.showImages()

    def showImages(self) -> None:
        """Show the chosen images, and no map."""
        chosen = self._choices.images()
        regions = [own.roi.node for own in chosen if own.roi.node]
        self._context.logic.display.showImages([own.volume for own in chosen], regions)

    def _onKind(self, place: int, kind: str) -> None:
        kinds.setKind(self._parameters.node(f"image{place}.volume"), kind or None)

    def _onEdit(self) -> None:
        images = self._choices.images()
        if not images:
            raise InputError(_("Choose an image to draw on first."))
        shared = self._choices.roiAt("")
        users = [own for own in images if own.roi == shared] or images
        given = shared.node, shared.segment or None
        node, segment = self._context.logic.editRoi(users[-1].volume, given)
        self._parameters.update({"roi": node, "segment": segment})
        if self._backButton is None:
            self._backButton = qt.QPushButton(_("Back to VoxelRadiomics"))
            self._backButton.objectName = "backToVoxelRadiomics"
            self._backButton.connect(
                "clicked()", lambda: slicer.util.selectModule("VoxelRadiomics")
            )
            slicer.util.getModuleWidget("SegmentEditor").layout.insertWidget(0, self._backButton)

    def removeBackButton(self) -> None:
        """Leave Segment Editor as it was."""
        if self._backButton is not None:
            self._backButton.hide()
            self._backButton.deleteLater()
            self._backButton = None
