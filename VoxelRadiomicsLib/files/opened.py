"""An image as its file holds it, before it meets its mask."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.scan import Uptake
from VoxelRadiomicsLib.images.slices import Slices
from VoxelRadiomicsLib.images.straightening import Straightened, straighten
from VoxelRadiomicsLib.runtime.errors import InputError

FRAME_OF_REFERENCE = "0020|0052"
SERIES = "0020|000e"
"""The keys under which an image from DICOM keeps these two UIDs."""

NO_PIXEL_SIZE = "The file states no pixel size, so 1 mm is assumed."
NO_THICKNESS = "The file states no slice thickness, so 1 mm is assumed."

_RIGHT_ANGLE = 1e-3


@dataclass(frozen=True)
class OpenedImage:
    """The stored voxels, and what else the file tells."""

    image: sitk.Image
    uneven: Slices | None = None
    """Where the slices lie if they fit no grid. The image's own geometry is then only nominal."""
    is_2d: bool = False
    uptake: Uptake | None = None
    notes: tuple[str, ...] = ()
    path: Path | None = None

    @property
    def slices(self) -> Slices:
        """Where the slices lie."""
        return self.uneven or Slices.of(Grid.of(self.image))

    def uid(self, key: str) -> str:
        """Return the UID of the series or the frame of reference, or "" if it has none."""
        return str(self.image.GetMetaData(key)) if self.image.HasMetaDataKey(key) else ""

    def noting(self, *notes: str) -> "OpenedImage":
        """Return a copy with more notes."""
        return replace(self, notes=(*self.notes, *notes))

    def as_volume(self, label: str) -> "OpenedImage":
        """Return it as one 3D channel, or refuse it by this name. A 2D image becomes one slice."""
        image = _single_volume(self.image, label)
        opened = replace(self, image=image, is_2d=self.is_2d or self.image.GetDimension() == 2)
        axes = np.reshape(image.GetDirection(), (3, 3))
        errors = np.abs(axes.T @ axes - np.eye(3))
        if errors.max() <= _RIGHT_ANGLE:
            return opened
        if errors[:2, :2].max() > _RIGHT_ANGLE or abs(np.linalg.det(axes)) < _RIGHT_ANGLE:
            raise InputError(
                f"Cannot use {label}: its axes are sheared within each slice, as by an affine "
                "registration. Resample it onto a square grid first."
            )
        return replace(opened, uneven=Slices.of(Grid.of(image)))

    def straightened(self, around: Array | None = None) -> Straightened:
        """Put a volume's uneven slices on a grid that follows those around some positions."""
        result = straighten(self.image, self.slices, around)
        for key in (FRAME_OF_REFERENCE, SERIES):
            result.image.SetMetaData(key, self.uid(key))
        return result

    def on_a_grid(self) -> sitk.Image:
        """Return the image, straightened if it needs to be."""
        return self.image if self.uneven is None else self.straightened().image


def _single_volume(image: sitk.Image, label: str) -> sitk.Image:
    channels = image.GetNumberOfComponentsPerPixel()
    if channels > 1:
        raise InputError(
            f"There are {channels} channels in {label} (colours or frames). "
            "Save the one to analyse as an image of its own."
        )
    if "complex" in image.GetPixelIDTypeAsString():
        raise InputError(f"There are complex numbers in {label}. Save their magnitude.")
    if "vector" in image.GetPixelIDTypeAsString():
        image = sitk.VectorIndexSelectionCast(image, 0)
    if image.GetDimension() == 2:
        return sitk.JoinSeries(image)
    if image.GetDimension() == 3:
        return image
    frames = int(np.prod(image.GetSize()[3:]))
    if frames > 1:
        raise InputError(
            f"There are {frames} frames in {label}. Save the one to analyse as a 3D image."
        )
    return image[(slice(None),) * 3 + (0,) * (image.GetDimension() - 3)]
