"""The kinds of outcome that a model can predict. A new kind is a new file, listed here."""

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.outcomes.binary import Binary
from VoxelRadiomicsLib.learning.outcomes.survival import Survival

OUTCOME_TYPES: dict[str, type[Outcome]] = {Binary.kind: Binary, Survival.kind: Survival}


def outcome_type_of(options: StudyOptions) -> type[Outcome]:
    """Return the kind of outcome that the options ask for."""
    return Survival if options.time else Binary
