"""Corrected copies of a volume: normalised MRI, and PET in SUV or without its blur."""

from dataclasses import replace

from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.scene import kinds, volumes
from VoxelRadiomicsModule.scene.display import Display
from VoxelRadiomicsModule.scene.nodes import Node, fileUnder
from VoxelRadiomicsModule.scene.overlays import showAsImage
from VoxelRadiomicsModule.scene.sources import Source
from VoxelRadiomicsModule.services.handover import sendImage, sendScan
from VoxelRadiomicsModule.worker.jobs import Steps
from VoxelRadiomicsModule.worker.messages import Corrections, CorrectPet, Normalise, Raster
from VoxelRadiomicsModule.worker.runner import Exchange, readArray


class CorrectionService:
    """Each copy records what it has had, so that nothing is applied to it twice."""

    def __init__(self, display: Display) -> None:
        self._display = display

    def normalise(self, exchange: Exchange, source: Source, settings: Settings) -> Steps[Node]:
        """Return a copy with the settings' bias correction and normalisation."""
        volume = source.volume
        done = kinds.correctionsOf(volume)
        if done.normalisation != "none":
            raise InputError(
                f"'{volume.GetName()}' is normalised already. Maps and models take it as it is."
            )
        if settings.normalisation == "none" and not settings.bias_correction:
            raise InputError("Choose N4 or a reference to normalise by first.")
        scan = yield from sendScan(exchange, source, settings.modality)
        raster = yield from exchange.call(Normalise(scan, settings))
        corrections = Corrections(
            bias_correction=done.bias_correction or settings.bias_correction,
            normalisation=settings.normalisation,
            normalised_sd=settings.normalised_sd,
            psf_fwhm=done.psf_fwhm or settings.psf_fwhm,
        )
        kind = kinds.kindOf(volume)
        if kinds.modalityOf(volume, kind) != "mr":  # The copy has lost its unit.
            kind = kinds.OTHER
        return (yield from self._addCopy(volume, "normalised", raster, kind, corrections))

    def convertToSuv(self, exchange: Exchange, volume: Node, dose: Dose) -> Steps[Node]:
        """Return a copy of a DICOM PET in SUV."""
        image = yield from sendImage(exchange, volume, "pet")
        if not image.petFiles:
            raise InputError(
                f"'{volume.GetName()}' is in SUV already, or was not loaded through the DICOM "
                "browser."
            )
        raster = yield from exchange.call(CorrectPet(replace(image, dose=dose), None))
        return (yield from self._addCopy(volume, "SUV", raster, _petKind(volume), Corrections()))

    def correctPartialVolume(self, exchange: Exchange, volume: Node, fwhm: float) -> Steps[Node]:
        """Return a copy of a PET, in SUV, with a blur of so many mm undone."""
        if kinds.correctionsOf(volume).psf_fwhm:
            raise InputError(f"'{volume.GetName()}' is corrected for partial volume already.")
        if not fwhm > 0:
            raise InputError(f"The scanner's blur must be above 0 mm, not {fwhm:g}.")
        image = yield from sendImage(exchange, volume, "pet")
        raster = yield from exchange.call(CorrectPet(image, fwhm))
        done = Corrections(psf_fwhm=fwhm)
        return (
            yield from self._addCopy(volume, f"PVC {fwhm:g} mm", raster, _petKind(volume), done)
        )

    def _addCopy(
        self, source: Node, suffix: str, raster: Raster, kind: str | None, done: Corrections
    ) -> Steps[Node]:
        array = yield from readArray(raster.path)
        node = volumes.addVolume(f"{source.GetName()} {suffix}", array, raster.grid, source)
        kinds.setCorrections(node, done)
        showAsImage(node, kind)
        fileUnder(node, source)
        self._display.showImages([source, node], self._display.picture.rois)
        return node


def _petKind(volume: Node) -> str:
    kind = kinds.kindOf(volume)
    return kind if kind and kinds.modalityOf(volume, kind) == "pet" else "PET"
