"""Choosing the learner that a study's options describe."""

from collections.abc import Callable

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.learning.learner import Learner
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.outcomes.binary import Binary
from VoxelRadiomicsLib.learning.outcomes.continuous import Continuous
from VoxelRadiomicsLib.learning.outcomes.survival import Survival
from VoxelRadiomicsLib.learning.shrinkage.learner import Shrinkage
from VoxelRadiomicsLib.learning.sparse.cox_learner import SparseCox
from VoxelRadiomicsLib.learning.sparse.logistic_learner import SparseLogistic

_LEARNERS: dict[tuple[str, type[Outcome]], Callable[[StudyOptions, int, bool], Learner]] = {
    ("shrinkage", Binary): Shrinkage.of,
    ("shrinkage", Survival): Shrinkage.of,
    ("shrinkage", Continuous): Shrinkage.of,
    ("sparse", Binary): SparseLogistic.of,
    ("sparse", Survival): SparseCox.of,
}


def learner_for(options: StudyOptions, outcome: Outcome, is_saved: bool) -> Learner:
    """Return the learner for the saved model, or for one that is compared with it."""
    if not isinstance(options.learner, str):
        return options.learner
    return _LEARNERS[options.learner, type(outcome)](options, len(outcome), is_saved)
