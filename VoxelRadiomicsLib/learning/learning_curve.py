"""How a model's score grows with the number of patients that it learns from."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.candidates import Candidates
from VoxelRadiomicsLib.learning.held_out import HeldOut
from VoxelRadiomicsLib.learning.learner import Learner
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.splits import group_labels
from VoxelRadiomicsLib.learning.validation import fit_fold
from VoxelRadiomicsLib.runtime.progress import in_threads

SHARES = (0.4, 0.6, 0.8)
"""Of each training fold's patients. All of them make the curve's last point."""

_AFFORDABLE_SECONDS = 3
_FEWEST_IN_A_CLASS = 3


def folds_for_curve(fit_seconds: float | None, options: StudyOptions) -> int:
    """Return how many of the outer folds the curve uses: one repeat, and more if they are cheap."""
    repeats = 1
    if fit_seconds:
        repeats = int(_AFFORDABLE_SECONDS / (fit_seconds * len(SHARES) * options.folds))
    return options.folds * min(max(repeats, 1), options.outer_repeats)


def learning_curve(
    learner: Learner,
    candidates: Candidates,
    outcome: Outcome,
    held_out: HeldOut,
    folds: int,
    options: StudyOptions,
    on_fit: Callable[[], None],
) -> pd.DataFrame:
    """Return learning_curve.csv. Every size is scored on the same held-out patients."""
    masks = held_out.masks[:folds]
    rows = []
    for share in SHARES:
        trains = [
            _some_patients(outcome, ~mask, share, [options.seed, 0, 4, place])
            for place, mask in enumerate(masks)
        ]
        if min(outcome.rows(train).informative_patients for train in trains) < _FEWEST_IN_A_CLASS:
            continue

        def fit(place: int, trains: list[Array] = trains) -> Array:
            return np.array(
                fit_fold(learner, candidates, outcome, masks[place], trains[place]).values
            )

        values = []
        for own in in_threads(fit, range(folds), options.threads):
            values.append(own)
            on_fit()
        rows.append(_point(outcome, masks, trains, values))
    rows.append(_point(outcome, masks, list(~masks), list(held_out.values[:folds])))
    return pd.DataFrame(rows, columns=["patients", outcome.ranking_metric, "sd"])


def _some_patients(outcome: Outcome, rows: Array, share: float, seed: list[int]) -> Array:
    """Return a share of each stratum's patients. With one seed, larger shares hold the smaller."""
    strata = group_labels(outcome.strata, outcome.groups)
    patients = np.random.default_rng(seed).permutation(np.unique(outcome.groups[rows]))
    kept = []
    for stratum in (False, True):
        own = patients[strata[patients] == stratum]
        kept.append(own[: round(share * len(own))])
    return np.isin(outcome.groups, np.concatenate(kept))


def _point(
    outcome: Outcome, masks: Array, trains: list[Array], values: list[Array]
) -> tuple[float, float, float]:
    scores = pd.Series(
        outcome.rows(mask).ranking(own[mask])[0] for mask, own in zip(masks, values, strict=True)
    )
    patients = np.mean([outcome.rows(train).patients for train in trains])
    return float(patients), scores.mean(), scores.std()
