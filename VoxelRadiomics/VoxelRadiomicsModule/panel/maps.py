"""Choosing features, computing their maps, and flipping through them."""

from typing import Any

import qt
from slicer.i18n import tr as _

from VoxelRadiomicsLib.config.catalogue import MAP_FEATURES, family_of
from VoxelRadiomicsLib.config.filter_options import BUILT_IN_FILTERS
from VoxelRadiomicsLib.config.forecast import in_words
from VoxelRadiomicsLib.config.settings import Settings, merged
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.panel.inputs import Chosen
from VoxelRadiomicsModule.panel.section import Section
from VoxelRadiomicsModule.panel.widgets import cellsOf, fillTable, setLabel
from VoxelRadiomicsModule.results import Result
from VoxelRadiomicsModule.watching import Watcher


class MapsSection(Section):
    def setup(self) -> None:
        ui = self.ui
        self.parameters.bind(ui, "mapImage radius spacing binWidth binCount mapSearch")
        self._items: dict[str, Any] = {}
        # PythonQt may delete an item that Python no longer refers to.
        families = self._families = dict[str, Any]()
        for name in (*MAP_FEATURES, *(f"filter_{name}" for name in BUILT_IN_FILTERS)):
            if (family := family_of(name)) not in families:
                families[family] = qt.QTreeWidgetItem(ui.featureTree, [family])
                families[family].setFlags(families[family].flags() | qt.Qt.ItemIsAutoTristate)
            self._items[name] = qt.QTreeWidgetItem(families[family], [name.partition("_")[2]])
        self._listed = ""
        self._preview = Watcher(self.showPreview, 250)
        self.panel.watchers.append(self._preview)
        ui.featureTree.connect("itemChanged(QTreeWidgetItem*,int)", self.onTicked)
        self.on(ui.mapTable, "itemSelectionChanged()", self.onMapChosen)
        self.onWork(ui.computeButton, self.onCompute)

    def settingsOf(self, chosen: Chosen, **options: Any) -> Settings:
        """Return an image's preset, with the grid and bins that the user set."""
        ui = self.ui
        stated = {
            "radius": ui.radius,
            "spacing": ui.spacing,
            "bin_width": ui.binWidth,
            "bin_count": ui.binCount,
        }
        given = {name: box.value or None for name, box in stated.items()}
        return Settings.from_dict(merged(chosen.options, given) | options)

    def _request(self) -> tuple[Chosen, Settings]:
        chosen = self.panel.inputs.imageIn(self.ui.mapImage)
        return chosen, self.settingsOf(chosen, features=self._ticked())

    def _ticked(self) -> list[str]:
        return [name for name, item in self._items.items() if item.checkState(0) == qt.Qt.Checked]

    def refresh(self) -> None:
        ui = self.ui
        self.panel.inputs.offerImages("mapImage")
        chosen = self.panel.inputs.chosen().get(ui.mapImage.currentData)
        usual = Settings(features=chosen.options.get("features") if chosen else None).maps
        stored = self.parameters.text("features")
        for name, item in self._items.items():
            isTicked = name in (stored.split(",") if stored else usual)
            item.setCheckState(0, qt.Qt.Checked if isTicked else qt.Qt.Unchecked)
        table = self.parameters.node("maps")
        ui.mapResults.visible = bool(table)
        if table:
            if self._listed != f"{table.GetID()} {table.GetTable().GetMTime()}":
                self._listed = f"{table.GetID()} {table.GetTable().GetMTime()}"
                fillTable(
                    ui.mapTable, (_("Map"), _("ROI mean")), cellsOf(table, "feature", "mean")[1]
                )
                ui.mapTable.selectRow(0)
            ui.mapsOutOfDate.visible = Result(table).isOutOfDate
            for row in range(ui.mapTable.rowCount):
                name = ui.mapTable.item(row, 0).text()
                ui.mapTable.setRowHidden(row, ui.mapSearch.text.lower() not in name.lower())
        self._preview.trigger()

    def showPreview(self) -> None:
        try:
            chosen, settings = self._request()
            found = self.logic.preview(chosen.volume, chosen.roi, settings)
        except InputError as error:
            setLabel(self.ui.previewLabel, str(error))
            return
        text = _("{maps} maps in a window of {window} mm, with {levels} grey levels: {time}.")
        window = " \u00d7 ".join(f"{mm:.3g}" for mm in found["window_mm"])
        levels, time = found["grey_levels"] or "?", in_words(found["seconds"])
        setLabel(
            self.ui.previewLabel,
            text.format(maps=len(settings.maps), window=window, levels=levels, time=time),
        )

    def onTicked(self) -> None:
        # A family's tick reaches its features one by one, so the panel must not answer in between.
        if not self.parameters.isQuiet:
            with self.parameters.quietly():
                self.parameters.update({"features": ",".join(self._ticked()) or "none"})
            self._preview.trigger()

    def onCompute(self) -> None:
        chosen, settings = self._request()
        extras = self.panel.mri.extras(chosen, settings.to_dict())
        job = self.logic.computeMaps(chosen.volume, chosen.roi, settings, **extras, wait=False)
        self.panel.work.follow(
            job,
            lambda maps: self.parameters.update(
                {"maps": self.logic.tableOf(next(iter(maps.values())))}
            ),
        )

    def onMapChosen(self) -> None:
        item = self.ui.mapTable.item(self.ui.mapTable.currentRow(), 0)
        if item and (node := Result(self.parameters.node("maps")).maps.get(item.text())):
            self.logic.showMap(node)
