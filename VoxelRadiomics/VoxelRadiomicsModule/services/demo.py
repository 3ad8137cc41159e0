"""A generated patient to try the module on."""

import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsModule.scene import segmentations, volumes
from VoxelRadiomicsModule.scene.display import Display
from VoxelRadiomicsModule.scene.nodes import Node
from VoxelRadiomicsModule.scene.overlays import showAsImage
from VoxelRadiomicsModule.worker.environment import RESOURCES
from VoxelRadiomicsModule.worker.jobs import Pause, Steps

DEMO_MODEL = RESOURCES / "Demo" / "model.json"
DEMO_PATIENT = 53
"""Has both planted regions, and was not among those that trained the demo's model."""


def loadDemo(display: Display) -> Steps[tuple[dict[str, Node], Node, str]]:
    """Return the volumes by name, the ROI, and the path of a model for them."""
    from VoxelRadiomicsLib.cohort.demo import demo_patient  # SciPy is slow to load.

    yield Pause.BREATHE
    patient = demo_patient(DEMO_PATIENT)
    yield Pause.BREATHE
    images = {}
    for name, image in (("PET", patient.pet), ("CT", patient.ct)):
        array = sitk.GetArrayFromImage(image)
        images[name] = volumes.addVolume(f"Demo {name}", array, Grid.of(image))
        showAsImage(images[name], name)
    mask = sitk.GetArrayFromImage(patient.mask)
    roi = segmentations.addRoi("Demo ROI", mask, Grid.of(patient.mask), images["CT"])
    yield Pause.BREATHE
    display.showCase(list(images.values()), [roi])
    return images, roi, str(DEMO_MODEL)
