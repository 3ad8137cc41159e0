"""The shrinkage learner: clipped z-scores, a ridge with uneven penalties, and calibration."""

import math
from dataclasses import replace

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.linear import LinearFit, WithHeldOut
from VoxelRadiomicsLib.learning.losses import CoxLoss, LogisticLoss, Loss
from VoxelRadiomicsLib.learning.outcomes.continuous import Continuous
from VoxelRadiomicsLib.learning.ridge import fit_ridge
from VoxelRadiomicsLib.learning.scaling import centres_and_scales, standardised
from VoxelRadiomicsLib.learning.shrinkage.calibration import calibrate
from VoxelRadiomicsLib.learning.shrinkage.priors import information_per_row, prior_variances
from VoxelRadiomicsLib.learning.splits import group_codes, held_out_masks, stratified_folds
from VoxelRadiomicsLib.runtime.errors import InputError

CLIP = 2.5
"""Z-scores are cut off here, so that no outlying patient steers a coefficient or a prediction."""

FOLDS = 10
"""The most folds that calibrate the score. There are fewer when a class has fewer patients."""

_FEWEST_FOLDS = 2
# Residuals of a lower variance are rounding error.
_NO_INFORMATION = 1e-12

# Measured on one core of an AMD EPYC, on tables of correlated features.
_STEPS_PER_ROOT_OF_ROWS = 2.5
_MOST_STEPS_PER_COLUMN = 5
_STEP_SECONDS = 5e-5
_STEP_SECONDS_PER_ROW = 2.5e-7
_STEP_SECONDS_PER_COLUMN = 8e-8
_STEP_SECONDS_PER_CELL = 8e-10
_PREPARING_SECONDS_PER_CELL = 1.5e-8
_SURVIVAL_FACTOR = 1.25
_SLOW_COMPUTER_FACTOR = 2


def fit_binary(x: Array, labels: Array, groups: Array | None, seed: int | None) -> LinearFit:
    """Fit a score that gives calibrated log-odds when the fit's `offset` is added.

    Args:
        x: By row and column. NaN marks a missing value.
        labels: 0 or 1 for each row.
        groups: Each row's patient. Rows of one patient stay together in the folds that calibrate
            the score. With None, each row is a patient.
        seed: Draws those folds, which set the score's slope and intercept.

    >>> fit = fit_binary(x, labels, groups=None, seed=0)
    >>> probabilities = expit(fit.score(new_x) + fit.offset)
    """
    labels = np.asarray(labels, dtype=int)
    patients = _patients(groups, len(x))
    rarer = min(_count(patients[labels == 0]), _count(patients[labels == 1]))
    if rarer == 0:
        raise InputError("The outcome has one class only, so there is nothing to model.")
    loss = LogisticLoss(labels)
    fit = _fit(x, loss, _held_out(labels, patients, rarer, seed))
    if len(fit.columns) == 0:
        raise InputError("No feature varies between patients, so there is nothing to model.")
    return replace(fit, offset=loss.offset)


def fit_survival(
    x: Array, events: Array, times: Array, groups: Array | None, seed: int | None
) -> LinearFit:
    """Fit a calibrated log hazard ratio against a patient whose features are all at their means.

    The fit has no columns if no feature varies, or if nobody is known to outlive an event.

    Args:
        x: By row and column. NaN marks a missing value.
        events: 1 for each row whose event was seen, and 0 for each that was censored.
        times: Each row's time to its event or censoring, in any unit.
        groups: Each row's patient. Rows of one patient stay together in the folds that calibrate
            the score. With None, each row is a patient.
        seed: Draws those folds, which set the score's slope.

    >>> fit = fit_survival(x, events, days, groups=None, seed=0)
    >>> hazard_ratios = np.exp(fit.score(new_x))
    """
    events = np.asarray(events, dtype=int)
    patients = _patients(groups, len(x))
    with_event = _count(patients[events == 1])
    if with_event == 0:
        raise InputError("No patient has an event, so there is nothing to model.")
    fit = _fit(x, CoxLoss(events, times), _held_out(events, patients, with_event, seed))
    return replace(fit, intercept=0.0)


def fit_continuous(x: Array, values: Array, groups: Array | None, seed: int | None) -> LinearFit:
    """Fit a calibrated score that gives the outcome when the fit's `offset`, the mean, is added.

    Args:
        x: By row and column. NaN marks a missing value.
        values: Each row's outcome, in any unit.
        groups: Each row's patient. Rows of one patient stay together in the folds that calibrate
            the score. With None, each row is a patient.
        seed: Draws those folds, which set the score's slope and intercept.

    >>> fit = fit_continuous(x, response, groups=None, seed=0)
    >>> predictions = fit.score(new_x) + fit.offset
    """
    outcome = Continuous(values=np.asarray(values, float), groups=_patients(groups, len(x)))
    fit = _fit(x, outcome.loss(), _held_out(outcome.strata, outcome.groups, outcome.patients, seed))
    return replace(fit.times(outcome.scale), offset=outcome.offset_without_model())


def fit_uncalibrated(
    x: Array, loss: Loss, strata: Array, patients: Array, most_folds: int, seed: int | None
) -> WithHeldOut:
    """Fit the ridge under any loss, and leave its calibration to the caller."""
    return _ridge(x, loss, _held_out(strata, patients, most_folds, seed))


def expected_seconds(rows: int, columns: int, is_survival: bool) -> float:
    """Return about how long one fit takes on one core of a slow computer.

    It is a formula, not a measurement, so whatever is decided by it is the same on every computer.

    Args:
        rows, columns: The table's size.
        is_survival: Whether the fit is `fit_survival` rather than `fit_binary`.

    >>> expected_seconds(51, 166, is_survival=False) < 0.01
    True
    """
    cells = rows * columns
    steps = min(_STEPS_PER_ROOT_OF_ROWS * math.sqrt(rows), _MOST_STEPS_PER_COLUMN * columns)
    step_seconds = (
        _STEP_SECONDS
        + _STEP_SECONDS_PER_ROW * rows
        + _STEP_SECONDS_PER_COLUMN * columns
        + _STEP_SECONDS_PER_CELL * cells
    )
    seconds = _PREPARING_SECONDS_PER_CELL * cells + steps * step_seconds
    if is_survival:
        seconds *= _SURVIVAL_FACTOR
    return _SLOW_COMPUTER_FACTOR * seconds


def _patients(groups: Array | None, rows: int) -> Array:
    """Number the patients from 0 without gaps, which a bootstrap sample's codes have."""
    if groups is not None and np.shape(groups) != (rows,):
        raise InputError(
            f"groups needs one patient for each of the {rows} rows, "
            f"but has the shape {np.shape(groups)}."
        )
    return group_codes(groups, rows)


def _count(patients: Array) -> int:
    return len(np.unique(patients))


def _held_out(strata: Array, patients: Array, most_folds: int, seed: int | None) -> Array:
    """Return which rows each fold holds out. There is no fold if a class has only one patient."""
    if most_folds < _FEWEST_FOLDS:
        return np.zeros((0, len(strata)), bool)
    random = np.random.default_rng(seed)
    folds = min(FOLDS, most_folds)
    return held_out_masks(stratified_folds(strata, patients, folds, 1, random))


def _fit(x: Array, loss: Loss, held_out: Array) -> LinearFit:
    fit, held_out_scores = _ridge(x, loss, held_out)
    slope, intercept = calibrate(held_out_scores, loss)
    fit = fit.times(slope)
    return replace(fit, intercept=fit.intercept + intercept)


def _ridge(x: Array, loss: Loss, held_out: Array) -> WithHeldOut:
    """Fit the whole table and each fold's training rows side by side."""
    x = np.asarray(x, dtype=np.float64)
    centres, scales = centres_and_scales(x)
    columns = np.flatnonzero(scales)
    if len(columns) == 0 or information_per_row(loss, len(x)) < _NO_INFORMATION:
        nothing = np.zeros(0)
        empty = LinearFit(
            columns=columns[:0], centres=nothing, scales=nothing, coefficients=nothing, clip=CLIP
        )
        return WithHeldOut(empty, np.zeros(len(x)))
    centres, scales = centres[columns], scales[columns]
    z = standardised(x.take(columns, axis=1), centres, scales)
    np.clip(z, -CLIP, CLIP, out=z)

    included = np.vstack([np.ones(len(x)), ~held_out])
    coefficients = fit_ridge(z, loss, included, prior_variances(z, loss, included)).coefficients

    # Each model's scores are measured from the mean of its own rows, which makes them comparable.
    scores = coefficients @ z.T
    means = np.average(scores, axis=1, weights=included)
    scores -= means[:, None]
    fit = LinearFit(
        columns=columns,
        centres=centres,
        scales=scales,
        coefficients=coefficients[0],
        intercept=-float(means[0]),
        clip=CLIP,
    )
    return WithHeldOut(fit, scores[1:].sum(axis=0, where=held_out))
