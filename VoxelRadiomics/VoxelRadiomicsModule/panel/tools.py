"""Whole-region features, PET corrections and the robustness study."""

from slicer.i18n import tr as _

from VoxelRadiomicsLib.config.catalogue import DIRECTIONAL_AGGREGATIONS
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.panel.section import Section
from VoxelRadiomicsModule.panel.widgets import cellsOf, fillTable, openReport, pathIn, reportIn
from VoxelRadiomicsModule.volumes import Node


class ToolsSection(Section):
    def setup(self) -> None:
        ui = self.ui
        self.parameters.bind(ui, "toolImage aggregation fwhm robustImage across robustOut")
        self.onWork(ui.featuresButton, self.onFeatures)
        self.onWork(
            ui.partialVolumeButton,
            lambda: self.panel.work.follow(
                self.logic.correctPartialVolume(self._pet(), ui.fwhm.value, wait=False)
            ),
        )
        self.onWork(
            ui.suvButton,
            lambda: self.panel.work.follow(self.logic.convertToSuv(self._pet(), wait=False)),
        )
        self.onWork(ui.robustButton, self.onRobustness)
        self.onClick(ui.robustReportButton, lambda: openReport(ui.robustOut))
        ui.toolTable.visible = False

    def refresh(self) -> None:
        self.panel.inputs.offerImages("toolImage")
        for key, names in (
            ("aggregation", ("3d_averaged", *DIRECTIONAL_AGGREGATIONS, "all")),
            ("across", ("aggregations", "readers", "radii")),
            ("robustImage", self.panel.cohort.facts["images"]),
        ):
            self.parameters.offer(key, {name: name for name in names})
        self.ui.robustReportButton.enabled = reportIn(self.ui.robustOut) is not None

    def _pet(self) -> Node:
        chosen = self.panel.inputs.imageIn(self.ui.toolImage)
        if chosen.options["modality"] != "pet":
            raise InputError(_("This is for PET. Choose an image of that kind."))
        return chosen.volume

    def _showTable(self, node: Node, *headers: str) -> None:
        fillTable(self.ui.toolTable, *cellsOf(node, *headers), wide=len(headers) - 1)
        self.ui.toolTable.visible = True

    def onFeatures(self) -> None:
        chosen = self.panel.inputs.imageIn(self.ui.toolImage)
        settings = self.panel.maps.settingsOf(chosen, features=None)
        extras = self.panel.mri.extras(chosen, chosen.options)
        job = self.logic.regionFeatures(
            chosen.volume,
            chosen.roi,
            settings,
            self.ui.aggregation.currentData,
            **extras,
            wait=False,
        )
        self.panel.work.follow(
            job, lambda node: self._showTable(node, "feature", "value", "aggregation")
        )

    def onRobustness(self) -> None:
        ui, cohort = self.ui, self.panel.cohort
        table, out = cohort.path(), pathIn(ui.robustOut, _("a folder for the results"))
        job = self.logic.runRobustness(
            table,
            ui.robustImage.currentData,
            out,
            across=ui.across.currentData,
            segment=cohort.segment(),
            wait=False,
        )
        self.panel.work.follow(
            job, lambda node: self._showTable(node, "feature", "icc", "category")
        )
