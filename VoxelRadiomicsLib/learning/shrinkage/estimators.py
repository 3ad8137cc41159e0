"""The shrinkage learner as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.linear import LinearFit
from VoxelRadiomicsLib.learning.scaling import one_thread
from VoxelRadiomicsLib.learning.shrinkage.fitting import fit_binary, fit_continuous, fit_survival
from VoxelRadiomicsLib.learning.survival_target import c_index, events_and_times
from VoxelRadiomicsLib.runtime.errors import InputError


class _ShrinkageEstimator(BaseEstimator):
    """What the estimators of every kind of outcome share."""

    linear_: LinearFit

    def __init__(self, *, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        return self.linear_.score(x)

    def _coefficients_in_own_units(self) -> Array:
        fit = self.linear_
        coefficients = np.zeros(self.n_features_in_)
        coefficients[fit.columns] = fit.coefficients / fit.scales
        return coefficients


class ShrinkageClassifier(ClassifierMixin, _ShrinkageEstimator):
    """A calibrated ridge logistic regression that penalises promising features the least.

    This is a study's default learner for a binary outcome. Z-scores are clipped at 2.5, and missing
    values (NaN) are imputed as the training mean. All of it happens inside `fit`, so
    cross-validating this estimator gives a nested estimate.

    Args:
        random_state: Draws the folds that calibrate the score.

    Attributes:
        coef_, intercept_: `decision_function` in the columns' own units, for values within 2.5 SD
            of the training mean. A value further out counts as if it lay at that limit.
        linear_: The same on clipped z-scores, which is exact for every value.

    >>> model = ShrinkageClassifier().fit(features, labels, groups=patient_ids)
    >>> probabilities = model.predict_proba(new_features)[:, 1]
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit on a table. Rows that share a value of `groups` stay together in every fold."""
        x, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        kind = type_of_target(y, input_name="y", raise_unknown=True)
        if kind != "binary":
            raise InputError(f"Only binary classification is supported. The outcome is {kind}.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        with one_thread():
            self.linear_ = fit_binary(x, labels, groups, self.random_state)
        fit = self.linear_
        self.coef_ = self._coefficients_in_own_units()[None]
        self.intercept_ = fit.intercept - self.coef_[:, fit.columns] @ fit.centres
        return self

    def decision_function(self, X: Any) -> Array:
        """Return the log-odds for equally common classes, whose sign gives the predicted class."""
        return self._scores(X)

    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability at the training set's prevalence."""
        positive = expit(self._scores(X) + self.linear_.offset)
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> Array:
        """Return the predicted class, weighing errors in both classes equally."""
        positive = self._scores(X) > 0
        return np.asarray(self.classes_[positive.astype(int)])


class ShrinkageRegressor(RegressorMixin, _ShrinkageEstimator):
    """A calibrated ridge regression that penalises promising features the least.

    This is a study's learner for a continuous outcome. Z-scores are clipped at 2.5, and missing
    values (NaN) are imputed as the training mean.

    Args:
        random_state: Draws the folds that calibrate the score.

    Attributes:
        coef_, intercept_: `predict` in the columns' own units, for values within 2.5 SD of the
            training mean. A value further out counts as if it lay at that limit.
        linear_: The same on clipped z-scores, which is exact for every value.

    >>> ShrinkageRegressor().fit(features, response).predict(new_features)
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit on a table. Rows that share a value of `groups` stay together in every fold."""
        x, y = validate_data(
            self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", y_numeric=True
        )
        with one_thread():
            self.linear_ = fit_continuous(x, y, groups, self.random_state)
        fit = self.linear_
        self.coef_ = self._coefficients_in_own_units()
        self.intercept_ = fit.offset + fit.intercept - self.coef_[fit.columns] @ fit.centres
        return self

    def predict(self, X: Any) -> Array:
        """Return the predicted outcome."""
        return self._scores(X) + self.linear_.offset


class ShrinkageCox(_ShrinkageEstimator):
    """A calibrated ridge Cox regression that penalises promising features the least.

    This is a study's default learner for a survival outcome. `y` has the columns (event, time), or
    is a structured array with those two fields. Ties are Breslow's. Z-scores are clipped at 2.5,
    and missing values (NaN) are imputed as the training mean.

    Args:
        random_state: Draws the folds that calibrate the score.

    Attributes:
        coef_: Log hazard ratios in the columns' own units, for values within 2.5 SD of the
            training mean. A value further out counts as if it lay at that limit.
        linear_: The same on clipped z-scores, which is exact for every value.

    >>> model = ShrinkageCox().fit(features, np.column_stack([events, days]))
    >>> hazard_ratios = np.exp(model.predict(new_features))
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit on a table. Rows that share a value of `groups` stay together in every fold."""
        x = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        events, times = events_and_times(y, len(x))
        with one_thread():
            self.linear_ = fit_survival(x, events, times, groups, self.random_state)
        self.coef_ = self._coefficients_in_own_units()
        return self

    def predict(self, X: Any) -> Array:
        """Return the log hazard ratio against the average training patient."""
        return self._scores(X)

    def score(self, X: Any, y: Any) -> float:
        """Return Harrell's C-index."""
        return c_index(y, self._scores(X))
