"""Running a study, its headline results, and the list of patients to review."""

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from VoxelRadiomicsLib.config.presets import PRESETS
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.panel.section import FileFacts, Section
from VoxelRadiomicsModule.panel.widgets import fillTable, openReport, pathIn, reportIn, setLabel

METRIC_NAMES = {"auc": "AUC", "c_index": "C-index"}


class StudySection(Section):
    def setup(self) -> None:
        ui = self.ui
        self.parameters.bind(
            ui, "outcome time studyPreset out positive clinical permutations seed settingsFile"
        )
        self._results = FileFacts(
            self.panel, lambda path: self.logic.readResults(str(Path(path).parent), wait=False)
        )
        self._shown: Any = None
        self._images: list[str] = []
        self.on(ui.studyImages, "itemChanged(QListWidgetItem*)", self.onImagesTicked)
        self.onWork(ui.runButton, self.onRun)
        self.onClick(ui.copyButton, self.onCopy)
        self.onClick(ui.reportButton, lambda: openReport(ui.out))
        self.panel.work.needsWorker.append(ui.reviewTable)
        self.on(ui.reviewTable, "cellClicked(int,int)", self.onReview)

    def refresh(self) -> None:
        ui, facts = self.ui, self.panel.cohort.facts
        columns = {name: name for name in facts["columns"]}
        self.parameters.offer("outcome", {"": _("Choose a column")} | columns)
        self.parameters.offer("time", {"": _("None: a binary outcome")} | columns)
        self.parameters.offer("studyPreset", {name: name for name in PRESETS})
        if self._images != facts["images"]:
            self._images = facts["images"]
            ui.studyImages.clear()
            ui.studyImages.addItems(self._images)
        leftOut = self.parameters.text("imagesLeftOut").split(",")
        for row, name in enumerate(self._images):
            ui.studyImages.item(row).setCheckState(
                qt.Qt.Unchecked if name in leftOut else qt.Qt.Checked
            )
        ui.reportButton.visible = reportIn(ui.out) is not None
        results = self._results.follow(
            Path(ui.out.currentPath, "metrics.csv") if ui.out.currentPath else ""
        )
        setLabel(ui.studyLabel, _headline(results) if results else self._results.problem)
        if results is not self._shown:
            self._shown = results
            self._listPatients(results["predictions"] if results else [])

    def _listPatients(self, rows: list[dict[str, Any]]) -> None:
        table, score = (
            self.ui.reviewTable,
            "decision_value" if rows and "time" in rows[0] else "probability",
        )
        keys = "patient_id", "outcome", f"held_out_{score}", score
        table.sortingEnabled = False
        fillTable(
            table,
            (_("Patient"), _("Outcome"), _("Held out"), _("Fitted")),
            ([row[k] for k in keys] for row in rows),
        )
        table.sortByColumn(0, qt.Qt.AscendingOrder)
        table.sortingEnabled = True

    def _ticked(self) -> list[str]:
        items = (self.ui.studyImages.item(row) for row in range(len(self._images)))
        return [item.text() for item in items if item.checkState() == qt.Qt.Checked]

    def onImagesTicked(self) -> None:
        self.parameters.update(
            {"imagesLeftOut": ",".join(n for n in self._images if n not in self._ticked())}
        )

    def options(self) -> dict[str, Any]:
        """Return the study's options that the user has set."""
        ui = self.ui
        if self._images and not self._ticked():
            raise InputError(_("Tick at least one image for the study."))
        options = {
            "outcome": ui.outcome.currentData,
            "time": ui.time.currentData,
            "preset": ui.studyPreset.currentIndex and ui.studyPreset.currentData,
            "images": self._ticked() != self._images and self._ticked(),
            "segment": self.panel.cohort.segment(),
            "positive": ui.positive.text.strip(),
            "clinical": ui.clinical.text.strip(),
            "permutations": ui.permutations.value,
            "seed": ui.seed.value,
            "settings": ui.settingsFile.currentPath,
        }
        return {name: value for name, value in options.items() if value}

    def _places(self) -> tuple[str, str]:
        return self.panel.cohort.path(), pathIn(self.ui.out, _("a folder for the results"))

    def onRun(self) -> None:
        if self.logic.patient and self.logic.patient.edits():
            raise InputError(
                _(
                    "The loaded patient has unsaved edits, which the study would miss. "
                    "Save them first."
                )
            )
        job = self.logic.runStudy(
            *self._places(), **self.options(), overwrite=self.ui.overwrite.checked, wait=False
        )
        self.ui.overwrite.checked = False
        self.panel.work.follow(job, self._offerReview)

    def _offerReview(self, results: dict[str, Any]) -> None:
        self.parameters.update({"model": Path(results["folder"], "model.json")})
        self.ui.reviewSection.collapsed = False

    def onCopy(self) -> None:
        slicer.app.clipboard().setText(self.logic.commandLine(*self._places(), **self.options()))

    def onReview(self) -> None:
        table = self.ui.reviewTable
        self.panel.cohort.load(table.item(table.currentRow(), 0).text(), self.ui.out.currentPath)


def _headline(results: dict[str, Any]) -> str:
    """Give the least optimistic validation of each model and baseline, then the equation."""
    first, lines = results["metrics"][0], []
    for row in results["metrics"]:
        if (row["validation"], row["metric"]) == (first["validation"], first["metric"]):
            interval = f" ({row['low']:.2f} to {row['high']:.2f})" if row["low"] is not None else ""
            lines.append(
                f"{row['model']}: {row['validation']} {METRIC_NAMES[row['metric']]} "
                f"{row['value']:.3f}{interval}"
            )
    lines.append(_("Score = ") + results["equation"])
    lines += [_("Left out: {0}. {1}").format(*failure) for failure in results["failures"].items()]
    return "\n".join(lines)
