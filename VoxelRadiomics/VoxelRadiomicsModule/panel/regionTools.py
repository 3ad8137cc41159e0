"""The Maps tab's other work on its image: region features, habitats and corrections of PET."""

from typing import Any

from slicer.i18n import tr as _

from VoxelRadiomicsLib.config.catalogue import DIRECTIONAL_AGGREGATIONS
from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.panel.choices import Choices
from VoxelRadiomicsModule.panel.context import Context
from VoxelRadiomicsModule.panel.mapOptions import MapOptions, settingsInWords
from VoxelRadiomicsModule.panel.strip import resultToReport, warningAbout
from VoxelRadiomicsModule.panel.widgets import Table, setNote
from VoxelRadiomicsModule.panel.work import Work
from VoxelRadiomicsModule.scene.facts import FEATURES
from VoxelRadiomicsModule.scene.nodes import Node, rowsOf


class RegionTools:
    def __init__(
        self, context: Context, choices: Choices, work: Work, options: MapOptions, ui: Any
    ) -> None:
        self._context = context
        self._logic = context.logic
        self._choices = choices
        self._work = work
        self._options = options
        self._ui = ui
        self._table = Table(ui.featureTable)
        context.bind(ui.aggregation)
        context.bind(ui.fwhm)
        work.connect(ui.featuresButton, self._onFeatures)
        work.connect(ui.partialVolumeButton, self._onPartialVolume)
        work.connect(ui.divideButton, self._onDivide)
        work.connect(ui.suvButton, self._onSuv)

    def refresh(self) -> None:
        ui = self._ui
        aggregations = ("3d_averaged", *DIRECTIONAL_AGGREGATIONS, "all")
        self._context.offer(ui.aggregation, {name: name for name in aggregations})
        result = resultToReport(FEATURES, None, self._choices)
        ui.featureTable.visible = bool(result)
        if result is None:
            setNote(ui.featuresLabel, "")
            return
        rows = rowsOf(result.table, "feature", "value", "aggregation")
        self._table.fill((_("Feature"), _("Value"), _("Aggregation")), rows)
        warning = warningAbout(result, self._choices)
        warning = warning or self._options.differenceFrom(result, withWindow=False)
        self._table.setGreyed(bool(warning))
        settings = settingsInWords(result.facts.settings, withWindow=False)
        setNote(ui.featuresLabel, f"{warning}\n{result.facts.case}: {settings}".strip())

    def _onFeatures(self) -> None:
        chosen = self._options.image()
        # A preset's features are maps, of which a whole region has only some.
        settings = Settings.from_dict(self._choices.settingsOf(chosen).stated | {"features": None})
        job = self._logic.regionFeatures(
            chosen.volume,
            chosen.knownRoi(),
            settings,
            self._ui.aggregation.currentData,
            **self._choices.referencesOf(chosen, settings),
            wait=False,
        )
        self._work.follow(job)

    def _onDivide(self) -> None:
        images = self._choices.byKind()
        volumes = {name: own.volume for name, own in images.items()}
        roi = self._options.image().knownRoi()
        count = self._ui.habitatCount.value
        job = self._logic.divideTumour(volumes, roi, count if count > 1 else None, wait=False)
        self._work.follow(job)

    def _pet(self) -> Node:
        chosen = self._options.image()
        if chosen.modality != "pet":
            raise InputError(_("This is for PET. Choose an image of that kind."))
        return chosen.volume

    def _onPartialVolume(self) -> None:
        fwhm = self._ui.fwhm.value
        self._work.follow(self._logic.correctPartialVolume(self._pet(), fwhm, wait=False))

    def _onSuv(self) -> None:
        self._work.follow(self._logic.convertToSuv(self._pet(), wait=False))
