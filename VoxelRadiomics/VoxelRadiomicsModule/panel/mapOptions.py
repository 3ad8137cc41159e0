"""The Maps tab's image, its settings and its features. Each control shows the value in force."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from VoxelRadiomicsLib.config.catalogue import MAP_FEATURES, family_of
from VoxelRadiomicsLib.config.filter_options import BUILT_IN_FILTERS
from VoxelRadiomicsLib.config.meanings import meaning_of
from VoxelRadiomicsLib.config.modalities import MODALITIES
from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.panel.choices import Choices, Chosen, offerImages
from VoxelRadiomicsModule.panel.context import Context
from VoxelRadiomicsModule.panel.widgets import offer, setValue
from VoxelRadiomicsModule.scene.results import Result

_NO_FEATURE = "none"
_STARTING_BIN_WIDTH = 1.0
_STARTING_BIN_COUNT = 32
"""What each box starts at when the user changes from the one way of binning to the other."""


def settingsInWords(settings: Mapping[str, Any], withWindow: bool = True) -> str:
    """Return the settings that the panel can change, in one line."""
    if not settings:
        return _("settings not recorded")
    spacing = settings["spacing"]
    unit = MODALITIES[settings["modality"]].unit or ""
    parts = [_("radius {radius}").format(**settings)] if withWindow else []
    if spacing == "native":
        parts.append(_("the image's own voxels"))
    else:
        sizes = spacing if isinstance(spacing, list | tuple) else [spacing]
        parts.append(_("{0} mm voxels").format(" \u00d7 ".join(f"{mm:g}" for mm in sizes)))
    if settings["bin_width"]:
        parts.append(_("bins of {0:g} {1}").format(settings["bin_width"], unit).strip())
    else:
        parts.append(_("{bin_count} bins").format(**settings))
    if settings["bias_correction"]:
        parts.append("N4")
    if settings["normalisation"] != "none":
        parts.append(_("normalised by {normalisation}").format(**settings))
    if settings["conventions"] != "ibsi":
        parts.append(_("PyRadiomics' conventions"))
    return ", ".join(parts)


class MapOptions:
    def __init__(self, context: Context, choices: Choices, ui: Any) -> None:
        self._context = context
        self._parameters = context.parameters
        self._choices = choices
        self._ui = ui
        self._items = self._plantFeatureTree()
        context.bind(ui.mapImage)
        for name in ("preset", "radius", "spacing", "binWidth", "binCount"):
            context.onChange(getattr(ui, name), partial(self._onOption, name))
        context.onChange(ui.binning, lambda name: self._onOption(name, getattr(ui, name).value))
        context.onClick(ui.resetButton, self._onReset)
        ui.featureTree.connect("itemChanged(QTreeWidgetItem*,int)", self._onTicked)

    def _plantFeatureTree(self) -> dict[str, Any]:
        # PythonQt may delete an item that Python no longer refers to, so the families are kept.
        self._families: dict[str, Any] = {}
        items = {}
        for name in (*MAP_FEATURES, *(f"filter_{name}" for name in BUILT_IN_FILTERS)):
            family = family_of(name)
            if family not in self._families:
                branch = qt.QTreeWidgetItem(self._ui.featureTree, [family])
                branch.setFlags(branch.flags() | qt.Qt.ItemIsAutoTristate)
                self._families[family] = branch
            items[name] = qt.QTreeWidgetItem(self._families[family], [name.partition("_")[2]])
            items[name].setToolTip(0, meaning_of(name))
            items[name].setCheckState(0, qt.Qt.Unchecked)
        return items

    @property
    def _chosen(self) -> Chosen | None:
        return self._choices.imageIn(self._ui.mapImage)

    def image(self) -> Chosen:
        """Return the image to work on."""
        if self._chosen is None:
            raise InputError(_("Choose an image first."))
        return self._chosen

    def settings(self) -> Settings:
        """Return its settings, with the features that are ticked."""
        stored = self._parameters.text("features")
        features = [] if stored == _NO_FEATURE else stored.split(",")
        return self._choices.settingsOf(self.image(), features if stored else None)

    def differenceFrom(self, result: Result, withWindow: bool = True) -> str:
        """Say so if the controls no longer show what a result was made with."""
        if self._chosen is None or self._chosen.kind is None:
            return ""
        if result.lead is not self._chosen.volume:
            return _("This is of {case}, not of the image above.").format(case=result.facts.case)
        now = settingsInWords(self._choices.settingsOf(self._chosen).to_dict(), withWindow)
        if now == settingsInWords(result.facts.settings, withWindow):
            return ""
        return _("Made with other settings than the present ones.")

    def refresh(self) -> None:
        ui = self._ui
        wanted = self._parameters.text("mapImage")
        offerImages(ui.mapImage, self._choices.images(), wanted)
        chosen = self._chosen if self._chosen and self._chosen.kind else None
        settings = self._choices.settingsOf(chosen) if chosen else Settings()
        for control in (ui.preset, ui.radius, ui.spacing, ui.binning, ui.binWidth, ui.binCount):
            control.enabled = bool(chosen)
        presets = {
            "": _("Standard"),
            "decision-map": _("Decision map"),
            "decision-map-paper": _("Decision-map paper"),
            "visual-words": _("Visual words"),
        }
        offer(ui.preset, presets, self._choices.option(chosen, "preset") if chosen else "")
        setValue(ui.radius, settings.radius)
        setValue(ui.spacing, settings.spacing if isinstance(settings.spacing, float) else 0.0)
        binnings = {"binWidth": _("Bin width"), "binCount": _("Number of bins")}
        offer(ui.binning, binnings, "binWidth" if settings.bin_width else "binCount")
        ui.binWidth.visible = bool(settings.bin_width)
        ui.binCount.visible = not settings.bin_width
        setValue(ui.binWidth, settings.bin_width or _STARTING_BIN_WIDTH)
        setValue(ui.binCount, settings.bin_count or _STARTING_BIN_COUNT)
        stored = self._parameters.text("features")
        ticked = stored.split(",") if stored else settings.maps
        for name, item in self._items.items():
            item.setCheckState(0, qt.Qt.Checked if name in ticked else qt.Qt.Unchecked)

    def _onOption(self, name: str, value: Any) -> None:
        # A width and a count exclude each other.
        replaced = {"binWidth": None, "binCount": None} if name.startswith("bin") else {}
        self._choices.setOptions(self.image(), replaced | {name: value})

    def _onReset(self) -> None:
        options = dict.fromkeys(("radius", "spacing", "binWidth", "binCount"))
        self._choices.setOptions(self.image(), options)
        self._parameters.update({"features": None})

    def _onTicked(self) -> None:
        if self._context.isQuiet:
            return
        # A family's tick reaches its features one by one, so the panel must not answer in between.
        ticked = [name for name, item in self._items.items() if item.checkState(0) == qt.Qt.Checked]
        self._parameters.update({"features": ",".join(ticked) or _NO_FEATURE})
        self._context.refreshSoon()
