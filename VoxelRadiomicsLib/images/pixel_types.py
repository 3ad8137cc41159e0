"""Remembering that an image held whole numbers, when missing voxels have made it a float image.

PyRadiomics' conventions resample to the pixel type, so it must not depend on padding or a gap.
"""

import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Array, Grid

_KEY = "VoxelRadiomics_pixel_type"


def stored_type(image: sitk.Image) -> int:
    """Return the pixel type that an image would have without its missing voxels."""
    return int(image.GetMetaData(_KEY) if image.HasMetaDataKey(_KEY) else image.GetPixelID())


def with_missing_voxels(values: Array, grid: Grid, pixel_type: int) -> sitk.Image:
    """Return an image of floats, with NaN where missing, that stands for one of a pixel type."""
    image = grid.image(values)
    image.SetMetaData(_KEY, str(pixel_type))
    return image
