"""Fat spheres, the body mask, and a normalised copy of an MRI."""

from collections.abc import Mapping
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule import rois, spheres
from VoxelRadiomicsModule.panel.inputs import Chosen
from VoxelRadiomicsModule.panel.section import Section
from VoxelRadiomicsModule.panel.widgets import fillTable, setLabel
from VoxelRadiomicsModule.volumes import Node
from VoxelRadiomicsModule.watching import Watcher

_POINT_FILES = "Point lists (*.mrk.json *.fcsv)"


class MriSection(Section):
    def setup(self) -> None:
        ui = self.ui
        self.parameters.bind(ui, "body fat fatRadius")
        self._points, self._mode = Watcher(self.showSpheres, 40), Watcher(self.showMode, 0)
        self.panel.watchers += [self._points, self._mode]
        self.on(ui.fatRadius, "valueChanged(double)", self.onRadius)
        self.onClick(ui.placeButton, self.onPlace)
        self.onClick(ui.deleteSphereButton, self.onDelete)
        self.onClick(ui.loadSpheresButton, self.onLoad)
        self.onClick(ui.saveSpheresButton, self.onSave)
        self.onWork(ui.normaliseButton, self.onNormalise)

    def image(self) -> Chosen | None:
        """Return this section's MRI: the one to normalise by fat, or T1, or the first."""
        images = [
            own for own in self.panel.inputs.chosen().values() if own.options["modality"] == "mr"
        ]
        return min(
            images,
            key=lambda own: (own.options["normalisation"] != "fat", own.name != "T1"),
            default=None,
        )

    def fatOf(self, chosen: Chosen) -> Node:
        """Return the fat that was chosen for an image, if any."""
        return self.ui.fat.currentNode() if chosen == self.image() else None

    def extras(self, chosen: Chosen, options: Mapping[str, Any]) -> dict[str, Node]:
        """Return the fat and the body mask, where an image's settings use them."""
        byFat = options.get("normalisation") == "fat"
        if byFat and not self.fatOf(chosen):
            raise InputError(_("Place fat spheres first, under 'MRI normalisation'."))
        body = self.ui.body.currentNode() if options.get("bias_correction") else None
        return {"fat": self.fatOf(chosen) if byFat else None, "body": body}

    def _pointList(self) -> Node:
        fat = self.ui.fat.currentNode()
        return fat if fat and fat.IsA("vtkMRMLMarkupsNode") else None

    def refresh(self) -> None:
        chosen, points = self.image(), self._pointList()
        self.ui.mriControls.visible = chosen is not None
        text = _("For {name}. Its row above chooses N4 and the reference.")
        setLabel(
            self.ui.mriLabel,
            text.format(name=chosen.volume.GetName())
            if chosen
            else _("Choose an MRI above, and set its kind."),
        )
        self.ui.deleteSphereButton.enabled = self.ui.saveSpheresButton.enabled = bool(points)
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        self._mode.watch([interaction], [interaction.InteractionModeChangedEvent])
        self._points.watch([points], spheres.CHANGE_EVENTS)
        self._points.trigger()

    def showMode(self) -> None:
        application, points = slicer.app.applicationLogic(), self._pointList()
        interaction = application.GetInteractionNode()
        isOurs = (
            bool(points) and application.GetSelectionNode().GetActivePlaceNodeID() == points.GetID()
        )
        self.ui.placeButton.checked = (
            isOurs and interaction.GetCurrentInteractionMode() == interaction.Place
        )

    def showSpheres(self) -> None:
        chosen, points, rows, text = self.image(), self._pointList(), [], ""
        if chosen and points:
            try:
                hasRoi = rois.fingerprint(rois.Roi(*chosen.roi), chosen.volume)
                found = self.logic.measureFat(chosen.volume, points, chosen.roi if hasRoi else None)
            except InputError as error:
                text = str(error)
            else:
                for index, own in zip(spheres.placed(points), found["spheres"], strict=True):
                    rows.append(
                        (index + 1, spheres.radiusOf(points, index), own.mean, own.sd, own.flag)
                    )
                text = _("Pooled mean {mean:.4g}, SD {sd:.4g}.").format(**found) if rows else ""
        table, selected = self.ui.sphereTable, self._selected()
        fillTable(table, ("#", "mm", _("Mean"), _("SD"), _("Flag")), rows, wide=4)
        if selected is not None and len(rows) > selected:
            table.selectRow(selected)
        setLabel(self.ui.fatLabel, text)

    def _selected(self) -> int | None:
        items = self.ui.sphereTable.selectedItems()
        return int(items[0].row()) if items else None

    def onRadius(self) -> None:
        if points := self._pointList():
            spheres.setRadius(points, self.ui.fatRadius.value)
            if (row := self._selected()) is not None:
                spheres.setRadius(points, self.ui.fatRadius.value, spheres.placed(points)[row])

    def _add(self, path: str | None) -> Node:
        chosen = self.image()
        assert chosen is not None
        points = self.logic.addFatSpheres(chosen.volume, path, self.ui.fatRadius.value)
        place = next(place for place, own in self.panel.inputs.chosen().items() if own == chosen)
        # As in a study, where a T1_fat column means N4 and the fat reference.
        self.parameters.update(
            {
                "fat": points,
                f"image{place}.normalisation": "fat",
                f"image{place}.biasCorrection": True,
            }
        )
        return points

    def onPlace(self) -> None:
        self.ui.sphereTable.clearSelection()
        self.logic.placeFatSpheres(
            (self._pointList() or self._add(None)) if self.ui.placeButton.checked else None
        )

    def onDelete(self) -> None:
        if (row := self._selected()) is None:
            raise InputError(_("Select a sphere in the table first."))
        self.ui.sphereTable.clearSelection()
        self._pointList().RemoveNthControlPoint(spheres.placed(self._pointList())[row])

    def onLoad(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(None, _("Load fat spheres"), "", _POINT_FILES):
            self._add(path)

    def onSave(self) -> None:
        path = qt.QFileDialog.getSaveFileName(
            None, _("Save fat spheres"), "fat.mrk.json", "Point list (*.mrk.json)"
        )
        if path and (chosen := self.image()):
            self.logic.saveFatSpheres(chosen.volume, self._pointList(), path)

    def onNormalise(self) -> None:
        chosen = self.image()
        assert chosen is not None
        if chosen.options["normalisation"] == "none" and not chosen.options["bias_correction"]:
            raise InputError(_("Choose N4 or a reference in the image's row first."))
        extras = self.extras(chosen, chosen.options)
        self.panel.work.follow(
            self.logic.normalise(chosen.volume, chosen.roi, chosen.options, **extras, wait=False)
        )
