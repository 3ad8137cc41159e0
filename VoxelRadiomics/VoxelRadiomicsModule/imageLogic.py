"""The logic for one image: maps, whole-region features and corrections.

An ROI is a segmentation or labelmap node of one segment, or a pair of a node and a segment's name.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from VoxelRadiomicsLib.cohort.image_facts import facts_of_scan
from VoxelRadiomicsLib.config.forecast import expected_seconds
from VoxelRadiomicsLib.files.fat_spheres import read_spheres, spheres_json
from VoxelRadiomicsLib.images import fat as fatLibrary
from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsLib.images.masks import align
from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule import layouts, rois, spheres, volumes
from VoxelRadiomicsModule.baseLogic import BaseLogic, Exchange, SettingsLike, settingsOf
from VoxelRadiomicsModule.jobs import Steps
from VoxelRadiomicsModule.overlays import makeOverlay, showAsImage
from VoxelRadiomicsModule.results import Result, addTable, fileUnder
from VoxelRadiomicsModule.volumes import Node

_STATISTICS = ("feature", "mean", "sd", "minimum", "maximum", "voxels", "undefined_voxels")


class ImageLogic(BaseLogic):
    """Settings are a `VoxelRadiomicsLib.Settings`, or a dictionary of its options."""

    _copied: tuple[Any, Any] = (None, None)

    def _imageOf(self, volume: Node) -> Any:
        """Keep the last copy, since dragging a sphere asks for it many times a second."""
        key = volume.GetID(), volumes.gridOf(volume), volume.GetImageData().GetMTime()
        if self._copied[0] != key:
            self._copied = key, volumes.imageOf(volume)
        return self._copied[1]

    def editRoi(self, volume: Node, roi: Any = None) -> tuple[Node, str]:
        """Open Segment Editor on an ROI, and return it. A labelmap is copied; None is a new one."""
        node, segment = roi if isinstance(roi, tuple) else (roi, None)
        if node is None:
            node = rois.addRoi(
                f"{volume.GetName()} ROI",
                np.zeros(volumes.gridOf(volume).shape, bool),
                volumes.gridOf(volume),
                "Tumour",
                volume,
            )
        elif not node.IsA("vtkMRMLSegmentationNode"):
            mask = rois.maskOf(rois.roiOf((node, segment)), volume)
            node, segment = (
                rois.addRoi(f"{node.GetName()} ROI", mask.voxels, mask.grid, "Tumour", volume),
                None,
            )
        elif not rois.segmentsOf(node):
            node.GetSegmentation().AddEmptySegment("", "Tumour")
        own = rois.roiOf((node, segment))
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
        editor.SetAndObserveSegmentationNode(own.node)
        editor.SetAndObserveSourceVolumeNode(volume)
        editor.SetSelectedSegmentID(own.segment)
        return own

    def preview(self, volume: Node, roi: Any, settings: SettingsLike = None) -> dict[str, Any]:
        """Return the window in mm, the grey levels (None if not yet known) and the seconds."""
        options, grid = settingsOf(settings), volumes.gridOf(volume)
        scan = Scan(self._imageOf(volume), align(rois.maskOf(rois.roiOf(roi), volume), grid))
        isRescaled = options.normalisation != "none" or (
            options.modality == "pet" and volumes.dicomSources(volume)
        )
        found = facts_of_scan(scan, options.with_options(bin_count=32) if isRescaled else options)
        return {
            "window_mm": [
                (2 * options.radius + 1) * mm for mm in options.spacing_for(grid.spacing)
            ],
            "grey_levels": options.bin_count if isRescaled else found.grey_levels,
            "seconds": expected_seconds(found.map_voxels, options),
        }

    def computeMaps(
        self,
        volume: Node,
        roi: Any,
        settings: SettingsLike = None,
        *,
        fat: Any = None,
        body: Any = None,
        wait: bool = True,
    ) -> Any:
        """Return overlay volumes by feature, and show the first. `tableOf` has their means."""

        def steps(exchange: Exchange) -> Steps:
            options, own = settingsOf(settings), rois.roiOf(roi)
            spec = exchange.scan(volume, own, options.modality == "pet", fat, body)
            inputs = [(volume, own, rois.fingerprint(own, volume))]
            found = yield from exchange.call("featureMaps", spec=spec, settings=asdict(options))
            table = addTable(
                f"{volume.GetName()} maps",
                _STATISTICS,
                [[row[key] for key in _STATISTICS] for row in found["maps"]],
            )
            result = Result.create(table, "maps", inputs, {"settings": options.to_dict()})
            try:
                yield from self._addMaps(exchange, result, found)
            except BaseException:
                result.remove()
                raise
            for other in Result.all("maps")[:-1]:
                if (
                    other.inputs == result.inputs
                    and other.facts["settings"] == result.facts["settings"]
                ):
                    other.remove()
            return result.maps

        return self._start(steps, wait)

    def _addMaps(self, exchange: Exchange, result: Result, found: dict[str, Any]) -> Steps:
        grid, volume = (
            Grid(**{key: tuple(value) for key, value in found["grid"].items()}),
            result.inputs[0][0],
        )
        voxels, table = (
            np.load(exchange.folder / "voxels.npy"),
            np.load(exchange.folder / "table.npy", "r"),
        )
        array = np.full(grid.shape, np.nan, np.float32)
        for place, row in enumerate(found["maps"]):
            array.reshape(-1)[voxels] = table[place]
            node = volumes.addVolume(f"{volume.GetName()} {row['feature']}", array, grid, volume)
            makeOverlay(node, "sequential", row["window"], row["feature"].partition("_")[2])
            result.add(row["feature"], node)
            if place == 0:
                layouts.showOver(volume, node, frame=True)
            exchange.job.stage, exchange.job.share = "Adding maps", place / len(table)
            yield

    def showMap(self, node: Node) -> None:
        """Show a feature map over its source."""
        layouts.showOver(Result.of(node).inputs[0][0], node)

    def tableOf(self, node: Node) -> Node:
        """Return the table that goes with a feature map or a decision map."""
        return Result.of(node).table

    def regionFeatures(
        self,
        volume: Node,
        roi: Any,
        settings: SettingsLike = None,
        aggregations: Any = "3d_averaged",
        *,
        fat: Any = None,
        body: Any = None,
        wait: bool = True,
    ) -> Any:
        """Return a table node of the whole-region IBSI features."""

        def steps(exchange: Exchange) -> Steps:
            options, own = settingsOf(settings), rois.roiOf(roi)
            spec = exchange.scan(volume, own, options.modality == "pet", fat, body)
            inputs = [(volume, own, rois.fingerprint(own, volume))]
            found = yield from exchange.call(
                "regionFeatures", spec=spec, settings=asdict(options), aggregations=aggregations
            )
            return Result.create(
                addTable(f"{volume.GetName()} features", *found), "features", inputs, {}
            ).table

        return self._start(steps, wait)

    def normalise(
        self,
        volume: Node,
        roi: Any,
        settings: SettingsLike,
        *,
        fat: Any = None,
        body: Any = None,
        wait: bool = True,
    ) -> Any:
        """Return a new volume with the settings' `bias_correction` and `normalisation` applied."""

        def steps(exchange: Exchange) -> Steps:
            spec = exchange.scan(volume, roi, False, fat, body)
            path = yield from exchange.call(
                "normalised", spec=spec, settings=asdict(settingsOf(settings))
            )
            return self._addDerived(volume, "normalised", path, "")

        return self._start(steps, wait)

    def correctPartialVolume(self, volume: Node, fwhm: float, *, wait: bool = True) -> Any:
        """Return a new PET volume, deconvolved by Van Cittert's method for a blur of `fwhm` mm."""
        return self._correctPet(volume, f"PVC {fwhm:g} mm", fwhm, {}, wait)

    def convertToSuv(
        self,
        volume: Node,
        weightKg: float | None = None,
        doseMbq: float | None = None,
        *,
        wait: bool = True,
    ) -> Any:
        """Return a PET from the DICOM browser as a new volume in SUV. Other calls convert too."""
        return self._correctPet(
            volume, "SUV", None, {"weight_kg": weightKg, "dose_mbq": doseMbq}, wait
        )

    def _correctPet(
        self, volume: Node, suffix: str, fwhm: float | None, dose: dict[str, Any], wait: bool
    ) -> Any:
        def steps(exchange: Exchange) -> Steps:
            spec = exchange.scan(volume, None, True) | {"dose": dose}
            if not (fwhm or spec["dicom"]):
                raise InputError(
                    f"'{volume.GetName()}' is in SUV already, or was not loaded through the DICOM "
                    "browser."
                )
            path = yield from exchange.call("corrected", spec=spec, fwhm=fwhm)
            return self._addDerived(volume, suffix, path, "PET")

        return self._start(steps, wait)

    def _addDerived(self, source: Node, suffix: str, path: str, modality: str) -> Node:
        node = volumes.addVolume(f"{source.GetName()} {suffix}", *volumes.readImage(path), source)
        showAsImage(node, modality)
        fileUnder(node, source)
        layouts.showOver(node)
        return node

    def addFatSpheres(
        self, volume: Node, path: str | None = None, radius: float | None = None
    ) -> Node:
        """Return a new point list for fat spheres, empty or read from a .mrk.json or .fcsv file."""
        points = spheres.addPointList(volume, read_spheres(path, radius) if path else ())
        spheres.setRadius(points, radius or fatLibrary.DEFAULT_RADIUS)
        self.measureFat(volume, points)
        return points

    def placeFatSpheres(self, points: Node | None) -> None:
        """Let clicks in the slice views drop spheres into a list. None ends that."""
        application = slicer.app.applicationLogic()
        interaction = application.GetInteractionNode()
        if points:
            application.GetSelectionNode().SetReferenceActivePlaceNodeClassName(
                points.GetClassName()
            )
            application.GetSelectionNode().SetActivePlaceNodeID(points.GetID())
            interaction.SetPlaceModePersistence(1)
        interaction.SetCurrentInteractionMode(
            interaction.Place if points else interaction.ViewTransform
        )

    def measureFat(self, volume: Node, points: Node, roi: Any = None) -> dict[str, Any]:
        """Redraw the spheres. Returns the pooled mean and SD before N4, and each one's reading."""
        image, own = self._imageOf(volume), spheres.spheresOf(points, volume)
        tumour = None if roi is None else rois.maskOf(rois.roiOf(roi), volume)
        readings = fatLibrary.read_each_sphere(image, own, tumour)
        spheres.draw(points, [reading.flag for reading in readings])
        usable = [sphere for sphere, reading in zip(own, readings, strict=True) if reading.voxels]
        values = fatLibrary.fat_values(image, usable) if usable else np.array([np.nan])
        return {"mean": float(values.mean()), "sd": float(values.std()), "spheres": readings}

    def saveFatSpheres(self, volume: Node, points: Node, path: str) -> None:
        """Write the spheres, with their radii, as a .mrk.json that a T1_fat column accepts."""
        Path(path).write_text(spheres_json(spheres.spheresOf(points, volume)))
