"""Image files in and out: DICOM, NIfTI, NRRD, MHA and whatever else SimpleITK reads."""

import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, TypeGuard

import SimpleITK as sitk

from VoxelRadiomicsLib.files.dicom.signature import has_dicom_signature
from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.files.itk_files import PAIRED_ENDINGS, read_with_itk, write_with_itk
from VoxelRadiomicsLib.files.nifti import read_nifti, read_pair
from VoxelRadiomicsLib.files.nrrd import read_nrrd
from VoxelRadiomicsLib.files.opened import NO_PIXEL_SIZE, NO_THICKNESS, OpenedImage
from VoxelRadiomicsLib.runtime.errors import InputError

ImageLike: TypeAlias = str | os.PathLike[str] | sitk.Image

_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")


def is_dicom(source: ImageLike) -> TypeGuard[str | os.PathLike[str]]:
    """Tell whether a path is a folder, or a file with DICOM's signature or extension."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = Path(source)
    if not path.is_file():
        return path.is_dir()
    return path.suffix.lower() == ".dcm" or has_dicom_signature(path)


def label_of(source: ImageLike, role: str) -> str:
    """Name an input in a message: "the mask", or "the mask 'tumour.nrrd'"."""
    return f"the {role}" if isinstance(source, sitk.Image) else f"the {role} '{os.fspath(source)}'"


def open_stored(source: ImageLike, role: str, dose: Dose | None = None) -> OpenedImage:
    """Read a file or a DICOM series, PET as SUV, with its slices as they are stored."""
    if isinstance(source, sitk.Image):
        return OpenedImage(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The {role} must be a path or a SimpleITK image, not {type(source).__name__}. "
            "An array has no geometry: wrap it with SimpleITK.GetImageFromArray and set its "
            "spacing."
        )
    path = Path(source)
    if is_dicom(path):
        from VoxelRadiomicsLib.files.dicom.series import read_series

        return replace(read_series(path, dose or Dose()), path=path)
    label = label_of(source, role)
    if not path.is_file():
        raise InputError(f"Cannot find {label}: there is no such file.")
    try:
        return replace(_read_file(path), path=path)
    except EOFError as error:
        raise InputError(
            f"Cannot read {label}: it is cut short or damaged. Copy it again."
        ) from error
    except (RuntimeError, InputError) as error:
        reason = str(error).strip().splitlines()[-1].rpartition("ERROR: ")[2]
        raise InputError(f"Cannot read {label}: {reason}") from error


def open_volume(source: ImageLike, role: str, dose: Dose | None = None) -> OpenedImage:
    """As `open_stored`, for a single-channel image, which is made 3D."""
    opened = open_stored(source, role, dose)
    if opened.image.GetDimension() == 2:
        opened = opened.noting(NO_THICKNESS)
    return opened.as_volume(label_of(source, role))


def open_image(source: ImageLike, role: str, dose: Dose | None = None) -> sitk.Image:
    """Read a file or a DICOM series, PET as SUV, or pass an image through."""
    return open_stored(source, role, dose).on_a_grid()


def read_volume(source: ImageLike, role: str = "image") -> sitk.Image:
    """Read a single-channel image as 3D."""
    return open_volume(source, role).on_a_grid()


def write_image(image: sitk.Image, path: Path) -> None:
    """Write an image, in the format that the path's ending names."""
    try:
        write_with_itk(image, Path(path))
    except RuntimeError as error:
        raise OSError(f"Cannot write '{path}'. Is the disk full?") from error
    if not shutil.disk_usage(path).free:  # The writer can miss a failure in its last block.
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), os.fspath(path))


def _read_file(path: Path) -> OpenedImage:
    name = path.name.lower()
    if name.endswith((".nii", ".nii.gz")):
        return read_nifti(path)
    if name.endswith(PAIRED_ENDINGS):
        return read_pair(path)
    if name.endswith((".nrrd", ".nhdr")):
        return read_nrrd(path)
    opened = OpenedImage(read_with_itk(path))
    if not name.endswith(_PICTURES):
        return opened
    if set(opened.image.GetSpacing()) == {1}:
        return opened.noting(NO_PIXEL_SIZE)
    size = opened.image.GetSpacing()[0]
    return opened.noting(
        f"The picture's print resolution is taken as its pixel size, {size:.3g} mm."
    )
