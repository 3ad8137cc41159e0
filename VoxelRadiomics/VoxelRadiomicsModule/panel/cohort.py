"""The cohort table: making it, checking it, and stepping through its patients."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from VoxelRadiomicsLib.config.forecast import in_words
from VoxelRadiomicsModule.panel.section import FileFacts, Section
from VoxelRadiomicsModule.panel.widgets import pathIn, setLabel, valuesIn
from VoxelRadiomicsModule.studyLogic import LoadedPatient

_EMPTY: dict[str, list[str]] = {"patients": [], "images": [], "columns": []}


class CohortSection(Section):
    def setup(self) -> None:
        ui = self.ui
        self.parameters.bind(ui, "cohort sheet segmentNames")
        self._table = FileFacts(self.panel, lambda path: self.logic.openCohort(path, wait=False))
        self._listed: list[str] = []
        self.panel.work.needsWorker.append(ui.patientList)
        self.on(ui.patientList, "activated(int)", lambda: self.step(0))
        self.onWork(ui.previousButton, lambda: self.step(-1))
        self.onWork(ui.nextButton, lambda: self.step(1))
        self.onWork(ui.saveEditsButton, self.onSave)
        self.onWork(ui.checkButton, self.onCheck)
        self.onWork(ui.addPatientButton, self.onAdd)
        self.onWork(ui.buildButton, self.onBuild)
        ui.findings.visible = False
        self.logic.onTableEdited = self._useTable

    @property
    def facts(self) -> dict[str, list[str]]:
        """The table's patients, images and other columns."""
        return self._table.value or _EMPTY

    def path(self) -> str:
        """Return the table's path."""
        return pathIn(self.ui.cohort, _("a cohort table"))

    def segment(self) -> str | None:
        """Return the accepted names of the tumour, if any were given."""
        return self.ui.segmentNames.text.strip() or None

    def refresh(self) -> None:
        ui, text = self.ui, ""
        if self._table.follow(ui.cohort.currentPath):
            text = _("{count} patients with {images}.").format(
                count=len(self.facts["patients"]), images=", ".join(self.facts["images"])
            )
        setLabel(ui.cohortLabel, text or self._table.problem)
        if self._listed != self.facts["patients"]:
            self._listed = self.facts["patients"]
            ui.patientList.clear()
            ui.patientList.addItems(self._listed)
        if self.panel.work.job is None:
            loaded = self.logic.patient.id if self.logic.patient else None
            ui.patientList.currentIndex = (
                self._listed.index(loaded) if loaded in self._listed else -1
            )

    def step(self, by: int) -> None:
        if 0 <= (place := self.ui.patientList.currentIndex + by) < len(self._listed):
            self.load(self._listed[place])

    def load(self, patient: str, results: str | None = None) -> None:
        """Load a patient, having asked what to do with the present one's unsaved edits."""
        box, answer = qt.QMessageBox, None
        if self.logic.patient and self.logic.patient.edits():
            answer = slicer.util.messageBox(
                _("Save the edits to {patient}?").format(patient=self.logic.patient.id),
                standardButtons=box.Save | box.Discard | box.Cancel,
                textFormat=qt.Qt.PlainText,
            )
            if answer not in (box.Save, box.Discard):
                return
        edits = "refuse" if answer is None else "save" if answer == box.Save else "discard"
        job = self.logic.loadPatient(
            self.path(), patient, results, segment=self.segment(), edits=edits, wait=False
        )
        self.panel.work.follow(job, self._showPatient)

    def _showPatient(self, patient: LoadedPatient) -> None:
        self.panel.inputs.choose(patient.images, patient.rois)
        self.parameters.update({"fat": next(iter(patient.fat.values()), None)})
        self.panel.decision.show(patient.decisionMap)

    def _useTable(self, path: str) -> None:
        self.parameters.update({"cohort": path})

    def onSave(self) -> None:
        self.panel.work.follow(self.logic.savePatient(wait=False))

    def _showFindings(self, lines: list[str]) -> None:
        self.ui.findings.plainText, self.ui.findings.visible = "\n".join(lines), bool(lines)

    def onCheck(self) -> None:
        def show(found: dict[str, Any]) -> None:
            time = _("Features should take {time}.").format(time=in_words(found["seconds"]))
            self._showFindings([*(found["findings"] or [_("No problem found.")]), time])

        self.panel.work.follow(
            self.logic.checkCohort(self.path(), **self.panel.study.options(), wait=False), show
        )

    def onAdd(self) -> None:
        images = self.panel.inputs.byName()
        job = self.logic.addPatient(
            self.path(),
            self.ui.patientId.text.strip(),
            {name: own.volume for name, own in images.items()},
            {name: own.roi for name, own in images.items()},
            fat={name: self.panel.mri.fatOf(own) for name, own in images.items()},
            cells=valuesIn(self.ui.patientValues.text),
            wait=False,
        )
        self.panel.work.follow(job, self._useTable)

    def onBuild(self) -> None:
        table = self.path()
        if folder := qt.QFileDialog.getExistingDirectory(None, _("The folder of images")):
            job = self.logic.buildCohort(
                folder, table, self.ui.sheet.currentPath or None, self.segment(), wait=False
            )
            self.panel.work.follow(job, self._showFindings)
