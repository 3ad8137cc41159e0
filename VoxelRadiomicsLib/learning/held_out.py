"""Scores given to patients by models that were fitted without them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from VoxelRadiomicsLib.images.grid import Array

if TYPE_CHECKING:
    from VoxelRadiomicsLib.learning.outcomes.hazards import BaselineHazard


@dataclass(frozen=True)
class HeldOut:
    """Decision values from several fits, each of which left some rows out."""

    masks: Array
    """By fit and row: whether the row was left out."""
    values: Array
    """By fit and row, training rows included."""
    offsets: Array | None = None
    """Each fit's `LinearFit.offset`. None for a biomarker, which is no model."""
    cut: float | None = None
    """The median training score of a frozen model, whose training rows are not here."""
    baseline: "BaselineHazard | None" = None
    """That of a frozen survival model."""

    @property
    def repeats(self) -> int:
        """How often each row was left out, if the fits are repeats of a set of folds."""
        return int(self.masks[:, 0].sum())

    def each_repeat(self) -> Iterator[slice]:
        """Yield the fits of each repeat, which together leave every row out once."""
        folds = len(self.masks) // self.repeats
        for start in range(0, len(self.masks), folds):
            yield slice(start, start + folds)

    def by_repeat(self, values: Array) -> Array:
        """Turn something by fit and row into one by repeat and row, from where each was left out.

        Averaging these over the repeats would give an ensemble, which scores better than any model
        that a user gets.
        """
        return np.array(
            [values[fits].sum(axis=0, where=self.masks[fits]) for fits in self.each_repeat()]
        )

    def balanced(self) -> "HeldOut":
        """Return these without their offsets, as if both classes were equally common."""
        if self.offsets is None:
            return self
        return replace(self, offsets=np.zeros_like(self.offsets))
