"""The module as Slicer finds it. Its parts are in VoxelRadiomicsModule."""

import sys
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

# In a checkout the library is beside this folder; an installed extension has it inside.
_CHECKOUT = Path(__file__).resolve().parents[1]
if (_CHECKOUT / "VoxelRadiomicsLib").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.append(str(_CHECKOUT))

from VoxelRadiomicsModule.scene.waking import wakeForOurScenes  # noqa: E402


class VoxelRadiomics(ScriptedLoadableModule):
    """What Slicer shows about the module."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("VoxelRadiomics")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.dependencies = ["Colors", "Markups", "Segmentations", "SegmentEditor"]
        parent.contributors = ["The VoxelRadiomics developers"]
        parent.helpText = _(
            "Shows where in a tumour a radiomics model finds its evidence: feature maps, decision "
            "maps and whole cohort studies. Start with 'Try the demo'. For research use only."
        )
        parent.acknowledgementText = _("The methods are credited in the extension's README.")
        slicer.app.connect("startupCompleted()", wakeForOurScenes)


class VoxelRadiomicsWidget(ScriptedLoadableModuleWidget):
    """The panel. For the console, its logic is `slicer.util.getModuleLogic("VoxelRadiomics")`."""

    def setup(self) -> None:
        from VoxelRadiomicsModule.logic import VoxelRadiomicsLogic
        from VoxelRadiomicsModule.panel.assembly import Panel

        super().setup()
        self.logic = VoxelRadiomicsLogic()
        self.panel = Panel(self.logic)
        self.layout.addWidget(self.panel.widget)

    def enter(self) -> None:
        self.panel.enter()
        self.logic.warmUp()

    def cleanup(self) -> None:
        self.panel.close()
        self.logic.close()


class VoxelRadiomicsTest(ScriptedLoadableModuleTest):
    """The self-test behind "Reload and Test". It clears the scene."""

    def runTest(self) -> None:
        self.test_demo()

    def test_demo(self) -> None:
        import numpy as np

        slicer.mrmlScene.Clear()
        logic = slicer.util.getModuleLogic("VoxelRadiomics")
        self.assertTrue(logic.isInstalled(), "Click 'Install' in the panel first.")
        volumes, roi, model = logic.loadDemo()

        maps = logic.computeMaps(volumes["PET"], roi, {"modality": "pet", "features": "firstorder"})
        self.assertEqual(len(maps), 18)
        self.assertGreater(np.nanmax(slicer.util.arrayFromVolume(maps["firstorder_Maximum"])), 8)

        decisionMap = logic.applyModel(model, volumes, roi)
        numbers = logic.summaryOf(decisionMap)
        mean = np.nanmean(slicer.util.arrayFromVolume(decisionMap), dtype=float)
        self.assertAlmostEqual(mean + numbers["unmapped"], numbers["decision_value"], places=4)
        self.assertGreater(numbers["probability"], 0.5)
        self.delayDisplay("Test passed")
