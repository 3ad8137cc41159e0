"""The files of one image, and the hashes that identify them."""

from dataclasses import dataclass, field
from pathlib import Path

import SimpleITK as sitk

from VoxelRadiomicsLib.config.modalities import modality_of_tag
from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.files.images import is_dicom, read_volume
from VoxelRadiomicsLib.files.masks import dicom_segments
from VoxelRadiomicsLib.files.scans import ScanReader
from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.runtime.cache import digest_of, file_digest
from VoxelRadiomicsLib.runtime.errors import InputError

ROLES = ("image", "mask", "mask2", "fat", "body")


@dataclass
class ImageFiles:
    """One image of one patient."""

    paths: dict[str, Path]
    """By role: image and mask, and perhaps a second reader's mask, fat and a body mask."""
    segment: str | None = None
    dose: Dose = field(default_factory=Dose)
    digests: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> list[object]:
        """All that a result can depend on, other than settings."""
        return [self.digests, self.segment, self.dose]

    def hash(self) -> dict[str, str]:
        """Hash the files' content, for `key`."""
        self.digests = {role: content_digest(path, role) for role, path in self.paths.items()}
        for role in ("mask", "mask2"):
            if role in self.paths and (count := self._source_file_count(self.paths[role])):
                self.digests[f"{role}_source"] = digest_of(count)
        return self.digests

    def _source_file_count(self, mask: Path) -> int:
        """A DICOM mask is filled on the series that it names, if that is found near it."""
        try:
            segments = dicom_segments(mask)
            return len(segments.source_files(self.paths.get("image"))) if segments else 0
        except InputError:
            return 0  # Reading the mask names the fault, as one of this patient alone.

    def tagged_modality(self) -> str | None:
        """Return the modality that a DICOM image's tags state. Other formats state none."""
        path = self.paths.get("image")
        if path is None or not is_dicom(path):
            return None
        from VoxelRadiomicsLib.files.dicom.grouping import modality_tag

        try:
            return modality_of_tag(modality_tag(Path(path)))
        except InputError:
            return None  # Reading the image names the fault, as one of this patient alone.

    def read(self, settings: Settings) -> Scan:
        """Read the scan. With two readers' masks, the ROI is what both drew."""
        return self.reader(settings).read(settings.with_options(segment=self.segment))

    def reader(self, settings: Settings) -> ScanReader:
        """Return a reader of those files that the settings use."""
        return ScanReader(
            self.paths["image"],
            self.paths["mask"],
            second_mask=self.paths.get("mask2"),
            fat=self.paths.get("fat") if settings.normalisation == "fat" else None,
            body=self.paths.get("body") if settings.bias_correction else None,
            dose=self.dose,
        )


def content_digest(path: Path, role: str = "image") -> str:
    """Hash all that reading a path depends on, which may be more than that one file."""
    if path.is_dir() or (role == "image" and is_dicom(path)):
        files = path.rglob("*") if path.is_dir() else path.parent.iterdir()
        own = [file_digest(path)] if path.is_file() else []
        return digest_of(own + sorted(map(file_digest, filter(Path.is_file, files))))
    if path.name.lower().endswith((".mhd", ".nhdr", ".hdr", ".img", ".img.gz")):
        try:
            image = read_volume(path)
        except InputError:
            return file_digest(path)  # The check names it, as a fault of this patient alone.
        return digest_of([file_digest(path), sitk.Hash(image), repr(Grid.of(image))])
    return file_digest(path)
