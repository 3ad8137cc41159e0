"""The documented console calls. The panel makes the same ones.

An ROI is a segmentation or labelmap node of one segment, or a pair of a node and a segment's name.
Settings are a `VoxelRadiomicsLib.Settings` or a dictionary of its options; what they leave out
follows from the volume's kind. A call that takes `wait` returns its result or, with `wait=False`,
a `Job` at once.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.scene import kinds, looks, rois
from VoxelRadiomicsModule.scene.display import Display
from VoxelRadiomicsModule.scene.nodes import Node, addTable
from VoxelRadiomicsModule.scene.parameters import Parameters
from VoxelRadiomicsModule.scene.patient import LoadedPatient
from VoxelRadiomicsModule.scene.results import KEY, Result
from VoxelRadiomicsModule.scene.sources import Source
from VoxelRadiomicsModule.services import commands, demo, drawing
from VoxelRadiomicsModule.services.corrections import CorrectionService
from VoxelRadiomicsModule.services.maps import MapService
from VoxelRadiomicsModule.services.models import ModelService, summaryIn
from VoxelRadiomicsModule.services.patients import PatientService
from VoxelRadiomicsModule.services.settling import SettingsLike, settingsFor
from VoxelRadiomicsModule.services.upkeep import Upkeep
from VoxelRadiomicsModule.worker import environment, messages
from VoxelRadiomicsModule.worker.jobs import Pause, Steps
from VoxelRadiomicsModule.worker.runner import Exchange, Lane, Runner


class VoxelRadiomicsLogic(ScriptedLoadableModuleLogic):
    """Holds the services, and turns the console's loose arguments into their types."""

    def __init__(self) -> None:
        super().__init__()
        self.moduleName = "VoxelRadiomics"
        self.parameters = Parameters(self.getParameterNode)
        self.runner = Runner()
        self.display = Display(self.parameters)
        self.maps = MapService(self.display)
        self.corrections = CorrectionService(self.display)
        self.fat = drawing.FatService()
        self.models = ModelService(self.display)
        self.patients = PatientService(self.display, self.models, self.fat)
        self.upkeep = Upkeep(self.parameters, self.display, self.runner)

    def close(self) -> None:
        """Finish saving edits, then stop all other work and the worker."""
        self.runner.close()
        self.upkeep.close()
        self.display.close()

    def _run(self, steps: Callable[[Exchange], Steps[Any]], lane: Lane, wait: bool) -> Any:
        job = self.runner.start(steps, lane)
        return job.wait() if wait else job

    def _ask(self, request: messages.Request[Any], lane: Lane, wait: bool) -> Any:
        """Return the worker's reply as a dictionary."""

        def steps(exchange: Exchange) -> Steps[dict[str, Any]]:
            return asdict((yield from exchange.call(request)))

        return self._run(steps, lane, wait)

    # Getting ready

    def isInstalled(self) -> bool:
        """Tell whether the worker's packages are installed."""
        return environment.isInstalled()

    def install(self, wheels: str | None = None, *, wait: bool = True) -> Any:
        """Install the worker's packages into a private folder, from a folder of wheels if given."""

        def steps(exchange: Exchange) -> Steps[None]:
            exchange.job.stage = "Installing packages"
            installation = environment.Installation(wheels)
            try:
                while installation.isRunning():
                    yield Pause.WAIT
                installation.finish()
            finally:
                installation.close()

        return self._run(steps, Lane.FILES, wait)

    def warmUp(self) -> None:
        """Start the worker ahead of need, if it is installed and not running."""
        if self.isInstalled() and self.runner.worker.process is None and not self.runner.jobs():
            self.runner.ask(messages.WarmUp(), Lane.BACKGROUND)

    def loadDemo(self, *, wait: bool = True) -> Any:
        """Generate a patient. Returns the volumes by name, the ROI, and a model's path."""
        return self._run(lambda _: demo.loadDemo(self.display), Lane.SCENE, wait)

    def setKind(self, volume: Node, kind: str) -> None:
        """Say that a volume is "PET", "CT", "T1", "T2FS", "MR" or "Other", whatever its name."""
        kinds.setKind(volume, kind)

    def editRoi(self, volume: Node, roi: Any = None) -> tuple[Node, str]:
        """Open Segment Editor on an ROI, and return it. A labelmap is copied; None is a new one."""
        return drawing.editRoi(volume, roi)

    # One image

    def preview(self, volume: Node, roi: Any, settings: SettingsLike = None) -> dict[str, Any]:
        """Return the window in mm, the grey levels (None if not yet known) and the seconds."""
        source = Source.of(volume, roi)
        return asdict(self.maps.preview(volume, source.roi, settingsFor(volume, settings)))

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
        """Compute feature maps, and show one.

        Args:
            fat: For MRI, a list of fat spheres or an ROI in fat to normalise by.
            body: For MRI, the ROI within which N4 fits the bias field.

        Returns:
            A mapping from feature to volume node. A node is made when it is first asked for.
        """
        source = Source.of(volume, roi, fat, body)
        own = settingsFor(volume, settings, hasFat=fat is not None)
        return self._run(
            lambda exchange: self.maps.compute(exchange, source, own), Lane.SCENE, wait
        )

    def showMap(self, node: Node) -> None:
        """Show a map over its image."""
        self.display.showResult(Result.of(node), node.GetAttribute(KEY))

    def tableOf(self, node: Node) -> Node:
        """Return the table that goes with a feature map or a decision map."""
        return Result.of(node).table

    def isOutOfDate(self, node: Node) -> bool:
        """Tell whether anything that a map or a table came from has changed since."""
        return Result.of(node).recheck()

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
        """Return a table node of the whole-region IBSI features. The rest is as `computeMaps`."""
        source = Source.of(volume, roi, fat, body)
        own = settingsFor(volume, settings, hasFat=fat is not None)
        return self._run(
            lambda exchange: self.maps.measureRegion(exchange, source, own, aggregations),
            Lane.SCENE,
            wait,
        )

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
        source = Source.of(volume, roi, fat, body)
        own = settingsFor(volume, settings, hasFat=fat is not None)
        return self._run(
            lambda exchange: self.corrections.normalise(exchange, source, own), Lane.SCENE, wait
        )

    def correctPartialVolume(self, volume: Node, fwhm: float, *, wait: bool = True) -> Any:
        """Return a new PET volume, deconvolved by Van Cittert's method for a blur of `fwhm` mm."""
        return self._run(
            lambda exchange: self.corrections.correctPartialVolume(exchange, volume, fwhm),
            Lane.SCENE,
            wait,
        )

    def convertToSuv(
        self,
        volume: Node,
        weightKg: float | None = None,
        doseMbq: float | None = None,
        uptakeMinutes: float | None = None,
        *,
        wait: bool = True,
    ) -> Any:
        """Return a PET from the DICOM browser as a new volume in SUV. Other calls convert too."""
        dose = Dose(weightKg, doseMbq, uptakeMinutes)
        return self._run(
            lambda exchange: self.corrections.convertToSuv(exchange, volume, dose), Lane.SCENE, wait
        )

    def divideTumour(
        self, images: Mapping[str, Node], roi: Any, count: int | None = None, *, wait: bool = True
    ) -> Any:
        """Return a segmentation of one ROI's habitats: `count` of them, or as many as fit best."""
        own = rois.roiOf(roi)
        return self._run(
            lambda exchange: self.maps.divide(exchange, images, own, count), Lane.SCENE, wait
        )

    def exportMap(
        self, node: Node, folder: str, threshold: float | None = None, *, wait: bool = True
    ) -> Any:
        """Write a map, and its voxels at or above a threshold. Returns the files."""
        return self._run(
            lambda exchange: self.maps.export(exchange, node, Path(folder), threshold),
            Lane.SCENE,
            wait,
        )

    # Fat spheres

    def addFatSpheres(
        self, volume: Node, path: str | None = None, radius: float | None = None
    ) -> Node:
        """Return a new point list for fat spheres, empty or read from a .mrk.json or .fcsv file."""
        return self.fat.add(volume, path, radius)

    def placeFatSpheres(self, points: Node | None) -> None:
        """Let clicks in the slice views drop spheres into a list. None ends that."""
        self.fat.place(points)

    def measureFat(self, volume: Node, points: Node, roi: Any = None) -> dict[str, Any]:
        """Redraw the spheres. Returns the pooled mean and SD before N4, and each one's reading."""
        return asdict(self.fat.measure(volume, points, None if roi is None else rois.roiOf(roi)))

    def saveFatSpheres(self, volume: Node, points: Node, path: str) -> str:
        """Write the spheres as a .mrk.json that a T1_fat column accepts. Returns its path."""
        return self.fat.save(volume, points, path)

    # A model on one patient

    def describeModel(self, path: str, *, wait: bool = True) -> Any:
        """Return a model's images with their settings, those required, its columns and equation."""
        return self._ask(messages.DescribeModel(Path(path)), Lane.FILES, wait)

    def applyModel(
        self,
        path: str,
        images: Mapping[str, Node],
        roi: Any,
        *,
        clinical: Mapping[str, Any] | None = None,
        fat: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        extrapolate: bool = False,
        wait: bool = True,
    ) -> Any:
        """Return the decision map, and show it beside the images.

        Args:
            path: A study's model.json.
            images: Volumes, by the names that the model gives them.
            roi: One for all the images, or one for each by name.
            clinical: A value for each of the model's `columns`.
            fat: By image, as for `computeMaps`. So is `body`.
            extrapolate: Whether to score input that is very far from the training cohort's.
        """
        sources = _sourcesOf(images, roi, fat, body)
        values = dict(clinical or {})
        return self._run(
            lambda exchange: self.models.apply(exchange, Path(path), sources, values, extrapolate),
            Lane.SCENE,
            wait,
        )

    def summaryOf(self, decisionMap: Node) -> dict[str, Any]:
        """Return the probability and the sum behind it: intercept, parts, unmapped and offset."""
        return asdict(summaryIn(Result.of(decisionMap)))

    def showDecision(self, decisionMap: Node, stability: bool = False) -> None:
        """Show the decision map, or its stability."""
        layer = looks.STABILITY_MAP if stability else looks.DECISION_MAP
        self.models.show(Result.of(decisionMap), layer)

    def contributionsAt(self, decisionMap: Node, ras: Any) -> dict[str, float]:
        """Return the intercept and each mapped part at a position; nothing outside the ROI."""
        return self.models.contributionsAt(Result.of(decisionMap), ras)

    def thresholdMap(self, node: Node, threshold: float, above: bool = True) -> Node:
        """Return a new segmentation of a map's voxels at or above a value, or at or below it."""
        return self.models.threshold(node, threshold, above)

    def habitats(self, decisionMap: Node) -> tuple[Node, Node]:
        """Show the visual words. Returns their segmentation, and a table of their shares."""
        result = Result.of(decisionMap)
        self.models.show(result, looks.HABITATS)
        return self.models.habitats(result)

    # A cohort

    @property
    def patient(self) -> LoadedPatient | None:
        """The patient that `loadPatient` loaded last."""
        return LoadedPatient.inScene()

    def openCohort(self, table: str, *, wait: bool = True) -> Any:
        """Return a table's patients, images and other columns."""
        return self._ask(messages.ReadCohort(Path(table)), Lane.FILES, wait)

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
        request = messages.BuildCohort(Path(folder), Path(table), sheet, segment)
        return self._run(lambda exchange: exchange.call(request), Lane.COHORT, wait)

    def checkCohort(self, table: str, *, wait: bool = True, **options: Any) -> Any:
        """Return the check's findings, each image's details, and the expected seconds."""
        return self._ask(messages.CheckCohort(Path(table), options), Lane.COHORT, wait)

    def mapCohort(self, table: str, out: str, *, wait: bool = True, **options: Any) -> Any:
        """Write every patient's feature maps. Returns why any patient was left out."""
        request = messages.MapCohort(Path(table), Path(out), options)
        return self._run(lambda exchange: exchange.call(request), Lane.COHORT, wait)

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
        sources = _sourcesOf(images, roi, fat, None)
        texts = {header: str(value) for header, value in (cells or {}).items()}
        return self._run(
            lambda exchange: self.patients.add(exchange, Path(table), patient, sources, texts),
            Lane.SCENE,
            wait,
        )

    def loadPatient(
        self,
        table: str | None,
        patient: str,
        results: str | None = None,
        *,
        segment: str | None = None,
        edits: str = "refuse",
        wait: bool = True,
    ) -> Any:
        """Replace the loaded patient with another.

        Args:
            table: The cohort table, whose earlier edits are taken up. None is that of `results`.
            patient: The ID.
            results: A study's folder, to load the patient's maps from.
            segment: The tumour's name, where masks hold several segments.
            edits: "refuse", "save" or "discard" the unsaved edits of the patient who leaves.
        """
        if not (table or results):
            raise InputError("Give a cohort table, or a study's results.")
        request = messages.LoadPatient(
            Path(table) if table else None, patient, Path(results) if results else None, segment
        )
        return self._run(
            lambda exchange: self.patients.load(exchange, request, edits), Lane.SCENE, wait
        )

    def savePatient(self, *, wait: bool = True) -> Any:
        """Save the loaded patient's edits as new files. Returns the table that names them."""
        if not self.patient:
            raise InputError("No patient of a cohort is loaded.")
        return self._run(self.patients.saving(self.patient), Lane.SAVING, wait)

    # A study

    def runStudy(self, table: str, out: str, *, wait: bool = True, **options: Any) -> Any:
        """Run or resume a study, with the options of `VoxelRadiomicsLib.run_study`.

        Returns its metrics, equation, predictions and failures.
        """
        return self._ask(messages.RunStudy(Path(table), Path(out), options), Lane.COHORT, wait)

    def readResults(self, out: str, *, wait: bool = True) -> Any:
        """Return what `runStudy` did, from a study's folder."""
        return self._ask(messages.ReadResults(Path(out)), Lane.FILES, wait)

    def saveFigure(self, results: str, patient: str, path: str, *, wait: bool = True) -> Any:
        """Save a figure of one of a study's patients, as .png, .pdf or .svg."""
        request = messages.SaveFigure(Path(results), patient, Path(path))
        return self._run(lambda exchange: exchange.call(request), Lane.FILES, wait)

    def commandLine(self, table: str, out: str, **options: Any) -> str:
        """Return the terminal command that runs the same study."""
        return commands.studyCommand(table, out, options)

    def runRobustness(
        self, table: str, image: str, out: str, *, wait: bool = True, **options: Any
    ) -> Any:
        """Run the robustness study, with its report in `out`. Returns the ratings' table node."""

        def steps(exchange: Exchange) -> Steps[Node]:
            request = messages.RunRobustness(Path(table), image, Path(out), options)
            found = yield from exchange.call(request)
            return addTable(f"{image} robustness", found.headers, found.rows)

        return self._run(steps, Lane.COHORT, wait)


def _sourcesOf(
    images: Mapping[str, Node],
    roi: Any,
    fat: Mapping[str, Any] | None,
    body: Mapping[str, Any] | None,
) -> dict[str, Source]:
    byName = roi if isinstance(roi, Mapping) else dict.fromkeys(images, roi)
    return {
        name: Source.of(volume, byName.get(name), (fat or {}).get(name), (body or {}).get(name))
        for name, volume in images.items()
    }
