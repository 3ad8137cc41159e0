"""Starting the module for a scene that needs it. This is all that loads at start-up."""

from typing import Any

import qt
import slicer

OLD_LAYOUTS = range(7312, 7317)
"""Release 0.1's own layouts, with which Slicer would now show no view at all."""


def wakeForOurScenes() -> None:
    """Results must be greyed when their ROI is edited, even if the panel is never opened."""
    scene = slicer.mrmlScene
    scene.AddObserver(scene.EndImportEvent, _wakeSoon)
    _wakeIfNeeded()


def _wakeSoon(*_: Any) -> None:
    qt.QTimer.singleShot(0, _wakeIfNeeded)


def _wakeIfNeeded() -> None:
    manager = slicer.app.layoutManager()
    # Slicer starts with the layout that it was last closed with.
    hasOldLayout = (
        manager and manager.layoutLogic().GetLayoutNode().GetViewArrangement() in OLD_LAYOUTS
    )
    if hasOldLayout or slicer.mrmlScene.GetSingletonNode(
        "VoxelRadiomics", "vtkMRMLScriptedModuleNode"
    ):
        slicer.util.getModuleWidget("VoxelRadiomics")
