"""The kinds of outcome that a model can predict. A new kind is a new file, listed here."""

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.outcomes.binary import Binary
from VoxelRadiomicsLib.learning.outcomes.continuous import Continuous
from VoxelRadiomicsLib.learning.outcomes.survival import Survival

OUTCOME_TYPES: dict[str, type[Outcome]] = {own.kind: own for own in (Binary, Survival, Continuous)}


def outcome_type_of(options: StudyOptions) -> type[Outcome]:
    """Return the kind of outcome that the options ask for."""
    if options.continuous:
        return Continuous
    return Survival if options.time else Binary
