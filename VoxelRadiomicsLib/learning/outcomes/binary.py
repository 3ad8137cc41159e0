"""An outcome of two classes. A model's score is the log-odds for equally common classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit, logit

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.files.tables import Table
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.drawing import Drawing
from VoxelRadiomicsLib.learning.held_out import HeldOut
from VoxelRadiomicsLib.learning.outcomes import binary_figures
from VoxelRadiomicsLib.learning.outcomes.base import Outcome, Vocabulary
from VoxelRadiomicsLib.learning.outcomes.parsing import read_groups, read_labels, too_few
from VoxelRadiomicsLib.learning.splits import smaller_class


@dataclass(frozen=True, kw_only=True)
class Binary(Outcome):
    """A class for each row."""

    kind = "binary"
    ranking_metric = "auc"
    further_metrics: ClassVar[Mapping[str, str]] = {"asb": "ASB", "brier": "Brier"}
    words = Vocabulary(
        score="Decision value",
        unit="log-odds",
        map_title="Decision map",
        raises="probability",
        ratio="odds",
        cases="positive outcomes",
        ranking_metric="AUC",
        options="--outcome alone",
    )

    labels: Array
    """0 or 1."""

    @classmethod
    def read(
        cls, table: Table, ids: Sequence[str], options: StudyOptions, problems: list[str]
    ) -> Self:
        labels = read_labels(table, ids, options, problems)
        return cls(labels=labels, groups=read_groups(table, ids, options, problems))

    def columns(self) -> dict[str, Array]:
        return {"outcome": self.labels}

    @property
    def strata(self) -> Array:
        return self.labels

    @property
    def target(self) -> Array:
        return self.labels

    @property
    def informative_patients(self) -> int:
        return smaller_class(self.labels, self.groups)

    def refuse_too_few(self, options: StudyOptions) -> None:
        if self.informative_patients < options.fewest_patients:
            raise too_few(self.labels, self.groups, options, "patients in each class")

    @classmethod
    def probability(cls, scores: Array, offset: float) -> Array:
        return np.asarray(expit(scores + offset))

    @classmethod
    def explain_score(cls, offset: float) -> str:
        return (
            "The decision value is the log-odds for equally common classes; adding "
            f"{offset:+.3f} gives them at the training prevalence."
        )

    def comparable(self) -> Array:
        return np.broadcast_to(self.labels == 0, (int(self.labels.sum()), len(self)))

    def metrics(self, values: Array, offset: float | None, weights: Array) -> dict[str, Array]:
        """Give a model its Brier score too, and its average stratified Brier score (ASB)."""
        found = super().metrics(values, offset, weights)
        if offset is None:
            return found
        balanced_errors = (self.labels - expit(values)) ** 2
        errors = (self.labels - expit(values + offset)) ** 2
        with np.errstate(invalid="ignore"):
            positives, negatives = (
                weights @ (balanced_errors * members) / (weights @ members)
                for members in (self.labels, 1 - self.labels)
            )
            found["asb"] = 1 - (positives + negatives) / 2
            found["brier"] = weights @ errors / weights.sum(axis=1)
        return found

    def size_for(self, metric: str, weights: Array) -> Array:
        if metric == "brier":
            return np.asarray(weights.sum(axis=1))
        return super().size_for(metric, weights)

    def offset_without_model(self) -> float:
        return float(logit(self.labels.mean()))

    def held_out_columns(self, held_out: HeldOut) -> dict[str, Array]:
        return {"held_out_probability": _probabilities(held_out)[self.typical_repeat(held_out)]}

    def drawings(
        self, compared: Mapping[str, HeldOut], saved: str, options: StudyOptions
    ) -> list[Drawing]:
        probabilities = _probabilities(compared[saved])
        return [
            binary_figures.roc(self.labels, compared, saved),
            binary_figures.calibration(self.labels, probabilities),
            binary_figures.decision_curve(self.labels, probabilities),
        ]

    def describe(self, row: int) -> str:
        return f"outcome {self.labels[row]}"


def _probabilities(held_out: HeldOut) -> Array:
    """Return a model's held-out probabilities by repeat and row."""
    assert held_out.offsets is not None
    return held_out.by_repeat(expit(held_out.values + held_out.offsets[:, None]))
