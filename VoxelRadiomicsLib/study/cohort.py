"""The cohort table: each patient's images and masks."""

import hashlib
import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import SimpleITK as sitk

from VoxelRadiomicsLib.caches import digest_of, file_digest
from VoxelRadiomicsLib.errors import InputError, suggestion
from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsLib.images.reading import Dose, is_dicom, read_volume
from VoxelRadiomicsLib.images.scan import Scan, read_scan
from VoxelRadiomicsLib.progress import in_threads
from VoxelRadiomicsLib.settings import Settings
from VoxelRadiomicsLib.study.tables import Table, is_missing, plain

MODALITIES = {"PET": "pet", "CT": "ct", "T1": "mr", "T2FS": "mr"}
"""The image names that imply a modality."""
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
        return self.digests

    def read(self, settings: Settings) -> Scan:
        """Read the scan. With two readers' masks, the ROI is what both drew."""
        return read_scan(
            self.paths["image"],
            self.paths["mask"],
            settings.with_options(segment=self.segment),
            second_mask=self.paths.get("mask2"),
            fat=self.paths.get("fat") if settings.normalisation == "fat" else None,
            body=self.paths.get("body") if settings.bias_correction else None,
            dose=self.dose,
        )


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
        paths = [files.paths for files in self.images.values()]
        return all(
            {"image", "mask"} <= own.keys() and all(map(os.path.exists, own.values()))
            for own in paths
        )

    def without_paths(self, message: str) -> str:
        """Put column names in place of paths, which often hold patients' names."""
        for name, files in self.images.items():
            for role, path in files.paths.items():
                message = re.sub(
                    rf"'{re.escape(str(path))}([\\/][^']*)?'", f"in {name}_{role}", message
                )
        return re.sub(r"""['"][^'"\n]*[\\/][^'"\n]*['"]""", "(a file)", message)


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
        list(
            in_threads(
                ImageFiles.hash,
                [f for patient in self.patients for f in patient.images.values()],
                threads,
            )
        )
        return {patient.id: patient.key for patient in self.patients}


def safe_name(text: str) -> str:
    """Return text as a file name. If it has to change, a hash keeps it apart from others."""
    name = re.sub(r"[^\w+.-]", "_", text)[:60].strip(".")
    if name == text and not re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name):
        return name
    return f"{name.replace('.', '_')}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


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


def image_names(table: Table) -> list[str]:
    """Return the NAME of each NAME_image column. A column called just "image" has that name."""
    names = []
    for header in table.columns:
        if match := re.fullmatch(r"(?i)(?:(.+?)[\s_.-]+)?image", header):
            name = match[1] or "image"
            names.append(name.upper() if name.upper() in MODALITIES else name)
    return names


def role_header(table: Table, name: str, role: str) -> str | None:
    """Return the column for one image's mask, segment and so on, or else the one shared by all."""
    shared = role in ("mask", "mask2", "segment", "weight_kg", "dose_mbq") or name == "image"
    # A PyRadiomics batch table has the columns Image, Mask and Label.
    label = ["label"] * (name == "image" and role == "segment")
    return table.find(f"{name}_{role}", *[role] * shared, *label)


def read_cohort(
    table: Table,
    problems: list[str],
    wanted: Sequence[str] | None = None,
    keep_spelling: bool = False,
) -> Cohort:
    """Read the wanted images' columns, or all, adding what is wrong with rows to `problems`."""
    ids, names = table[table.id_header or "patient_id"], image_names(table)
    if wanted is not None:
        by_plain = {plain(name): name for name in names}
        if lacking := [name for name in wanted if plain(name) not in by_plain]:
            raise InputError(
                f"'{table.path}' has no column {lacking[0]}_image.{suggestion(lacking[0], names)}"
            )
        names = list(wanted) if keep_spelling else [by_plain[plain(name)] for name in wanted]
    elif not names:
        raise InputError(
            f"'{table.path}' has no image column, such as PET_image. "
            "For a table of features, use 'fit'."
        )
    problems += table.missing_ids()
    for id_, count in Counter(id_.casefold() for id_ in ids if id_).items():
        if count > 1:
            rows = [row for row, other in enumerate(ids) if other.casefold() == id_]
            problems.append(
                f"{ids[rows[0]]} is there {count} times, on lines "
                f"{', '.join(str(table.lines[r]) for r in rows)}"
            )
    patients = [Patient(id_, row, {}) for row, id_ in enumerate(ids)]
    for name in names:
        _add_image(table, name, patients, problems)
    return Cohort(table, names, patients)


def _add_image(table: Table, name: str, patients: list[Patient], problems: list[str]) -> None:
    headers = {role: role_header(table, name, role) for role in ROLES}
    if not headers["mask"]:
        raise InputError(
            f"'{table.path}' has no column {name}_mask, nor one called mask for all images."
        )
    segments = role_header(table, name, "segment")
    amounts = [
        table.numbers(h) if (h := role_header(table, name, key)) else None for key in Dose._fields
    ]
    lacking: dict[str, list[str]] = {}
    for patient in patients:
        dose = Dose(
            *(
                None if a is None or math.isnan(a[patient.row]) else float(a[patient.row])
                for a in amounts
            )
        )
        files = ImageFiles({}, (table[segments][patient.row] or None) if segments else None, dose)
        patient.images[name] = files
        for role, header in headers.items():
            cell = table[header][patient.row].strip('"') if header else ""
            if header and not is_missing(cell):
                relative = os.path.expanduser(cell.replace("\\", os.sep))  # noqa: PTH111
                files.paths[role] = table.path.absolute().parent / relative
                if not os.path.exists(files.paths[role]):  # noqa: PTH110
                    problems.append(
                        f"{patient.id}: cannot find {header} '{cell}', relative to the table"
                    )
            elif (header and role != "body" and any(table[header])) or role in ("image", "mask"):
                lacking.setdefault(str(header), []).append(patient.id)
    for header, ids in lacking.items():
        way_out = " (--images chooses the images to use)" * (header == headers["image"])
        problems.append(f"{header} is empty for {', '.join(ids)}{way_out}")
