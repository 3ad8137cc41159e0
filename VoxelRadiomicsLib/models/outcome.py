"""What a model predicts."""

from dataclasses import dataclass

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.models.splits import group_codes

METRIC_NAMES = {"auc": "AUC", "c_index": "C-index"}


@dataclass(frozen=True)
class Outcome:
    """A class or an event (0 or 1) for each row, with follow-up times for survival."""

    labels: Array
    groups: Array
    """Rows of one patient share a number."""
    times: Array | None = None

    def rows(self, chosen: Array) -> "Outcome":
        """Return the outcome of some rows."""
        times = None if self.times is None else self.times[chosen]
        return Outcome(self.labels[chosen], group_codes(self.groups[chosen], 0), times)

    @property
    def target(self) -> Array:
        """The `y` that estimators take: labels, or columns of event and time."""
        return self.labels if self.times is None else np.column_stack([self.labels, self.times])

    @property
    def ranking_metric(self) -> str:
        """The name of the share of pairs that a score orders correctly."""
        return "auc" if self.times is None else "c_index"
