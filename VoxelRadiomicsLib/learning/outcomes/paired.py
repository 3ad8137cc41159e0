"""Outcomes that are scored by the share of pairs of patients that a score orders correctly."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.outcomes.base import Outcome


@dataclass(frozen=True, kw_only=True)
class Paired(Outcome):
    """The AUC and the C-index are both such shares."""

    chance = 0.5

    @abstractmethod
    def comparable(self) -> Array:
        """Return, for each row of stratum 1, the rows that a good score puts below it."""

    def ranking(self, values: Array, weights: Array | None = None) -> Array:
        """Ties count half."""
        if weights is None:
            weights = np.ones((1, len(self)))
        cases = np.flatnonzero(self.strata)
        comparable = self.comparable()
        credit = comparable * (np.sign(values[cases, None] - values) + 1) / 2
        agreeing = (weights[:, cases] @ credit * weights).sum(axis=1)
        with np.errstate(invalid="ignore"):
            return np.asarray(agreeing / self._count(comparable, weights))

    def pairs(self, weights: Array) -> Array:
        return self._count(self.comparable(), weights)

    def _count(self, comparable: Array, weights: Array) -> Array:
        return np.asarray((weights[:, self.strata > 0] @ comparable * weights).sum(axis=1))

    def count(self) -> str:
        return f"{self.patients} patients with {self.strata.sum()} {self.words.cases}"
