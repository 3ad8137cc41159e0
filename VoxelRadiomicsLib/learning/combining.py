"""Models with clinical columns: those columns alone, and with radiomics on top of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.learner import Diagnostics, Learner
from VoxelRadiomicsLib.learning.linear import LinearFit, WithHeldOut
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.ridge import fit_ridge
from VoxelRadiomicsLib.learning.scaling import centres_and_scales, standardised
from VoxelRadiomicsLib.learning.shrinkage.calibration import LEAST_SLOPE, SLOPE_SD
from VoxelRadiomicsLib.learning.splits import held_out_masks, stratified_folds

CLINICAL_SD = 1.0
"""Of the prior on a clinical z-score's coefficient. It only keeps a rare category's finite."""

_INNER_FOLDS = 5
_FEWEST_FOR_INNER_FOLDS = 3
_STACKING_SECONDS = 0.002


@runtime_checkable
class FitsBeyond(Protocol):
    """A learner that can aim at what another score leaves unexplained."""

    def fit_beyond(self, x: Array, outcome: Outcome, known: Array) -> WithHeldOut:
        """Fit a score to be added to the `known` one, which is given for each row."""


@dataclass(frozen=True)
class Plain:
    """Logistic or Cox regression on every column, with no selection."""

    def fit(self, x: Array, outcome: Outcome) -> LinearFit:
        fit, _ = _regressed(x, outcome)
        return fit

    def fit_final(
        self, x: Array, outcome: Outcome, names: Sequence[str]
    ) -> tuple[LinearFit, Diagnostics]:
        methods = (
            f"The clinical model was a {outcome.words.regression} on all of them, with no "
            f"selection, and a normal prior of SD {CLINICAL_SD:g} on each z-score's coefficient."
        )
        return self.fit(x, outcome), Diagnostics(methods=methods)


@dataclass(frozen=True)
class Combined:
    """The table's last columns are clinical and always in. A learner adds a score of the others.

    That score's weight comes from patients who were held out of it, so noise gets next to none.
    """

    learner: Learner
    clinical_count: int
    seed: int

    def fit(self, x: Array, outcome: Outcome) -> LinearFit:
        return self._stacked(x, outcome, self._on_top(x, outcome))

    def fit_final(
        self, x: Array, outcome: Outcome, names: Sequence[str]
    ) -> tuple[LinearFit, Diagnostics]:
        images = slice(-self.clinical_count)
        alone, diagnostics = self.learner.fit_final(x[:, images], outcome, names[images])
        on_top = self._on_top(x, outcome)
        how = "fitted in the same way, with the clinical model's score as an offset"
        fits = 1
        if not isinstance(self.learner, FitsBeyond):
            # Only the final fit knows of a choice that the user made by hand.
            on_top = on_top._replace(fit=alone)
            how = "of the images alone"
            fits += _INNER_FOLDS
        methods = (
            f"{diagnostics.methods} The combined model regressed the outcome on all the clinical "
            f"columns and on a radiomic score {how}. That score's weight was estimated from inner "
            f"held-out patients, with a normal prior of SD {SLOPE_SD:g} and a floor of "
            f"{LEAST_SLOPE:g}."
        )
        seconds = diagnostics.fit_seconds
        diagnostics = replace(
            diagnostics,
            methods=methods,
            own_estimates={},
            shuffle_test=None,
            fit_seconds=None if seconds is None else fits * seconds + _STACKING_SECONDS,
        )
        return self._stacked(x, outcome, on_top), diagnostics

    def _on_top(self, x: Array, outcome: Outcome) -> WithHeldOut:
        images = x[:, : -self.clinical_count]
        if isinstance(self.learner, FitsBeyond):
            clinical = x[:, -self.clinical_count :]
            known = Plain().fit(clinical, outcome).score(clinical)
            return self.learner.fit_beyond(images, outcome, known)
        held_out = np.zeros(len(x))
        if outcome.informative_patients >= _FEWEST_FOR_INNER_FOLDS:
            folds = min(_INNER_FOLDS, outcome.informative_patients)
            random = np.random.default_rng(self.seed)
            assignments = stratified_folds(outcome.strata, outcome.groups, folds, 1, random)
            for mask in held_out_masks(assignments):
                fit = self.learner.fit(images[~mask], outcome.rows(~mask))
                held_out[mask] = fit.score(images[mask])
        return WithHeldOut(self.learner.fit(images, outcome), held_out)

    def _stacked(self, x: Array, outcome: Outcome, on_top: WithHeldOut) -> LinearFit:
        first_clinical = x.shape[1] - self.clinical_count
        clinical, weight = _regressed(x[:, first_clinical:], outcome, on_top.held_out)
        if weight < LEAST_SLOPE:
            clinical, _ = _regressed(x[:, first_clinical:], outcome)
            weight = LEAST_SLOPE
        images = on_top.fit
        intercept = clinical.intercept + weight * images.intercept
        return LinearFit(
            columns=np.concatenate([images.columns, first_clinical + clinical.columns]),
            centres=np.concatenate([images.centres, clinical.centres]),
            scales=np.concatenate([images.scales, clinical.scales]),
            coefficients=np.concatenate([weight * images.coefficients, clinical.coefficients]),
            intercept=intercept if outcome.has_intercept else 0.0,
            offset=clinical.offset,
            clip=images.clip,
            forced=tuple(range(first_clinical, x.shape[1])),
        )


def _regressed(x: Array, outcome: Outcome, score: Array | None = None) -> tuple[LinearFit, float]:
    """Return the fit of all the columns that vary, and the weight of a score beside them."""
    centres, scales = centres_and_scales(x)
    columns = np.flatnonzero(scales)
    z = standardised(x[:, columns], centres[columns], scales[columns])
    design = np.column_stack([z, np.zeros(len(x)) if score is None else score / outcome.scale])
    variances = np.append(np.full(len(columns), CLINICAL_SD**2), SLOPE_SD**2)
    found = fit_ridge(design, outcome.loss(), np.ones((1, len(x))), variances[None])
    fit = LinearFit(
        columns=columns,
        centres=centres[columns],
        scales=scales[columns],
        coefficients=found.coefficients[0, :-1],
        intercept=float(found.intercepts[0]) if outcome.has_intercept else 0.0,
        offset=outcome.offset_without_model(),
        forced=tuple(range(x.shape[1])),
    )
    return fit.times(outcome.scale), float(found.coefficients[0, -1])
