"""What ITK's NIfTI reader hides: it fills a file that is cut short, and turns NaN into 0."""

import gzip
import zlib
from pathlib import Path

import numpy as np
import SimpleITK as sitk

_FLOAT_TYPES = {"16": "f4", "64": "f8"}


def as_stored(image: sitk.Image, path: Path) -> sitk.Image:
    """Return an image just read from a .nii or .nii.gz with its NaN back, or raise `EOFError`."""
    start, kind = int(float(image.GetMetaData("vox_offset"))), image.GetMetaData("datatype")
    end = start + image.GetNumberOfPixels() * int(image.GetMetaData("bitpix")) // 8
    with path.open("rb") as file:
        is_packed, size = file.read(2) == b"\x1f\x8b", file.seek(-4, 2) + 4
        # Gzip ends with the unpacked size, which spares unpacking a whole file of integers again.
        is_whole = (
            int.from_bytes(file.read(), "little") == end % 2**32 if is_packed else size >= end
        )
    if is_whole and kind not in _FLOAT_TYPES:
        return image
    try:
        content = gzip.decompress(path.read_bytes()) if is_packed else path.read_bytes()
    except (zlib.error, gzip.BadGzipFile) as error:
        raise EOFError from error
    if len(content) < end:
        raise EOFError
    if kind not in _FLOAT_TYPES or image.GetNumberOfComponentsPerPixel() > 1:
        return image
    order = "<" if content[0] else ">"
    missing = ~np.isfinite(
        np.frombuffer(content, order + _FLOAT_TYPES[kind], image.GetNumberOfPixels(), start)
    )
    if not missing.any():
        return image
    values = sitk.GetArrayFromImage(image)
    values.reshape(-1)[missing] = np.nan
    restored = sitk.GetImageFromArray(values, isVector=False)
    restored.CopyInformation(image)
    return restored
