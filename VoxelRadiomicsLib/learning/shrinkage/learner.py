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
from VoxelRadiomicsLib.learning.outcomes.continuous import Continuous
from VoxelRadiomicsLib.learning.outcomes.survival import Survival
from VoxelRadiomicsLib.learning.shrinkage import fitting
from VoxelRadiomicsLib.learning.shrinkage.methods import describe


@dataclass(frozen=True)
class Shrinkage:
    """For every kind of outcome."""

    seed: int

    @classmethod
    def of(cls, options: StudyOptions, rows: int, is_saved: bool) -> Self:
        """Return the learner that the options describe."""
        return cls(options.seed)

    def fit(self, x: Array, outcome: Outcome) -> LinearFit:
        if isinstance(outcome, Survival):
            return fitting.fit_survival(x, outcome.events, outcome.times, outcome.groups, self.seed)
        if isinstance(outcome, Continuous):
            return fitting.fit_continuous(x, outcome.values, outcome.groups, self.seed)
        return fitting.fit_binary(x, outcome.target, outcome.groups, self.seed)

    def fit_beyond(self, x: Array, outcome: Outcome, known: Array) -> WithHeldOut:
        loss = Beyond(outcome.loss(), known / outcome.scale)
        most_folds = outcome.informative_patients
        fit, held_out = fitting.fit_uncalibrated(
            x, loss, outcome.strata, outcome.groups, most_folds, self.seed
        )
        return WithHeldOut(fit.times(outcome.scale), held_out * outcome.scale)

    def fit_final(
        self, x: Array, outcome: Outcome, names: Sequence[str]
    ) -> tuple[LinearFit, Diagnostics]:
        seconds = fitting.expected_seconds(len(x), x.shape[1], isinstance(outcome, Survival))
        return self.fit(x, outcome), Diagnostics(
            methods=describe(type(outcome)), fit_seconds=seconds
        )
