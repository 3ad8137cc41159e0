"""The inputs that one model may choose from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.word_counts import WordCounts
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.measuring.dictionary import Dictionary


@dataclass(frozen=True)
class Inputs:
    """The candidates' values for all rows, as one training set defines them."""

    columns: list[Column]
    x: Array
    """By row and column."""
    dictionary: Dictionary | None

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return [column.name for column in self.columns]


@dataclass(frozen=True)
class Candidates:
    """Fixed columns, and perhaps word frequencies, whose dictionary depends on the training set."""

    name: str
    fixed: Mapping[Column, Array]
    words: WordCounts | None = None
    is_validated_only: bool = False
    """True for a point of a sweep, of which no final model is wanted."""
    is_baseline: bool = False
    """True for a simple model that the saved one ought to beat."""

    def inputs(self, train: Array) -> Inputs:
        """Return the table for a model that is fitted on these rows."""
        if not self.words:
            return self._fixed_inputs
        columns = self.words.columns(train) | dict(self.fixed)
        dictionary = self.words[train].estimator.dictionary_
        return Inputs(list(columns), np.column_stack(list(columns.values())), dictionary)

    @cached_property
    def _fixed_inputs(self) -> Inputs:
        return Inputs(list(self.fixed), np.column_stack(list(self.fixed.values())), None)


def sweep_name(words: int) -> str:
    """Return the name of the model that tries another size of dictionary."""
    return f"words_k{words}"
