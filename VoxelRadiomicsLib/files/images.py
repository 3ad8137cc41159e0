"""Image files in and out: NIfTI, NRRD, MHA and whatever else SimpleITK reads."""

import errno
import os
import shutil
from pathlib import Path
from typing import TypeAlias, TypeGuard

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.files.nifti import as_stored
from VoxelRadiomicsLib.runtime.errors import InputError

ImageLike: TypeAlias = str | os.PathLike[str] | sitk.Image
_SHEARED = "its axes are sheared, as by a tilted gantry. Resample it onto a square grid first."


def is_dicom(source: ImageLike) -> TypeGuard[str | os.PathLike[str]]:
    """Tell whether a path is a folder, or a file with DICOM's signature or extension."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = Path(source)
    if not path.is_file():
        return path.is_dir()
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM" or path.suffix.lower() == ".dcm"


def label_of(source: ImageLike, role: str) -> str:
    """Name an input in a message: "the mask", or "the mask 'tumour.nrrd'"."""
    return f"the {role}" if isinstance(source, sitk.Image) else f"the {role} '{os.fspath(source)}'"


def open_image(source: ImageLike, role: str, dose: Dose | None = None) -> sitk.Image:
    """Read a file or a DICOM series, PET as SUV, or pass an image through."""
    if isinstance(source, sitk.Image):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The {role} must be a path or a SimpleITK image, not {type(source).__name__}. "
            "An array has no geometry: wrap it with SimpleITK.GetImageFromArray and set its "
            "spacing."
        )
    if is_dicom(source):
        from VoxelRadiomicsLib.files.dicom.series import read_series

        return read_series(Path(source), dose or Dose())
    if not Path(source).is_file():
        raise InputError(f"Cannot find {label_of(source, role)}: there is no such file.")
    try:
        image = sitk.ReadImage(os.fspath(source))
        if os.fspath(source).lower().endswith((".nii", ".nii.gz")):
            image = as_stored(image, Path(source))
    except EOFError as error:
        raise InputError(
            f"Cannot read {label_of(source, role)}: it is cut short or damaged. Copy it again."
        ) from error
    except RuntimeError as error:
        reason = str(error).strip().splitlines()[-1].rpartition("ERROR: ")[2]
        reason = _SHEARED if "orthonormal" in reason else reason
        raise InputError(f"Cannot read {label_of(source, role)}: {reason}") from error
    return image


def as_volume(image: sitk.Image, label: str) -> sitk.Image:
    """Return a single-channel image as 3D. A 2D image becomes one slice, 1 mm thick."""
    channels = image.GetNumberOfComponentsPerPixel()
    if channels > 1:
        raise InputError(
            f"There are {channels} channels in {label} (colours or frames). "
            "Save the one to analyse as an image of its own."
        )
    axes = np.reshape(image.GetDirection(), (image.GetDimension(), -1))
    if np.abs(axes.T @ axes - np.eye(len(axes))).max() > 1e-3:
        raise InputError(f"Cannot use {label}: {_SHEARED}")
    if "vector" in image.GetPixelIDTypeAsString():
        image = sitk.VectorIndexSelectionCast(image, 0)
    if image.GetDimension() == 2:
        return sitk.JoinSeries(image)
    if image.GetDimension() > 3:
        frames = image.GetNumberOfPixels() // (
            image.GetWidth() * image.GetHeight() * image.GetDepth()
        )
        if frames > 1:
            raise InputError(
                f"There are {frames} frames in {label}. Save the one to analyse as a 3D image."
            )
        return image[(slice(None),) * 3 + (0,) * (image.GetDimension() - 3)]
    return image


def read_volume(source: ImageLike, role: str = "image") -> sitk.Image:
    """Read a single-channel image as 3D."""
    return as_volume(open_image(source, role), label_of(source, role))


def write_image(image: sitk.Image, path: Path) -> None:
    """Write an image with light compression, which is enough to shrink the NaN around an ROI."""
    try:
        sitk.WriteImage(image, os.fspath(path), useCompression=True, compressionLevel=1)
    except RuntimeError as error:
        raise OSError(f"Cannot write '{path}'. Is the disk full?") from error
    if not shutil.disk_usage(path).free:  # The writer can miss a failure in its last block.
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), os.fspath(path))
