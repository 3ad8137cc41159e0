"""Fitting and validating a model on a table of features from any tool."""

import gc
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from VoxelRadiomicsLib.caches import file_digest
from VoxelRadiomicsLib.catalogue import PYRADIOMICS_FEATURES, REGION_FAMILIES
from VoxelRadiomicsLib.errors import InputError, refuse_all
from VoxelRadiomicsLib.models.terms import Column
from VoxelRadiomicsLib.options import names_in
from VoxelRadiomicsLib.presets import StudyOptions
from VoxelRadiomicsLib.progress import Progress, silent
from VoxelRadiomicsLib.settings import Settings
from VoxelRadiomicsLib.study.analysis import analyse
from VoxelRadiomicsLib.study.feature_sets import (
    MAIN_MODEL,
    FeatureSet,
    known_columns,
    pick,
    robust_features,
)
from VoxelRadiomicsLib.study.joining import join_sheet
from VoxelRadiomicsLib.study.outcomes import read_centres, read_clinical, read_outcome
from VoxelRadiomicsLib.study.outputs import OutputFolder, read_provenance
from VoxelRadiomicsLib.study.results import Study, with_ids
from VoxelRadiomicsLib.study.settings_files import SettingsLike
from VoxelRadiomicsLib.study.tables import Table, read_table
from VoxelRadiomicsLib.study.workers import Workers
from VoxelRadiomicsLib.workflows.opening import PathLike, split_options
from VoxelRadiomicsLib.workflows.publishing import STUDY_FILES, freeze, publish

_FEATURE = re.compile(
    rf"(?i)(?:^|[_.])((?:{'|'.join(REGION_FAMILIES)}|shape2D|filter)_[A-Za-z0-9-]+)"
)
_BARE_NAMES = {name.partition("_")[2] for name in PYRADIOMICS_FEATURES} - {"Id"}


def fit_table(
    table: PathLike,
    outcome: str | None = None,
    out: PathLike = "results",
    *,
    columns: str | Sequence[str] = (),
    sheet: PathLike | None = None,
    settings: SettingsLike = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Study:
    """As `run_study`, on a table of features. Rows that share a patient ID stay in one fold.

    The candidates are the columns that carry our or PyRadiomics' feature names, or else those that
    match the `columns` patterns, such as "CT_*". `sheet` is a second table with the outcomes.
    """
    given, study_options = split_options(settings, options | {"outcome": outcome})
    unused = [*(key for key in given.common if key != "threads"), *given.images]
    unused += [key for key in ("images", "surrogate", "words") if getattr(study_options, key)]
    if unused or study_options.pooling != ("mean",):
        raise InputError(
            f"{', '.join(unused) or 'pooling'} would not be used: 'fit' reads no images."
        )
    features = read_table(table)
    ids, problems = features.row_names(), features.missing_ids()
    facts = join_sheet(sheet, ids)[0] if sheet else features
    target, centres = (
        read_outcome(facts, ids, study_options, problems),
        read_centres(facts, study_options, problems),
    )
    refuse_all(f"The table '{facts.path}' needs correcting", problems)
    clinical, images = read_clinical(facts, study_options), _extraction_settings(features.path)
    headers = _candidates(features, names_in("columns", columns), study_options)
    known = known_columns(images)
    values = {
        known.get(header, Column("table", header)): features.numbers(header) for header in headers
    }

    sets = [FeatureSet(MAIN_MODEL, values | clinical.columns)]
    sets += [
        FeatureSet(label, _of_images(values, label) | clinical.columns)
        for label in study_options.image_sets
    ]
    sets += [FeatureSet("clinical", clinical.columns)] * bool(clinical.columns)
    volume = next(
        (h for kind in ("VoxelVolume", "MeshVolume") for h in features.columns if h.endswith(kind)),
        None,
    )
    baselines = {"ATV": features.numbers(volume) / 1000} if volume else {}
    sources = [features.path, *[Path(sheet or "")] * bool(sheet)]
    record = {"command": "fit", "seed": study_options.seed, "options": study_options.to_dict()}
    record |= {"columns": headers, "inputs": [file_digest(path) for path in sources]}
    with (
        OutputFolder(out, {"fit": record}, STUDY_FILES, overwrite, sources) as folder,
        Workers(study_options.threads, study_options.scheduler, progress) as workers,
    ):
        del features, facts
        gc.collect()  # Python's free lists would keep a wide table's text in memory.
        analysis = analyse(sets, target, study_options, baselines, centres, workers)
        models = {
            name: freeze(analysis, name, images, clinical.categories) for name in analysis.fitted
        }
        frame = with_ids(ids, {column.name: own for column, own in sets[0].fixed.items()})
        study = Study(
            folder.path, ids, models.pop(MAIN_MODEL), frame, analysis, baselines=baselines
        )
        publish(study, folder, workers, models)
        folder.record = record
    return study


def _candidates(table: Table, patterns: Sequence[str], options: StudyOptions) -> list[str]:
    roles = (options.outcome, options.time, options.group, options.centre, *options.clinical)
    reserved = {table.id_header, *(table.find(name) for name in roles if name)}
    free = [header for header in table.columns if header not in reserved]
    if options.use:
        return pick(options.use, free)
    if patterns:
        matches = {
            p: [h for h in free if h == p or fnmatchcase(h.lower(), p.lower())] for p in patterns
        }
        refuse_all(
            f"In '{table.path}'",
            [f"no column matches '{p}'" for p, found in matches.items() if not found],
        )
        matched = set().union(*matches.values())
        headers = [header for header in free if header in matched]
    else:
        headers = [
            h
            for h in free
            if (_FEATURE.search(h) or h in _BARE_NAMES) and "diagnostics_" not in h.lower()
        ]
    if (rated := robust_features(options)) is not None:
        headers = [
            header for header in headers if (match := _FEATURE.search(header)) and match[1] in rated
        ]
    if not headers:
        raise InputError(
            f"No column of '{table.path}' has a {'highly rated ' * bool(options.robust)}feature's "
            "name, "
            "such as CT_glcm_Contrast. Choose columns with --columns, such as 'f*'."
        )
    return headers


def _of_images(values: dict[Column, Any], label: str) -> dict[Column, Any]:
    prefixes = tuple(f"{name.strip().lower()}_" for name in label.split("+"))
    for prefix in prefixes:
        if not any(column.name.lower().startswith(prefix) for column in values):
            raise InputError(f"The image set '{label}' has no column that starts with '{prefix}'.")
    return {c: v for c, v in values.items() if c.name.lower().startswith((*prefixes, "shape_"))}


def _extraction_settings(path: Path) -> dict[str, Settings]:
    """Return the settings that made a table of ours, with which its model can map new patients."""
    record = read_provenance(path.parent)
    if record.get("command") not in ("extract", "run") or record["outputs"].get(
        path.name
    ) != file_digest(path):
        return {}
    return {name: Settings.from_dict(own) for name, own in record["images"].items()}
