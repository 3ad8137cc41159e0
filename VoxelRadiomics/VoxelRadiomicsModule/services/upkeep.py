"""Keeping results, views and edits in order as the scene changes, closes and opens."""

from collections.abc import Callable
from typing import Any

import slicer

from VoxelRadiomicsModule.scene import migrations, results, rois, spheres
from VoxelRadiomicsModule.scene.display import Display
from VoxelRadiomicsModule.scene.nodes import removeNodes
from VoxelRadiomicsModule.scene.parameters import Parameters
from VoxelRadiomicsModule.scene.results import Result
from VoxelRadiomicsModule.scene.watching import Watcher
from VoxelRadiomicsModule.worker.runner import Lane, Runner


class Upkeep:
    """Observes the scene, and every node that a result came from."""

    def __init__(self, parameters: Parameters, display: Display, runner: Runner) -> None:
        self._parameters = parameters
        self._display = display
        self._runner = runner
        self.onChanged: list[Callable[[], None]] = []
        """Called soon after nodes have come or gone, or a result's source has changed."""
        self.onClosing: list[Callable[[], None]] = []
        """Called while a scene that is being closed still has its nodes."""
        self.onClosed: list[Callable[[], None]] = []
        self._hasNewScene = True
        self._sources = Watcher(self._recheck)
        self._nodes = Watcher(self._onNodesChanged)
        scene = slicer.mrmlScene
        self._nodes.watch([scene], (scene.NodeAddedEvent, scene.NodeRemovedEvent))
        self._observers = [
            scene.AddObserver(scene.StartCloseEvent, self._onClosing),
            scene.AddObserver(scene.EndCloseEvent, self._onClosed),
            scene.AddObserver(scene.StartImportEvent, self._onImporting),
            # After Slicer's own observers, so that the layout is the imported one.
            scene.AddObserver(scene.EndImportEvent, self._onImported, -1.0),
        ]
        self._onImported()

    def close(self) -> None:
        """Stop observing."""
        for observer in self._observers:
            slicer.mrmlScene.RemoveObserver(observer)
        self._sources.close()
        self._nodes.close()

    def _onClosing(self, *_: Any) -> None:
        self._runner.cancel(Lane.SCENE)
        for listener in self.onClosing:
            listener()
        self._display.onSceneClosing()

    def _onClosed(self, *_: Any) -> None:
        self._display.onSceneClosed()
        self._parameters.update({migrations.FORMAT: migrations.PRESENT_FORMAT})
        for listener in self.onClosed:
            listener()
        self._nodes.trigger()

    def _onImporting(self, *_: Any) -> None:
        self._display.onSceneOpening()

    def _onImported(self, *_: Any) -> None:
        migrations.migrateNodes(self._parameters)
        self._hasNewScene = True
        self._nodes.trigger()

    def _onNodesChanged(self) -> None:
        if self._hasNewScene:
            self._hasNewScene = False
            migrations.migrateLayout(self._parameters, self._display)
            self._display.onSceneOpened()
        removeNodes([*spheres.orphanedModels(), *results.orphanedOutputs()])
        self._recheck()

    def _recheck(self) -> None:
        everything = Result.all()
        nodes = [node for result in everything for own in result.sources for node in own.nodes]
        self._sources.watch(nodes, (*rois.CHANGE_EVENTS, *spheres.CHANGE_EVENTS))
        for result in everything:
            result.recheck()
        self._display.refreshSurfaces()
        for listener in self.onChanged:
            listener()
