"""A table of features from any tool: which of its columns are candidates, and what they mean."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from VoxelRadiomicsLib.cohort.planning import pick, robust_features
from VoxelRadiomicsLib.config.catalogue import PYRADIOMICS_FEATURES, REGION_FAMILIES
from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.files.tables import Table
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.measuring.channels import Channel, Channels
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.runtime.cache import file_digest
from VoxelRadiomicsLib.runtime.errors import InputError, refuse_all
from VoxelRadiomicsLib.runtime.output_folder import read_provenance

_FAMILIES = "|".join([*REGION_FAMILIES, "shape2D", "filter"])
_FEATURE = re.compile(rf"(?i)(?:^|[_.])((?:{_FAMILIES})_[A-Za-z0-9-]+)")
# "Id" is a GLCM feature, but far more often a patient's ID.
_BARE_NAMES = {name.partition("_")[2] for name in PYRADIOMICS_FEATURES} - {"Id"}


def candidate_headers(table: Table, patterns: Sequence[str], options: StudyOptions) -> list[str]:
    """Return the columns that the user chose, or else those that carry a feature's name."""
    roles = (options.outcome, options.time, options.group, options.centre, *options.clinical)
    reserved = {table.id_header, *(table.find(name) for name in roles if name)}
    free = [header for header in table.columns if header not in reserved]
    if options.use:
        return pick(options.use, free)
    headers = _matching(table, free, patterns) if patterns else list(filter(_is_feature, free))
    wanted = "a feature's name"
    if options.robust:
        rated = robust_features(options)
        headers = [header for header in headers if _feature_in(header) in rated]
        wanted = "a highly rated feature's name"
    if not headers:
        raise InputError(
            f"No column of '{table.path}' has {wanted}, such as CT_glcm_Contrast. Choose columns "
            "with --columns, such as 'f*'."
        )
    return headers


def _feature_in(header: str) -> str | None:
    match = _FEATURE.search(header)
    return match[1] if match else None


def _is_feature(header: str) -> bool:
    if "diagnostics_" in header.lower():
        return False
    return header in _BARE_NAMES or _feature_in(header) is not None


def _matching(table: Table, headers: Sequence[str], patterns: Sequence[str]) -> list[str]:
    matched = set()
    problems = []
    for pattern in patterns:
        own = {h for h in headers if h == pattern or fnmatchcase(h.lower(), pattern.lower())}
        if not own:
            problems.append(f"no column matches '{pattern}'")
        matched |= own
    refuse_all(f"In '{table.path}'", problems)
    return [header for header in headers if header in matched]


def of_image_set(columns: Mapping[Column, Array], label: str) -> dict[Column, Array]:
    """Return the columns of a set such as "PET+CT", by how their names start, and of shape."""
    starts = [f"{name.strip().lower()}_" for name in label.split("+")]
    for start in starts:
        if not any(column.name.lower().startswith(start) for column in columns):
            raise InputError(f"The image set '{label}' has no column that starts with '{start}'.")
    wanted = (*starts, "shape_")
    return {own: values for own, values in columns.items() if own.name.lower().startswith(wanted)}


def volume_baseline(table: Table) -> dict[str, Array]:
    """Return the ROI's volume in mL, as ATV, if the table has it."""
    for ending in ("VoxelVolume", "MeshVolume"):
        for header in table.columns:
            if header.endswith(ending):
                return {"ATV": table.numbers(header) / 1000}
    return {}


def channels_behind(path: Path) -> Channels:
    """Return the channels that made an unchanged table of ours, so that its model can map."""
    record = read_provenance(path.parent)
    if record.get("command") not in ("extract", "run"):
        return Channels()
    if record["outputs"].get(path.name) != file_digest(path):
        return Channels()
    channels = [Channel(name, Settings.from_dict(own)) for name, own in record["images"].items()]
    # Results folders of format 1 name no lead: it was the first image.
    return Channels(tuple(channels), record.get("lead", channels[0].name))
