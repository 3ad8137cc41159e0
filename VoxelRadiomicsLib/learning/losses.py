"""The likelihood of each kind of outcome, for several subsets of a table's rows side by side.

Scores have one row for each subset and one column for each row of the table. A subset is a row of
`included`; table rows outside it have no effect on its loss.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, logit

from VoxelRadiomicsLib.images.grid import Array

# Hazards relative to the highest are kept above this, so that sums of their reciprocals are finite.
_LOWEST_LOG_HAZARD = -600.0


class Expansion(NamedTuple):
    """A loss and its first two derivatives at some scores."""

    values: Array
    """The negative log-likelihood of each subset."""
    residuals: Array
    """Observed less expected, which is minus the loss's slope by each score."""
    curvature_along: Callable[[Array], Array]
    """Gives each subset's second derivative along a change of its scores."""


class Loss(Protocol):
    """All that a regression knows of an outcome. Scores of 0 are the model without features."""

    def expand(self, scores: Array, included: Array) -> Expansion:
        """Return the loss of each subset, and its derivatives."""


def null_residuals(loss: Loss, included: Array) -> Array:
    """Return each subset's residuals under the model without features."""
    return loss.expand(np.zeros(included.shape), included).residuals


class Beyond:
    """The loss of scores that are added to a known one."""

    def __init__(self, loss: Loss, known: Array) -> None:
        self._loss = loss
        self._known = known

    def expand(self, scores: Array, included: Array) -> Expansion:
        """Return the loss of each subset, and its derivatives."""
        return self._loss.expand(scores + self._known, included)


class LogisticLoss:
    """A binary outcome whose log-odds are the score plus the prevalence's log-odds."""

    def __init__(self, labels: Array) -> None:
        self.offset = float(logit(labels.mean()))
        self._labels = labels

    def expand(self, scores: Array, included: Array) -> Expansion:
        """Return the loss of each subset, and its derivatives."""
        log_odds = scores + self.offset
        probabilities = expit(log_odds)
        losses = np.logaddexp(0, log_odds) - self._labels * log_odds
        residuals = included * (self._labels - probabilities)
        variances = included * probabilities * (1 - probabilities)

        def curvature_along(change: Array) -> Array:
            return np.vecdot(variances, change**2)

        return Expansion(np.vecdot(losses, included), residuals, curvature_along)


class SquaredLoss:
    """A continuous outcome, as z-scores. All its variance counts as noise, which is cautious."""

    def __init__(self, z_scores: Array) -> None:
        self._z_scores = z_scores

    def expand(self, scores: Array, included: Array) -> Expansion:
        """Return the loss of each subset, and its derivatives."""
        errors = self._z_scores - scores

        def curvature_along(change: Array) -> Array:
            return np.vecdot(included, change**2)

        return Expansion(np.vecdot(included, errors**2) / 2, included * errors, curvature_along)


class CoxLoss:
    """Cox's partial likelihood, with Breslow's ties. Its residuals are martingale residuals."""

    def __init__(self, events: Array, times: Array) -> None:
        self._events = events
        self._rising = np.argsort(times, kind="stable")
        self._falling = self._rising[::-1]
        ordered = times[self._rising]
        self._last_up_to = np.searchsorted(ordered, times, side="right") - 1
        self._last_at_risk = len(times) - 1 - np.searchsorted(ordered, times, side="left")

    def expand(self, scores: Array, included: Array) -> Expansion:
        """Return the loss of each subset, and its derivatives."""
        highest = scores.max(axis=1, keepdims=True)
        log_hazards = np.maximum(scores - highest, _LOWEST_LOG_HAZARD)
        hazards = included * np.exp(log_hazards)
        events = included * self._events
        # Only events use their risk set. That of any other row may be empty.
        at_risk = np.where(events > 0, self._sum_at_risk(hazards), 1.0)
        expected = hazards * self._sum_up_to(events / at_risk)
        values = np.vecdot(events, np.log(at_risk) - log_hazards)

        def curvature_along(change: Array) -> Array:
            means = self._sum_at_risk(hazards * change) / at_risk
            return np.vecdot(expected, change**2) - np.vecdot(events, means**2)

        return Expansion(values, events - expected, curvature_along)

    def _sum_at_risk(self, values: Array) -> Array:
        """For each row, sum over the rows whose time is the same or later."""
        return np.cumsum(values[:, self._falling], axis=1)[:, self._last_at_risk]

    def _sum_up_to(self, values: Array) -> Array:
        """For each row, sum over the rows whose time is the same or earlier."""
        return np.cumsum(values[:, self._rising], axis=1)[:, self._last_up_to]
