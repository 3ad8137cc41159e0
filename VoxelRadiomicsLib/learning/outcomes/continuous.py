"""A number for each row. A model's score is its distance from the training mean, in its units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.files.tables import Table
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.drawing import GUIDE_LINE, Drawing
from VoxelRadiomicsLib.learning.held_out import HeldOut
from VoxelRadiomicsLib.learning.losses import Loss, SquaredLoss
from VoxelRadiomicsLib.learning.outcomes.base import Outcome, Vocabulary
from VoxelRadiomicsLib.learning.outcomes.parsing import missing_cells, read_groups
from VoxelRadiomicsLib.learning.regression import Estimate, over_repeats
from VoxelRadiomicsLib.learning.splits import smaller_class
from VoxelRadiomicsLib.runtime.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEWEST_VALUES = 3


@dataclass(frozen=True, kw_only=True)
class Continuous(Outcome):
    """A measurement, such as a shrinkage in percent."""

    kind = "continuous"
    ranking_metric = "spearman"
    chance = 0.0
    has_intercept = True
    shown_metrics = ("spearman", "r2", "mae")
    words = Vocabulary(
        score="Distance from the mean",
        unit="the outcome's units",
        map_title="Prediction map",
        raises="prediction",
        ratio="",
        regression="linear regression",
        average="the mean",
        cases="in the upper half",
        strata=("lower half", "upper half"),
        ranking_metric="Rank correlation",
        options="--outcome alone",
    )

    values: Array

    @classmethod
    def read(
        cls, table: Table, ids: Sequence[str], options: StudyOptions, problems: list[str]
    ) -> Self:
        if not options.outcome:
            raise InputError("Name the column to predict with --outcome.")
        problems += missing_cells(table, ids, options.outcome)
        values = table.numbers(options.outcome)
        return cls(values=values, groups=read_groups(table, ids, options, problems))

    def columns(self) -> dict[str, Array]:
        return {"outcome": self.values}

    @property
    def strata(self) -> Array:
        """The upper half. Values at the median go to whichever half that makes more even."""
        median = np.median(self.values)
        halves = self.values > median, self.values >= median
        return min(halves, key=lambda upper: abs(upper.mean() - 0.5)).astype(int)

    @property
    def target(self) -> Array:
        return self.values

    @property
    def informative_patients(self) -> int:
        return smaller_class(self.strata, self.groups)

    def refuse_too_few(self, options: StudyOptions) -> None:
        if len(np.unique(self.values)) < _FEWEST_VALUES:
            raise InputError(
                f"{options.outcome} has fewer than {_FEWEST_VALUES} different values. For two "
                "classes, leave out --continuous."
            )
        if self.informative_patients < options.fewest_patients:
            raise InputError(
                f"Validating in {options.folds} folds needs at least {options.fewest_patients} "
                f"patients on each side of the median {options.outcome}. Of {self.patients} usable "
                f"patients, one side has {self.informative_patients}."
            )

    @property
    def scale(self) -> float:
        return float(self.values.std()) or 1.0

    def loss(self) -> Loss:
        return SquaredLoss((self.values - self.values.mean()) / self.scale)

    def offset_without_model(self) -> float:
        return float(self.values.mean())

    @classmethod
    def predicted(cls, scores: Array, offset: float) -> Array:
        return scores + offset

    @classmethod
    def explain_score(cls, offset: float) -> str:
        return f"Adding {offset:.5g}, the training mean, gives the prediction."

    @classmethod
    def tell(cls, score: float, interval: tuple[float, float], offset: float) -> tuple[str, str]:
        low, high = np.add(interval, offset)
        return f"predicted {score + offset:.4g}", f"{low:.4g} to {high:.4g}"

    def ranking(self, values: Array, weights: Array | None = None) -> Array:
        """Spearman's correlation. Scores that are all equal rank nobody, and so have 0."""
        if weights is None:
            weights = np.ones((1, len(self)))
        scores = _centred_ranks(values, weights)
        truths = _centred_ranks(self.values, weights)
        score_spreads = (weights * scores**2).sum(axis=1)
        truth_spreads = (weights * truths**2).sum(axis=1)
        together = (weights * scores * truths).sum(axis=1)
        with np.errstate(invalid="ignore"):
            return np.asarray(together / np.sqrt(np.maximum(score_spreads, 0.5) * truth_spreads))

    def pairs(self, weights: Array) -> Array:
        differ = self.values[:, None] > self.values
        return np.asarray((weights @ differ * weights).sum(axis=1))

    def metrics(
        self, held_out: HeldOut, fit: int, weights: Array, horizons: Sequence[float]
    ) -> dict[str, Array]:
        """R² is against the whole cohort's variance, since a small fold's own says little."""
        found = super().metrics(held_out, fit, weights, horizons)
        if held_out.offsets is None:
            return found
        mask = held_out.masks[fit]
        errors = held_out.values[fit, mask] + held_out.offsets[fit] - self.values[mask]
        with np.errstate(invalid="ignore"):
            shares = weights / weights.sum(axis=1, keepdims=True)
        found["r2"] = 1 - shares @ errors**2 / self.scale**2
        found["mae"] = shares @ np.abs(errors)
        found["mse"] = shares @ errors**2
        return found

    def metric_titles(self, horizons: Sequence[float]) -> dict[str, str]:
        return {"r2": "R²", "mae": "Mean absolute error", "mse": "Mean squared error"}

    def error_metric(self, horizons: Sequence[float]) -> str:
        return "mse"

    def describe_metrics(self, horizons: Sequence[float]) -> str:
        return (
            "Predictions were measured by Spearman's rank correlation, their mean absolute and "
            "squared errors, and R², which is 1 minus the latter over the outcome's variance."
        )

    def calibration(self, held_out: HeldOut) -> dict[str, Estimate]:
        from scipy import stats

        # A patient's several rows count once.
        widening = np.sqrt(len(self) / self.patients)
        slopes = []
        for predictions in self._links(held_out):
            slope = Estimate(np.nan, np.nan)
            if np.ptp(predictions):
                line = stats.linregress(predictions, self.values)
                slope = Estimate(line.slope, widening * line.stderr)
            slopes.append(slope)
        return {"calibration_slope": over_repeats(slopes)}

    def held_out_columns(self, held_out: HeldOut, horizons: Sequence[float]) -> dict[str, Array]:
        return {"held_out_predicted": self._links(held_out)[self.typical_repeat(held_out)]}

    def drawings(
        self,
        compared: Mapping[str, HeldOut],
        saved: str,
        options: StudyOptions,
        horizons: Sequence[float],
    ) -> list[Drawing]:
        (predictions,) = self.held_out_columns(compared[saved], horizons).values()

        def draw(figure: "Figure") -> None:
            axes = figure.add_subplot(xlabel=f"Predicted ({saved})", ylabel=str(options.outcome))
            axes.plot(predictions, self.values, "o", markersize=4, alpha=0.7)
            ends = self.values.min(), self.values.max()
            axes.plot(ends, ends, **GUIDE_LINE)

        caption = "Held-out predictions, each patient once, against the true values."
        return [Drawing("predictions", caption, draw)]

    def count(self) -> str:
        return f"{self.patients} patients"

    def describe(self, row: int) -> str:
        return self.words.strata[self.strata[row]]


def _centred_ranks(values: Array, weights: Array) -> Array:
    """Return each row's rank less the mean rank, among rows that are repeated by their weights."""
    return np.asarray(weights @ np.sign(values - values[:, None]) / 2)
