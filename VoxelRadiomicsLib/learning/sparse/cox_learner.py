"""The visual-words paper's learner: Cox regression with an L1 penalty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.learner import Diagnostics
from VoxelRadiomicsLib.learning.linear import LinearFit
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.sparse.cox import CoxLasso

# A fit's time on one core of a slow computer.
_SECONDS = 0.04
_SECONDS_PER_CELL = 1.4e-6


@dataclass(frozen=True)
class SparseCox:
    """`CoxLasso` in a study."""

    folds: int
    seed: int

    @classmethod
    def of(cls, options: StudyOptions, rows: int, is_saved: bool) -> Self:
        """Return the learner that the options describe."""
        return cls(options.folds, options.seed)

    def fit(self, x: Array, outcome: Outcome) -> LinearFit:
        estimator = CoxLasso(folds=self.folds, random_state=self.seed)
        return estimator.fit(x, outcome.target, outcome.groups).linear_

    def fit_final(
        self, x: Array, outcome: Outcome, names: Sequence[str]
    ) -> tuple[LinearFit, Diagnostics]:
        methods = (
            "A Cox model with Breslow ties and an L1 penalty was fitted, the penalty being chosen "
            f"by {self.folds}-fold cross-validated partial likelihood."
        )
        seconds = _SECONDS + _SECONDS_PER_CELL * x.size
        return self.fit(x, outcome), Diagnostics(methods=methods, fit_seconds=seconds)
