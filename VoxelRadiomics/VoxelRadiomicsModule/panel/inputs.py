"""The images, each with its kind and preset, and the ROI."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from VoxelRadiomicsLib.config.presets import PRESETS
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule import rois
from VoxelRadiomicsModule.environment import RESOURCES
from VoxelRadiomicsModule.panel.section import Section
from VoxelRadiomicsModule.volumes import Node
from VoxelRadiomicsModule.watching import Watcher

_ROWS = 5
_MODALITIES = {"PET": "pet", "CT": "ct", "T1": "mr", "T2FS": "mr", "MR": "mr"}
_OTHER = "Other"


@dataclass(frozen=True)
class Chosen:
    """One row's image, with all that the logic needs for it."""

    volume: Node
    name: str
    roi: tuple[Node, str]
    options: dict[str, Any]
    """Its settings."""


class InputsSection(Section):
    def setup(self) -> None:
        self._rows = []
        for place in range(_ROWS):
            widget = slicer.util.loadUI(str(RESOURCES / "UI" / "ImageRow.ui"))
            self.ui.rowsGroup.layout().addWidget(widget)
            self._rows.append(row := slicer.util.childWidgetVariables(widget))
            self.parameters.bind(
                row, "volume kind preset biasCorrection normalisation roi segment", f"image{place}."
            )
        self.parameters.bind(self.ui, "roi segment ownRois")
        self.watcher = Watcher(self.panel.refresh)
        self.panel.watchers.append(self.watcher)
        self._segments: dict[Any, dict[str, str]] = {}
        self._backButton: Any = None
        self.onClick(self.ui.editButton, self.onEdit)

    def refresh(self) -> None:
        stored = [self.parameters.text(f"image{place}.kind") for place in range(_ROWS)]
        kinds = filter(None, [_OTHER, *_MODALITIES, *self.panel.decision.imageNames, *stored])
        presets = {
            "": _("Standard"),
            "decision-map": _("Decision map"),
            "decision-map-paper": _("Decision-map paper"),
            "visual-words": _("Visual words"),
        }
        scalings = {
            "none": _("Not normalised"),
            "fat": _("Fat reference"),
            "zscore": _("Tumour z-score"),
        }
        offers = {
            "kind": {kind: kind for kind in kinds},
            "preset": presets,
            "normalisation": scalings,
        }
        used = [place for place, row in enumerate(self._rows) if row.volume.currentNode()]
        for place, row in enumerate(self._rows):
            for name, labels in (
                offers | {"segment": self._segmentsOf(row.roi.currentNode())}
            ).items():
                self.parameters.offer(f"image{place}.{name}", labels)
            row.ImageRow.visible = place <= max(used, default=-1) + 1
            row.kindGroup.visible = place in used
            row.mriGroup.visible = place in used and _MODALITIES.get(row.kind.currentData) == "mr"
            row.roiGroup.visible = place in used and self.ui.ownRois.checked
        self.parameters.offer("segment", self._segmentsOf(self.ui.roi.currentNode()))
        self.watcher.watch(
            [own.roi.currentNode() for own in (self.ui, *self._rows)], rois.CHANGE_EVENTS
        )

    def _segmentsOf(self, node: Node) -> dict[str, str]:
        """Finding a labelmap's labels reads every voxel, so they are kept until it changes."""
        if not (node and node.IsA("vtkMRMLVolumeNode") and node.GetImageData()):
            return rois.segmentsOf(node)
        key = node.GetID(), node.GetImageData().GetMTime()
        if key not in self._segments:
            self._segments[key] = rois.segmentsOf(node)
        return self._segments[key]

    def chosen(self) -> dict[str, Chosen]:
        """Return the rows that have an image, by their place."""
        found = {}
        for place, row in enumerate(self._rows):
            if volume := row.volume.currentNode():
                modality, preset = _MODALITIES.get(row.kind.currentData), row.preset.currentData
                options = PRESETS[preset].for_image(modality) if preset else {}
                if modality == "mr":
                    options["bias_correction"] = row.biasCorrection.checked
                    options["normalisation"] = row.normalisation.currentData
                own = row if self.ui.ownRois.checked and row.roi.currentNode() else self.ui
                roi = own.roi.currentNode(), own.segment.currentData
                found[str(place)] = Chosen(
                    volume, row.kind.currentData, roi, options | {"modality": modality}
                )
        return found

    def offerImages(self, key: str) -> None:
        """Fill another section's list with the chosen images."""
        self.parameters.offer(
            key, {place: own.volume.GetName() for place, own in self.chosen().items()}
        )

    def imageIn(self, combo: Any) -> Chosen:
        """Return the image that such a list is at."""
        if combo.currentData not in self.chosen():
            raise InputError(_("Choose an image first."))
        return self.chosen()[combo.currentData]

    def byName(self) -> dict[str, Chosen]:
        """Return the images by their kind, which is how models and cohorts name them."""
        names = [own.name for own in self.chosen().values()]
        if not names or len(set(names)) < len(names):
            raise InputError(
                _("Choose the images first, and give each a different kind, such as PET or CT.")
            )
        return {own.name: own for own in self.chosen().values()}

    def choose(self, images: Mapping[str, Node], masks: Mapping[str, Node]) -> None:
        """Put a patient in the rows. The last image's ROI becomes the shared one."""
        shared = [None, *masks.values()][-1]
        values = {"roi": shared, "ownRois": any(mask is not shared for mask in masks.values())}
        for place, name in enumerate([*images, *[""] * _ROWS][:_ROWS]):
            own = None if masks.get(name) is shared else masks.get(name)
            row = {"volume": images.get(name), "kind": name, "roi": own}
            values |= {f"image{place}.{key}": value for key, value in row.items()}
        self.parameters.update(values)

    def onEdit(self) -> None:
        images = list(self.chosen().values())
        if not images:
            raise InputError(_("Choose an image to draw on first."))
        volume = ([own for own in images if own.roi[0] is self.ui.roi.currentNode()] or images)[
            -1
        ].volume
        node, segment = self.logic.editRoi(
            volume, (self.ui.roi.currentNode(), self.ui.segment.currentData)
        )
        self.parameters.update({"roi": node, "segment": segment})
        if self._backButton is None:
            self._backButton = qt.QPushButton(_("Back to VoxelRadiomics"))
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
