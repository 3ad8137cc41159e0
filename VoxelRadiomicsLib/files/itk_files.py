"""Every call of SimpleITK's readers and writers.

On Windows they can open only paths of plain ASCII, so other files pass through a scratch folder.
"""

import ctypes
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import SimpleITK as sitk

NEEDS_ASCII = sys.platform == "win32"

_DATA_FILE_LINE = re.compile(rb"(?im)^(?:ElementDataFile *=|data ?file:) *(.+?) *\r?$")
PAIRED_ENDINGS = (".hdr", ".img", ".hdr.gz", ".img.gz")
_LONGEST_PATH = 32767


def read_with_itk(path: Path, reader: str = "") -> sitk.Image:
    """Read a file, by a named reader or the one that knows it. Failure is a `RuntimeError`."""
    if _can_open(path):
        return sitk.ReadImage(os.fspath(path), imageIO=reader)
    with scratch_folder() as folder:
        copy = Path(folder, "image" + _ending(path))
        _copy_with_its_data(path, copy)
        try:
            return sitk.ReadImage(os.fspath(copy), imageIO=reader)
        except RuntimeError as error:
            raise RuntimeError(str(error).replace(str(copy), str(path))) from error


def write_with_itk(image: sitk.Image, path: Path) -> None:
    """Write with light compression, which is enough to shrink the NaN around an ROI."""
    if _can_open(path):
        sitk.WriteImage(image, os.fspath(path), useCompression=True, compressionLevel=1)
        return
    with scratch_folder() as folder:
        copy = Path(folder, path.name if path.name.isascii() else "image" + _ending(path))
        write_with_itk(image, copy)
        for file in Path(folder).iterdir():
            # A moved file would keep the scratch folder's private access list.
            shutil.copyfile(file, path if file == copy else path.with_name(file.name))


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    """Return a temporary folder that SimpleITK can open. The usual one may hold accents."""
    usual = tempfile.gettempdir()
    for parent in (usual, _short_name(usual), os.environ.get("PROGRAMDATA")):
        if parent and _can_open(Path(parent)):
            return tempfile.TemporaryDirectory(dir=parent)
    raise OSError(f"Set the variable TMP to a folder without accents, in place of '{usual}'.")


def _can_open(path: Path) -> bool:
    return not NEEDS_ASCII or str(path.absolute()).isascii()


def _short_name(folder: str) -> str:
    """Return the ASCII name that Windows keeps for a folder on most disks, or ""."""
    name = ctypes.create_unicode_buffer(_LONGEST_PATH)
    if sys.platform == "win32":
        ctypes.windll.kernel32.GetShortPathNameW(folder, name, len(name))
    return name.value


def _ending(path: Path) -> str:
    """Return the ending by which SimpleITK knows a format, such as ".nii.gz"."""
    match = re.search(r"(?a)(\.\w+)?(\.gz)?$", path.name.lower())
    return match[0] if match else ""


def _copy_with_its_data(path: Path, copy: Path) -> None:
    """Copy a file, and the one that holds its voxels if it is only a header."""
    ending = _ending(path)
    if ending in PAIRED_ENDINGS:
        for own in PAIRED_ENDINGS:
            if (file := path.with_name(path.name[: -len(ending)] + own)).is_file():
                shutil.copyfile(file, copy.with_name("image" + own))
        return
    shutil.copyfile(path, copy)
    if ending in (".mhd", ".nhdr") and (line := _DATA_FILE_LINE.search(path.read_bytes())):
        data = path.parent / line[1].decode(errors="replace")
        if data.is_file():
            name = "voxels" + _ending(data)
            shutil.copyfile(data, copy.with_name(name))
            header = line.string
            copy.write_bytes(header[: line.start(1)] + name.encode() + header[line.end(1) :])
