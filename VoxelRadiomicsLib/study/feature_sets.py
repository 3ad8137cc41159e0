"""The candidate inputs of each model that a study compares."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from VoxelRadiomicsLib.catalogue import SHAPE_FEATURES, family_of
from VoxelRadiomicsLib.errors import InputError, suggestion
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.models.terms import Column, Kind
from VoxelRadiomicsLib.pooling.dictionary import Dictionary
from VoxelRadiomicsLib.presets import StudyOptions
from VoxelRadiomicsLib.settings import Settings
from VoxelRadiomicsLib.study.tables import plain, read_table
from VoxelRadiomicsLib.study.word_counts import WordCounts

MAIN_MODEL = "radiomics"
SWEEP_PREFIX = "words_k"
_KINDS: dict[str, tuple[Kind, ...]] = {
    "mean": ("mean",),
    "variance": ("variance",),
    "mean_variance": ("mean", "variance"),
}


@dataclass(frozen=True)
class FeatureSet:
    """Fixed columns, and perhaps word frequencies, whose dictionary depends on the fold."""

    name: str
    fixed: Mapping[Column, Array]
    words: WordCounts | None = None
    is_saved: bool = True
    """False for a model that is validated only."""

    def table(self, train: Array) -> tuple[list[Column], Array, Dictionary | None]:
        """Return the columns, their values for all rows, and the dictionary behind them."""
        dictionary, frequencies = self.words.fitted(train) if self.words else (None, {})
        columns = {**frequencies, **self.fixed}
        return list(columns), np.column_stack(list(columns.values())), dictionary


def planned_columns(
    settings: Mapping[str, Settings], options: StudyOptions
) -> dict[str, list[Column]]:
    """Return the image columns of each model, the main one first. Words are added later."""
    if options.use:
        return {MAIN_MODEL: _used(settings, options)}
    rated = robust_features(options)
    plan = {
        pooling if len(options.pooling) > 1 else MAIN_MODEL: _pooled(settings, pooling, options)
        for pooling in options.pooling
    }
    by_plain = {plain(name): name for name in settings}
    for label in options.image_sets:
        names = [by_plain.get(plain(name)) for name in label.split("+")]
        if None in names or options.pooling[0] == "words":
            raise InputError(
                f"The image set '{label}' must join some of {', '.join(settings)} with '+', under "
                "a pooling other than words."
            )
        plan[label] = _pooled(
            {n: s for n, s in settings.items() if n in names}, options.pooling[0], options
        )
    if rated is None:
        return plan
    if "words" in options.pooling:
        raise InputError(
            "robust cannot limit visual words. Name the robust features with --features instead."
        )
    plan = {
        name: [c for c in columns if c.feature in rated or name == "volume"]
        for name, columns in plan.items()
    }
    if not all(plan.values()):
        raise InputError(
            f"'{options.robust}' gives none of the study's features an ICC of {options.min_icc} or "
            "more."
        )
    return plan


def _pooled(settings: Mapping[str, Settings], pooling: str, options: StudyOptions) -> list[Column]:
    if pooling == "volume":
        return [Column("shape", "shape_VoxelVolume")]
    columns = []
    # The lead image comes first in the settings, but PET does in the paper's tables.
    for name, own in reversed(list(settings.items())):
        if pooling == "classical":
            columns += [
                Column("mean" if family_of(f) == "filter" else "region", f, name) for f in own.maps
            ]
        columns += [
            Column(kind, feature, name) for kind in _KINDS.get(pooling, ()) for feature in own.maps
        ]
    with_shape = options.preset != "visual-words" and pooling != "words"
    return columns + [Column("shape", feature) for feature in SHAPE_FEATURES if with_shape]


def known_columns(settings: Mapping[str, Settings]) -> dict[str, Column]:
    """Return, by name, every column that these images could give without a dictionary."""
    kinds: tuple[Kind, ...] = ("mean", "variance", "region")
    columns = [
        Column(kind, f, name) for name, own in settings.items() for f in own.maps for kind in kinds
    ]
    columns += [Column("shape", feature) for feature in SHAPE_FEATURES]
    return {
        c.name: c for c in columns if not (c.kind == "region" and family_of(c.feature) == "filter")
    }


def pick(requests: Sequence[str], names: Collection[str]) -> list[str]:
    """Return the names that `--use` asks for. Letter case and the ending "_mean" do not matter."""
    lower = {name.lower(): name for name in names}
    found = [
        lower.get(request.lower(), lower.get(f"{request.lower()}_mean")) for request in requests
    ]
    for request, name in zip(requests, found, strict=True):
        if name is None:
            raise InputError(f"There is no feature '{request}' to use.{suggestion(request, names)}")
    return list(dict.fromkeys(filter(None, found)))


def _used(settings: Mapping[str, Settings], options: StudyOptions) -> list[Column]:
    if options.image_sets or options.robust or options.pooling != ("mean",):
        raise InputError(
            "use fixes the features, which leaves nothing for pooling, image_sets or robust to "
            "choose."
        )
    known = known_columns(settings)
    return [known[name] for name in pick(options.use, known)]


def robust_features(options: StudyOptions) -> set[str] | None:
    """Return the features that reach the lowest ICC in every row of the robustness table."""
    if not options.robust:
        return None
    table = read_table(Path(options.robust))
    passes = table.numbers("icc") >= options.min_icc
    return set(table["feature"]) - {
        name for name, ok in zip(table["feature"], passes, strict=True) if not ok
    }
