"""The shrinkage learner in a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.learner import Diagnostics
from VoxelRadiomicsLib.learning.linear import LinearFit, WithHeldOut
from VoxelRadiomicsLib.learning.losses import Beyond
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.outcomes.survival import Survival
from VoxelRadiomicsLib.learning.shrinkage import fitting
from VoxelRadiomicsLib.learning.shrinkage.methods import describe


@dataclass(frozen=True)
class Shrinkage:
    """For a binary outcome or survival."""

    seed: int

    @classmethod
    def of(cls, options: StudyOptions, rows: int, is_saved: bool) -> Self:
        """Return the learner that the options describe."""
        return cls(options.seed)

    def fit(self, x: Array, outcome: Outcome) -> LinearFit:
        if isinstance(outcome, Survival):
            return fitting.fit_survival(x, outcome.events, outcome.times, outcome.groups, self.seed)
        return fitting.fit_binary(x, outcome.target, outcome.groups, self.seed)

    def fit_beyond(self, x: Array, outcome: Outcome, known: Array) -> WithHeldOut:
        loss = Beyond(outcome.loss(), known)
        most_folds = outcome.informative_patients
        return fitting.fit_uncalibrated(
            x, loss, outcome.strata, outcome.groups, most_folds, self.seed
        )

    def fit_final(
        self, x: Array, outcome: Outcome, names: Sequence[str]
    ) -> tuple[LinearFit, Diagnostics]:
        is_survival = isinstance(outcome, Survival)
        seconds = fitting.expected_seconds(len(x), x.shape[1], is_survival)
        return self.fit(x, outcome), Diagnostics(methods=describe(is_survival), fit_seconds=seconds)
