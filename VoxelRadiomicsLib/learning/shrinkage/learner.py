"""The shrinkage learner in a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.learner import Diagnostics
from VoxelRadiomicsLib.learning.linear import LinearFit
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.outcomes.survival import Survival
from VoxelRadiomicsLib.learning.shrinkage.fitting import expected_seconds, fit_binary, fit_survival
from VoxelRadiomicsLib.learning.shrinkage.methods import describe


@dataclass(frozen=True)
class ShrinkageLogistic:
    """For a binary outcome."""

    seed: int

    @classmethod
    def of(cls, options: StudyOptions, rows: int, is_saved: bool) -> Self:
        """Return the learner that the options describe."""
        return cls(options.seed)

    def fit(self, x: Array, outcome: Outcome) -> LinearFit:
        return fit_binary(x, outcome.target, outcome.groups, self.seed)

    def fit_final(
        self, x: Array, outcome: Outcome, names: Sequence[str]
    ) -> tuple[LinearFit, Diagnostics]:
        diagnostics = Diagnostics(
            methods=describe(is_survival=False),
            fit_seconds=expected_seconds(len(x), x.shape[1], is_survival=False),
        )
        return self.fit(x, outcome), diagnostics


@dataclass(frozen=True)
class ShrinkageSurvival:
    """For a survival outcome."""

    seed: int

    @classmethod
    def of(cls, options: StudyOptions, rows: int, is_saved: bool) -> Self:
        """Return the learner that the options describe."""
        return cls(options.seed)

    def fit(self, x: Array, outcome: Outcome) -> LinearFit:
        assert isinstance(outcome, Survival)
        return fit_survival(x, outcome.events, outcome.times, outcome.groups, self.seed)

    def fit_final(
        self, x: Array, outcome: Outcome, names: Sequence[str]
    ) -> tuple[LinearFit, Diagnostics]:
        diagnostics = Diagnostics(
            methods=describe(is_survival=True),
            fit_seconds=expected_seconds(len(x), x.shape[1], is_survival=True),
        )
        return self.fit(x, outcome), diagnostics
