"""The logic for a cohort: its table, its patients one by one, the study and its review."""

import os
import shlex
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule import layouts, rois, spheres, volumes
from VoxelRadiomicsModule.baseLogic import Exchange
from VoxelRadiomicsModule.jobs import Steps
from VoxelRadiomicsModule.modelLogic import ModelLogic
from VoxelRadiomicsModule.overlays import showAsImage
from VoxelRadiomicsModule.results import Result, addTable, removeNodes
from VoxelRadiomicsModule.volumes import Node


@dataclass
class LoadedPatient:
    """The nodes of a patient of a cohort, each keyed by the image's name."""

    id: str
    table: str
    """The cohort table, which changes to its edited copy when edits are first saved."""
    images: dict[str, Node] = field(default_factory=dict)
    rois: dict[str, Node] = field(default_factory=dict)
    fat: dict[str, Node] = field(default_factory=dict)
    decisionMap: Node = None
    masks: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """By the table's header: the first image that uses the mask, and the segment's name."""
    saved: dict[str, Any] = field(default_factory=dict)

    def state(self) -> dict[str, Any]:
        """Return what can be edited, by the table's header. A deleted node has nothing to save."""
        state: dict[str, Any] = {}
        for header, (name, _) in self.masks.items():
            if (node := self.rois[name]).GetScene() and self.images[name].GetScene():
                state[header] = [
                    rois.fingerprint(rois.Roi(node, key), self.images[name])
                    for key in rois.segmentsOf(node)
                ]
        for name, points in self.fat.items():
            if points.GetScene() and (own := spheres.spheresOf(points, self.images[name])):
                state[f"{name}_fat"] = own
        return state

    def edits(self) -> list[str]:
        """Return the headers of what has changed since it was loaded or saved."""
        return [header for header, now in self.state().items() if now != self.saved.get(header)]


class VoxelRadiomicsLogic(ModelLogic):
    """All that the panel does. Study options are those of `VoxelRadiomicsLib.run_study`."""

    patient: LoadedPatient | None = None
    """The patient that `loadPatient` loaded last."""

    def __init__(self) -> None:
        super().__init__()
        self.onTableEdited: Callable[[str], None] = lambda table: None

    def _onSceneChanged(self) -> None:
        if self.patient and not any(volume.GetScene() for volume in self.patient.images.values()):
            self.patient = None
        super()._onSceneChanged()

    def openCohort(self, table: str, *, wait: bool = True) -> Any:
        """Return a table's patients, images and other columns."""
        return self._start(lambda exchange: exchange.call("readCohort", path=str(table)), wait)

    def buildCohort(
        self,
        folder: str,
        table: str,
        sheet: str | None = None,
        segment: str | None = None,
        *,
        wait: bool = True,
    ) -> Any:
        """Write a table of the images in a folder, and return what deserves a look."""
        return self._start(
            lambda exchange: exchange.call(
                "buildCohort", source=str(folder), out=str(table), sheet=sheet, segment=segment
            ),
            wait,
        )

    def checkCohort(self, table: str, *, wait: bool = True, **options: Any) -> Any:
        """Return the check's findings, each image's details, and the expected seconds."""
        return self._start(
            lambda exchange: exchange.call("checkCohort", path=str(table), options=options), wait
        )

    def addPatient(
        self,
        table: str,
        patient: str,
        images: Mapping[str, Node],
        roi: Any,
        *,
        fat: Mapping[str, Any] | None = None,
        cells: Mapping[str, Any] | None = None,
        wait: bool = True,
    ) -> Any:
        """Save the scene's patient beside a table, new or not. Returns the table with the row."""

        def steps(exchange: Exchange) -> Steps:
            files = {}
            for name, volume in images.items():
                files[f"{name}_image"] = exchange.scan(volume, None, name == "PET")
                files[f"{name}_mask"] = {
                    "image": exchange.mask(roi[name] if isinstance(roi, Mapping) else roi, volume)
                }
                if (own := (fat or {}).get(name)) is not None:
                    files[f"{name}_fat"] = {"fat": exchange.fat(own, volume)}
            if len({volume.GetTransformNodeID() for volume in images.values()}) != 1:
                raise InputError(
                    "A patient needs at least one volume, and all under the same transform. "
                    "Harden theirs first."
                )
            texts = {header: str(value) for header, value in (cells or {}).items()}
            return (
                yield from exchange.call(
                    "savePatient",
                    path=str(table),
                    patient=patient,
                    files=files,
                    cells=texts,
                    isNew=True,
                )
            )

        return self._start(steps, wait)

    def loadPatient(
        self,
        table: str,
        patient: str,
        results: str | None = None,
        *,
        segment: str | None = None,
        edits: str = "refuse",
        wait: bool = True,
    ) -> Any:
        """Replace the loaded patient with another, with the maps from a study's `results` folder.

        Unsaved edits of the one who leaves are refused, unless `edits` is "save" or "discard".
        """

        def steps(exchange: Exchange) -> Steps:
            path = str(table)
            if self.patient and self.patient.edits() and edits != "discard":
                if edits != "save":
                    raise InputError(
                        f"{self.patient.id} has unsaved edits. Save them, or pass edits='discard'."
                    )
                isSame, saved = (
                    self.patient.table == path,
                    (yield from self._save(exchange, self.patient)),
                )
                path = saved if isSame else path
            before = self.patient.state() if self.patient else {}
            found = yield from exchange.call(
                "loadPatient",
                path=path,
                patient=patient,
                results=results and str(results),
                segment=segment,
            )
            if self.patient and self.patient.state() != before:
                raise InputError(
                    f"{self.patient.id} was edited while {patient} was loading, so it stays."
                )
            self._unload()
            self.patient = self._addPatientNodes(LoadedPatient(patient, path), found)
            return self.patient

        return self._start(steps, wait)

    def _unload(self) -> None:
        if not self.patient:
            return
        images = [volume for volume in self.patient.images.values() if volume.GetScene()]
        for result in Result.all():
            if any(volume in images for volume, _ in result.inputs):
                result.remove()
        models = [
            model
            for points in self.patient.fat.values()
            if points.GetScene()
            for model in spheres.modelsOf(points)
        ]
        removeNodes([*models, *self.patient.fat.values(), *self.patient.rois.values(), *images])
        self.patient, self._copied = None, (None, None)

    def _addPatientNodes(self, patient: LoadedPatient, found: dict[str, Any]) -> LoadedPatient:
        # PET comes first and CT last, so that the map is shown over the anatomy.
        for name in sorted(found["images"], key=lambda name: (name != "PET") + (name == "CT")):
            own = found["images"][name]
            volume = patient.images[name] = volumes.addVolume(
                f"{patient.id} {name}", *volumes.readImage(own["image"])
            )
            showAsImage(volume, name)
            if own["header"] in patient.masks:
                patient.rois[name] = patient.rois[patient.masks[own["header"]][0]]
            elif mask := found["masks"].get(own["header"]):
                patient.rois[name] = rois.addRoi(
                    f"{patient.id} {own['header']}",
                    *volumes.readImage(mask["mask"]),
                    "Tumour",
                    volume,
                )
                patient.masks[own["header"]] = name, mask["segment"]
                if name == "PET":  # Its outline would otherwise pass for the anatomical one.
                    patient.rois[name].GetSegmentation().GetNthSegment(0).SetColor(0.34, 0.71, 0.91)
            if "spheres" in own:
                patient.fat[name] = spheres.addPointList(volume, own["spheres"])
                self.measureFat(volume, patient.fat[name])
        patient.saved = patient.state()
        if "prediction" in found:
            owned = {name: rois.roiOf(node) for name, node in patient.rois.items()}
            inputs = [
                (patient.images[name], roi, rois.fingerprint(roi, patient.images[name]))
                for name, roi in owned.items()
            ]
            patient.decisionMap = self._addPrediction(found["prediction"], inputs, patient.id)
        elif patient.images:
            layouts.showLinked(
                list(patient.images.values()),
                focus=[*patient.images.values(), *patient.rois.values()][-1],
            )
        return patient

    def addFatSpheres(
        self, volume: Node, path: str | None = None, radius: float | None = None
    ) -> Node:
        """As for any volume; a loaded patient's spheres are also saved with the edits."""
        points = super().addFatSpheres(volume, path, radius)
        if self.patient:
            self.patient.fat |= {
                name: points for name, own in self.patient.images.items() if own is volume
            }
        return points

    def savePatient(self, *, wait: bool = True) -> Any:
        """Save the loaded patient's edits as new files. Returns the table that names them."""
        if not (patient := self.patient):
            raise InputError("No patient of a cohort is loaded.")
        return self._start(lambda exchange: self._save(exchange, patient), wait)

    def _save(self, exchange: Exchange, patient: LoadedPatient) -> Steps:
        state, files = patient.state(), {}
        for header in patient.edits():
            if header in patient.masks:
                name, segment = patient.masks[header]
                files[header] = {
                    "image": exchange.mask(patient.rois[name], patient.images[name]),
                    "segment": segment,
                }
            else:
                name = header.removesuffix("_fat")
                files[header] = {"fat": exchange.fat(patient.fat[name], patient.images[name])}
        if files:
            patient.table = yield from exchange.call(
                "savePatient",
                path=patient.table,
                patient=patient.id,
                files=files,
                cells={},
                isNew=False,
            )
            patient.saved = state
            self.onTableEdited(patient.table)
        return patient.table

    def runStudy(self, table: str, out: str, *, wait: bool = True, **options: Any) -> Any:
        """Run a study, or resume one. Returns its metrics, equation, predictions and failures."""
        return self._start(
            lambda exchange: exchange.call(
                "runStudy", path=str(table), out=str(out), options=options
            ),
            wait,
        )

    def readResults(self, out: str, *, wait: bool = True) -> Any:
        """Return what `runStudy` did, from a study's folder."""
        return self._start(lambda exchange: exchange.call("readResults", out=str(out)), wait)

    def commandLine(self, table: str, out: str, **options: Any) -> str:
        """Return the terminal command that runs the same study."""
        words = ["voxelradiomics", "run", str(table), "--out", str(out)]
        for name, value in options.items():
            flag = f"--{name.replace('_', '-')}"
            if isinstance(value, bool):
                words += [flag] * value
            elif value not in (None, "", [], ()):
                words += [
                    flag,
                    ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value),
                ]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def runRobustness(
        self, table: str, image: str, out: str, *, wait: bool = True, **options: Any
    ) -> Any:
        """Run the robustness study, with its report in `out`. Returns the ratings' table node."""

        def steps(exchange: Exchange) -> Steps:
            found = yield from exchange.call(
                "runRobustness", path=str(table), image=image, out=str(out), options=options
            )
            return addTable(f"{image} robustness", *found)

        return self._start(steps, wait)
