"""A cohort's patients, with the files of their images."""

import os
import re
from dataclasses import dataclass

from VoxelRadiomicsLib.files.image_files import ImageFiles
from VoxelRadiomicsLib.files.tables import Table
from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.measuring.channels import Channels
from VoxelRadiomicsLib.runtime.errors import blaming
from VoxelRadiomicsLib.runtime.names import safe_name
from VoxelRadiomicsLib.runtime.progress import in_threads

_QUOTED_PATH = re.compile(r"""['"][^'"\n]*[\\/][^'"\n]*['"]""")


@dataclass
class Patient:
    """One row of the table."""

    id: str
    row: int
    images: dict[str, ImageFiles]

    @property
    def folder(self) -> str:
        """A folder name that is safe everywhere, and differs for each ID."""
        return safe_name(self.id)

    @property
    def key(self) -> dict[str, list[object]]:
        """Each image's key, once the files are hashed."""
        return {name: files.key for name, files in self.images.items()}

    def has_all_files(self) -> bool:
        """Tell whether every image and mask is named and exists."""
        for files in self.images.values():
            is_named = "image" in files.paths and "mask" in files.paths
            if not is_named or not all(map(os.path.exists, files.paths.values())):
                return False
        return True

    def read(self, channels: Channels) -> dict[str, Scan]:
        """Read the channels' images, each with its settings."""
        scans = {}
        for name, settings in channels.by_image.items():
            with blaming(name):
                scans[name] = self.images[name].read(settings)
        return scans

    def without_paths(self, message: str) -> str:
        """Put column names in place of paths, which often hold patients' names."""
        for name, files in self.images.items():
            for role, path in files.paths.items():
                path_or_file_in_it = rf"'{re.escape(str(path))}([\\/][^']*)?'"
                message = re.sub(path_or_file_in_it, f"in {name}_{role}", message)
        return _QUOTED_PATH.sub("(a file)", message)


@dataclass
class Cohort:
    """A table with the files that it names."""

    table: Table
    names: list[str]
    """The images in use."""
    patients: list[Patient]

    @property
    def ids(self) -> list[str]:
        """The patients' IDs, in the table's order."""
        return [patient.id for patient in self.patients]

    def has(self, name: str, role: str) -> bool:
        """Tell whether any patient's image has a file in that role."""
        return any(role in patient.images[name].paths for patient in self.patients)

    def hash_files(self, threads: int | None) -> dict[str, object]:
        """Hash every file's content, and return the hashes by patient and image."""
        images = [files for patient in self.patients for files in patient.images.values()]
        for _ in in_threads(ImageFiles.hash, images, threads):
            pass
        return {patient.id: patient.key for patient in self.patients}
