"""What all of the logic shares: the worker, its jobs, and handing scans to it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import SimpleITK as sitk
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.files.fat_spheres import spheres_json
from VoxelRadiomicsModule import environment, rois, spheres, volumes
from VoxelRadiomicsModule.jobs import Job, Steps, Worker
from VoxelRadiomicsModule.results import Result, removeNodes
from VoxelRadiomicsModule.volumes import Node
from VoxelRadiomicsModule.watching import Watcher

SettingsLike = Settings | Mapping[str, Any] | None


def settingsOf(given: SettingsLike) -> Settings:
    """Accept settings, or their options."""
    return given if isinstance(given, Settings) else Settings.from_dict(given or {})


class Exchange:
    """One job's folder, and its calls to the worker."""

    def __init__(self, job: Job, worker: Worker) -> None:
        self.job, self._worker, self.folder = job, worker, worker.newFolder()
        self._files = 0

    def call(self, task: str, **arguments: Any) -> Steps:
        """Run one of `tasks`."""
        return self._worker.call(self.job, self.folder, task, arguments)

    def _path(self, ending: str) -> str:
        self._files += 1
        return str(self.folder / f"input{self._files}{ending}")

    def mask(self, roi: Any, volume: Node) -> str:
        """Write an ROI in a volume's space."""
        mask = rois.maskOf(rois.roiOf(roi), volume)
        sitk.WriteImage(mask.grid.image(mask.voxels), path := self._path(".nrrd"))
        return path

    def fat(self, fat: Any, volume: Node) -> str:
        """Write fat, which is a point list or an ROI."""
        if isinstance(fat, tuple) or not fat.IsA("vtkMRMLMarkupsNode"):
            return self.mask(fat, volume)
        Path(path := self._path(".mrk.json")).write_text(
            spheres_json(spheres.spheresOf(fat, volume))
        )
        return path

    def scan(
        self, volume: Node, roi: Any, isPet: bool, fat: Any = None, body: Any = None
    ) -> dict[str, Any]:
        """Write a volume and whatever goes with it, and return their paths."""
        image = volumes.imageOf(volume)
        spec: dict[str, Any] = {"dicom": volumes.dicomSources(volume) if isPet else [], "dose": {}}
        spec |= {
            role: self.mask(own, volume)
            for role, own in (("mask", roi), ("body", body))
            if own is not None
        }
        if fat is not None:
            spec["fat"] = self.fat(fat, volume)
        sitk.WriteImage(image, path := self._path(".nrrd"))
        return spec | {"image": path}


class BaseLogic(ScriptedLoadableModuleLogic):
    """A call that takes `wait` returns its result or, with `wait=False`, a `Job` at once."""

    def __init__(self) -> None:
        super().__init__()
        self.moduleName = "VoxelRadiomics"
        self.worker = Worker()
        self.onResultsChanged: Callable[[], None] = lambda: None
        self._jobs: list[Job] = []
        self._results = Watcher(self._recheck)
        self._scene = Watcher(self._onSceneChanged)
        scene = slicer.mrmlScene
        self._scene.watch(
            [scene], (scene.EndImportEvent, scene.EndCloseEvent, scene.NodeRemovedEvent)
        )
        self._closing = scene.AddObserver(scene.StartCloseEvent, lambda *_: self.cancelAll())
        self._scene.trigger()

    def close(self) -> None:
        """Stop all work, and the worker."""
        self.cancelAll()
        slicer.mrmlScene.RemoveObserver(self._closing)
        for part in (self._results, self._scene, self.worker):
            part.close()

    def cancelAll(self) -> None:
        """Cancel every job that is running or waiting."""
        for job in self._jobs:
            job.cancel()

    def isInstalled(self) -> bool:
        """Tell whether the worker's packages are installed."""
        return environment.isInstalled()

    def install(self, wheels: str | None = None, *, wait: bool = True) -> Any:
        """Install the worker's packages into a private folder, from a folder of wheels if given."""

        def steps(exchange: Exchange) -> Steps:
            installation = environment.Installation(wheels)
            exchange.job.stage = "Installing packages"
            try:
                while not installation.isDone():
                    exchange.job.isWaiting = True
                    yield
            finally:
                installation.stop()

        return self._start(steps, wait)

    def warmUp(self) -> None:
        """Start the worker ahead of need, if it is installed and not running."""
        if self.isInstalled() and self.worker.process is None and not self._jobs:
            self._start(lambda exchange: exchange.call("warmUp"), wait=False)

    def _start(self, steps: Callable[[Exchange], Steps], wait: bool) -> Any:
        def run(job: Job) -> Steps:
            exchange = Exchange(job, self.worker)
            try:
                return (yield from steps(exchange))
            finally:
                self.worker.release(exchange.folder)
                self._results.trigger()

        self._jobs = [*(job for job in self._jobs if not job.isDone), Job(run)]
        return self._jobs[-1].wait() if wait else self._jobs[-1]

    def _onSceneChanged(self) -> None:
        removeNodes(spheres.orphanedModels())
        self._recheck()

    def _recheck(self) -> None:
        results = Result.all()
        nodes = [
            node
            for result in results
            for volume, roi in result.inputs
            for node in (volume, roi.node)
        ]
        self._results.watch(nodes, rois.CHANGE_EVENTS)
        for result in results:
            result.recheck()
        self.onResultsChanged()

    def isOutOfDate(self, node: Node) -> bool:
        """Tell whether the ROI of a map or a table was edited or moved after it was computed."""
        return Result.of(node).recheck()
