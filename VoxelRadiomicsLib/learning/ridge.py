"""Ridge regression under any loss, for several subsets of a table's rows side by side.

The method is nonlinear conjugate gradients. A step costs two products with the table, which serve
all the subsets at once, and no matrix of rows by rows or columns by columns is ever formed.
"""

from typing import NamedTuple

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.losses import Expansion, Loss

TOLERANCE = 1e-6
"""The solver stops when every objective is within this much, for each row, of its minimum."""

INTERCEPT_VARIANCE = 10.0
"""The intercept's prior is wide. It only keeps the intercept finite in a subset of one class."""

# The next two only affect speed. Correlated columns share their information, so the preconditioner
# counts a part of each one's. Products with a large table take most of the time, and single
# precision, whose error is far below the tolerance, more than halves it.
_OWN_INFORMATION = 0.05
_MOST_CELLS_IN_DOUBLE = 250_000

_MOST_STEPS = 1000
_MOST_HALVINGS = 30
_ROUNDING = 1e-9
_TINY = np.finfo(float).tiny


class RidgeFits(NamedTuple):
    """One model for each subset."""

    coefficients: Array
    """By subset and column."""
    intercepts: Array
    """These stay 0 under a loss that a common shift of the scores does not change, as Cox's."""


def fit_ridge(z: Array, loss: Loss, included: Array, variances: Array) -> RidgeFits:
    """Minimise loss(intercept + z @ b) + sum(b^2 / variance) / 2 on each subset of the rows.

    Args:
        z: By row and column.
        loss: The outcome's likelihood.
        included: By subset and row: 1 where the subset holds the row, else 0.
        variances: By subset and column: the coefficient's prior variance, above 0.
    """
    precision = np.float32 if z.size > _MOST_CELLS_IN_DOUBLE else np.float64
    design = np.hstack([np.ones((len(z), 1)), z], dtype=precision)
    all_variances = np.column_stack([np.full(len(variances), INTERCEPT_VARIANCE), variances])
    solution = _Problem(design, loss, included, all_variances).solve()
    return RidgeFits(coefficients=solution[:, 1:], intercepts=solution[:, 0])


class _Point(NamedTuple):
    """The state of the search. Every array has one row for each subset."""

    coefficients: Array
    scores: Array
    loss: Expansion
    objectives: Array


class _Problem:
    """The objective of `fit_ridge`, with the intercept as one more column."""

    def __init__(self, design: Array, loss: Loss, included: Array, variances: Array) -> None:
        self._design = design
        self._loss = loss
        self._included = included
        self._variances = variances

    def solve(self) -> Array:
        """Return the coefficients, by subset and column."""
        point = self._point(np.zeros(self._variances.shape), np.zeros(self._included.shape))
        information = np.square(point.loss.residuals).sum(axis=1, keepdims=True)
        preconditioner = 1 / (1 / self._variances + _OWN_INFORMATION * information)
        downhill = self._downhill(point)
        direction = preconditioner * downhill
        for _ in range(_MOST_STEPS):
            if self._has_converged(downhill):
                break
            point = self._step(point, direction, downhill)
            previous, downhill = downhill, self._downhill(point)
            # Polak and Ribiere's rule, which starts afresh when the momentum turns negative.
            steepest = preconditioner * downhill
            previous_size = np.vecdot(preconditioner * previous, previous)
            momentum = np.vecdot(steepest, downhill - previous) / (previous_size + _TINY)
            direction = steepest + np.maximum(momentum, 0)[:, None] * direction
        return point.coefficients

    def _has_converged(self, downhill: Array) -> bool:
        """The loss is convex, so the penalty's curvature alone bounds what is left to gain."""
        most_to_gain = np.vecdot(self._variances * downhill, downhill) / 2
        return bool(most_to_gain.max() < TOLERANCE * len(self._design))

    def _point(self, coefficients: Array, scores: Array) -> _Point:
        loss = self._loss.expand(scores, self._included)
        penalties = np.vecdot(coefficients, coefficients / self._variances) / 2
        return _Point(coefficients, scores, loss, loss.values + penalties)

    def _downhill(self, point: _Point) -> Array:
        """Return minus the objective's gradient."""
        pull = _product(point.loss.residuals, self._design)
        return np.asarray(pull - point.coefficients / self._variances)

    def _step(self, start: _Point, direction: Array, downhill: Array) -> _Point:
        """Take Newton's step along a direction, halving it wherever it overshoots."""
        change = _product(direction, self._design.T)
        curvatures = start.loss.curvature_along(change)
        curvatures += np.vecdot(direction, direction / self._variances)
        lengths = np.vecdot(direction, downhill) / (curvatures + _TINY)
        for _ in range(_MOST_HALVINGS):
            point = self._point(
                start.coefficients + lengths[:, None] * direction,
                start.scores + lengths[:, None] * change,
            )
            overshot = point.objectives > start.objectives + _ROUNDING
            if not overshot.any():
                break
            lengths[overshot] /= 2
        return point


def _product(rows: Array, table: Array) -> Array:
    """Multiply in the table's precision, and return the result in double."""
    product = rows.astype(table.dtype, copy=False) @ table
    return np.asarray(product, dtype=np.float64)
