"""Applying a model, and reading its decision map."""

import slicer
from slicer.i18n import tr as _

from VoxelRadiomicsLib.files.tables import is_missing
from VoxelRadiomicsModule.modelLogic import sumOf
from VoxelRadiomicsModule.panel.section import FileFacts, Section
from VoxelRadiomicsModule.panel.widgets import cellsOf, fillTable, pathIn, setLabel, valuesIn
from VoxelRadiomicsModule.results import Result
from VoxelRadiomicsModule.volumes import Node
from VoxelRadiomicsModule.watching import Watcher


class DecisionSection(Section):
    def setup(self) -> None:
        ui = self.ui
        self.parameters.bind(ui, "model clinicalValues threshold thresholdSide")
        self._model = FileFacts(self.panel, lambda path: self.logic.describeModel(path, wait=False))
        self._cursor = Watcher(self.showCursor, 30)
        self.panel.watchers.append(self._cursor)
        self.onWork(ui.applyButton, self.onApply)
        self.onClick(ui.showStability, lambda: self.showStability(ui.showStability.checked))
        self.onClick(ui.reviewStability, lambda: self.showStability(ui.reviewStability.checked))
        self.onClick(ui.thresholdButton, self.onThreshold)
        self.onClick(ui.habitatsButton, lambda: self.logic.habitats(self.map))

    @property
    def imageNames(self) -> list[str]:
        """The images of the chosen model."""
        return list(self._model.value["images"]) if self._model.value else []

    @property
    def map(self) -> Node:
        """The decision map that the section shows."""
        node = self.parameters.node("decisionMap")
        return node if node and node.GetNodeReference("VoxelRadiomicsResult") else None

    def refresh(self) -> None:
        ui, text = self.ui, ""
        self.parameters.offer("thresholdSide", {"above": "\u2265", "below": "\u2264"})
        if model := self._model.follow(ui.model.currentPath):
            text = _("Needs {inputs}.").format(
                inputs=", ".join([*model["required"], *model["columns"]])
            )
        setLabel(ui.modelLabel, text or self._model.problem)
        ui.clinicalValues.visible = bool(model and model["columns"])
        ui.decisionResults.visible = bool(self.map)
        maps = Result.of(self.map).maps if self.map else {}
        for switch in (ui.showStability, ui.reviewStability):
            switch.enabled = "stability" in maps
            switch.checked = switch.enabled and bool(self.parameters.text("stability"))
        ui.habitatsButton.visible, ui.habitatTable.visible = "words" in maps, "shares" in maps
        if "shares" in maps:
            fillTable(
                ui.habitatTable,
                (_("Word"), _("Share"), _("Coefficient")),
                cellsOf(maps["shares"])[1],
            )
        if self.map:
            self._showNumbers()
        self._cursor.watch(
            [_crosshair()], [slicer.vtkMRMLCrosshairNode.CursorPositionModifiedEvent]
        )
        self._cursor.trigger()

    def _showNumbers(self) -> None:
        summary = self.logic.summaryOf(self.map)
        if summary["probability"] is None:
            lines = [_("Log hazard ratio for {outcome}: {decision_value:.3f}").format(**summary)]
        else:
            lines = [_("Probability of {outcome}: {probability:.3f}").format(**summary)]
        if summary["outside_training"]:
            lines.append(_("Outside the training range: ") + ", ".join(summary["outside_training"]))
        if Result.of(self.map).isOutOfDate:
            lines.append(_("Out of date: the ROI has changed."))
        setLabel(self.ui.decisionLabel, "\n".join(lines))
        fillTable(self.ui.sumTable, (_("Whole tumour"), _("Value")), sumOf(summary))

    def showCursor(self) -> None:
        position = [0.0] * 3
        isInView = self.map and _crosshair().GetCursorPositionRAS(position)
        terms = self.logic.contributionsAt(self.map, position) if isInView else {}
        fillTable(self.ui.cursorTable, (_("Under the mouse"), _("Value")), terms.items())

    def show(self, decisionMap: Node) -> None:
        """Make a decision map the present one. Stability stays on from patient to patient."""
        self.parameters.update({"decisionMap": decisionMap})
        if self.ui.showStability.checked:
            self.showStability(True)

    def showStability(self, isOn: bool) -> None:
        self.parameters.update({"stability": isOn or None})
        self.logic.showDecision(self.map, stability=isOn)

    def onApply(self) -> None:
        images, mri = self.panel.inputs.byName(), self.panel.mri
        values = valuesIn(self.ui.clinicalValues.text)
        job = self.logic.applyModel(
            pathIn(self.ui.model, _("a model")),
            {name: own.volume for name, own in images.items()},
            {name: own.roi for name, own in images.items()},
            clinical={name: None if is_missing(value) else value for name, value in values.items()},
            fat={name: mri.fatOf(own) for name, own in images.items()},
            body={
                name: self.ui.body.currentNode()
                for name, own in images.items()
                if own.options["modality"] == "mr"
            },
            wait=False,
        )
        self.panel.work.follow(job, self.show)

    def onThreshold(self) -> None:
        self.logic.thresholdMap(
            self.map, self.ui.threshold.value, self.ui.thresholdSide.currentData == "above"
        )


def _crosshair() -> Node:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
