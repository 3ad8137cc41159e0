"""Repeating a learner on the training part of splits."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.candidates import Candidates
from VoxelRadiomicsLib.learning.combining import Combined
from VoxelRadiomicsLib.learning.held_out import HeldOut
from VoxelRadiomicsLib.learning.learner import Learner
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.splits import held_out_masks, stratified_folds
from VoxelRadiomicsLib.runtime.cache import Entry
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.progress import in_threads

_FEWEST_TO_FIT = 2


def outer_folds(outcome: Outcome, options: StudyOptions) -> Array:
    """Return the rows that each fold of the repeated cross-validation leaves out."""
    random = np.random.default_rng([options.seed, 0, 1])
    assignments = stratified_folds(
        outcome.strata, outcome.groups, options.folds, options.outer_repeats, random
    )
    return held_out_masks(assignments)


def centre_folds(outcome: Outcome, centres: Array) -> Array:
    """Return the rows of each centre, having refused any that cannot be left out."""
    names = np.unique(centres)
    masks = centres == names[:, None]
    for name, mask in zip(names, masks, strict=True):
        if np.isin(outcome.groups[mask], outcome.groups[~mask]).any():
            raise InputError(
                f"A patient of the centre '{name}' also has rows in another, so it cannot be "
                "left out."
            )
        if outcome.rows(~mask).informative_patients < _FEWEST_TO_FIT:
            raise InputError(
                f"Without the centre '{name}', too few outcomes remain to fit a model. "
                "Use --centre none."
            )
    return np.asarray(masks)


def cache_key(learner: Learner, *arrays: Array) -> list[Any] | None:
    """Return what identifies a learner's result on some arrays.

    A learner from outside the library has no key, since its code may change unseen.
    """
    kind = type(learner)
    inner = type(learner.learner) if isinstance(learner, Combined) else kind
    if not inner.__module__.startswith("VoxelRadiomicsLib."):
        return None
    digests = [
        [array.shape, hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()]
        for array in arrays
    ]
    return [kind.__module__, kind.__qualname__, repr(learner), digests]


@dataclass(frozen=True)
class Fold:
    """One fit's scores of all the rows, and the columns that it used."""

    values: list[float]
    offset: float
    chosen: list[str]


def cross_validate(
    learner: Learner,
    candidates: Candidates,
    outcome: Outcome,
    masks: Array,
    threads: int | None = None,
    on_fold: Callable[[], None] = lambda: None,
) -> tuple[HeldOut, Counter[str]]:
    """Repeat all that is fitted on each training set. Also count how often each column is used."""
    folds = []
    for fold in in_threads(partial(fit_fold, learner, candidates, outcome), masks, threads):
        folds.append(fold)
        on_fold()
    held_out = HeldOut(
        masks=masks,
        values=np.array([fold.values for fold in folds]),
        offsets=np.array([fold.offset for fold in folds]),
    )
    return held_out, Counter(name for fold in folds for name in fold.chosen)


def fit_fold(
    learner: Learner,
    candidates: Candidates,
    outcome: Outcome,
    left_out: Array,
    train: Array | None = None,
) -> Fold:
    """Fit on the rows that are not left out, or only on the part of them that is in `train`."""
    inputs = candidates.inputs(~left_out)
    rows = ~left_out if train is None else train
    training = outcome.rows(rows)

    def compute() -> dict[str, Any]:
        fit = learner.fit(inputs.x[rows], training)
        return {
            "values": fit.score(inputs.x).tolist(),
            "offset": fit.offset,
            "columns": fit.columns.tolist(),
        }

    key = cache_key(learner, inputs.x, rows, training.target, training.groups)
    found = Entry("folds", key, "learning").get(compute) if key else compute()
    chosen = [inputs.columns[place].name for place in found["columns"]]
    return Fold(found["values"], found["offset"], chosen)
