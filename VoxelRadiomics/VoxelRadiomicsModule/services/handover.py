"""Taking the scene's nodes to the worker, and its images back."""

from VoxelRadiomicsLib.images.fat import Sphere
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.scene import kinds, rois, spheres, volumes
from VoxelRadiomicsModule.scene.nodes import Node
from VoxelRadiomicsModule.scene.rois import Roi
from VoxelRadiomicsModule.scene.sources import Source
from VoxelRadiomicsModule.worker.jobs import Steps
from VoxelRadiomicsModule.worker.messages import Raster, SceneImage, SceneScan
from VoxelRadiomicsModule.worker.runner import Exchange


def sendImage(exchange: Exchange, volume: Node, modality: str | None) -> Steps[SceneImage]:
    """Hand over a volume that is to be analysed as of some modality."""
    exchange.job.needs(volume)
    grid = volumes.gridOf(volume)
    tagged = kinds.taggedModality(volume)
    # DICOM has no modality of its own for a map of diffusion.
    if tagged and modality and tagged != modality and (tagged, modality) != ("mr", "adc"):
        raise InputError(
            f"By its DICOM tags '{volume.GetName()}' is {tagged.upper()}, so it cannot stand for "
            f"{modality.upper()}. Choose another volume, or correct its kind."
        )
    petFiles = kinds.petFiles(volume, modality)
    raster = yield from exchange.write(volumes.voxelsOf(volume), grid)
    return SceneImage(volume.GetName(), raster, kinds.correctionsOf(volume), petFiles)


def sendMask(exchange: Exchange, roi: Roi, volume: Node) -> Steps[Raster]:
    """Hand over an ROI, in a volume's space."""
    mask = rois.maskOf(roi, volume)
    return (yield from exchange.write(mask.voxels, mask.grid))


def sendFat(exchange: Exchange, fat: Roi, volume: Node) -> Steps[Raster | list[Sphere]]:
    """Hand over fat spheres or a mask of fat, in a volume's space."""
    if spheres.isPointList(fat.node):
        return spheres.spheresOf(fat.node, volume)
    return (yield from sendMask(exchange, fat, volume))


def sendScan(exchange: Exchange, source: Source, modality: str | None) -> Steps[SceneScan]:
    """Hand over a volume with all that goes with it."""
    exchange.job.needs(*source.nodes)
    volume = source.volume
    mask = yield from sendMask(exchange, source.roi, volume)
    fat = (yield from sendFat(exchange, source.fat, volume)) if source.fat else None
    body = (yield from sendMask(exchange, source.body, volume)) if source.body else None
    image = yield from sendImage(exchange, volume, modality)
    return SceneScan(image, mask, fat, body)
