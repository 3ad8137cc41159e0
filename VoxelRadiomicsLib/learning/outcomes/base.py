"""What every kind of outcome must do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.files.tables import Table
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.drawing import Drawing
from VoxelRadiomicsLib.learning.held_out import HeldOut
from VoxelRadiomicsLib.learning.losses import Loss
from VoxelRadiomicsLib.learning.outcomes.hazards import BaselineHazard
from VoxelRadiomicsLib.learning.regression import Estimate, over_repeats, regress
from VoxelRadiomicsLib.learning.splits import group_codes


@dataclass(frozen=True)
class Vocabulary:
    """The words in which results of one kind of outcome are told."""

    score: str
    """What a model's score is called."""
    unit: str
    """The score's unit, and so the maps'."""
    map_title: str
    raises: str
    """What red voxels raise."""
    ratio: str
    """What a coefficient's exponential is a ratio of, if it is one."""
    regression: str
    """The ordinary model of such an outcome."""
    average: str
    """What every patient is given when there is no model."""
    cases: str
    """What the rows of stratum 1 are."""
    strata: tuple[str, str]
    """The headings of the rows of stratum 0 and 1."""
    ranking_metric: str
    """The title of how well a score orders the patients."""
    options: str
    """The options that name such an outcome's columns."""


@dataclass(frozen=True, kw_only=True)
class Outcome(ABC):
    """The outcome of each row. Every field is an array with an entry for each row.

    The class itself stands for the kind of outcome, as in a model that has no patients.
    """

    kind: ClassVar[str]
    """Its name in the model file."""
    ranking_metric: ClassVar[str]
    """The name in metrics.csv of how well a score orders the patients."""
    chance: ClassVar[float]
    """That metric, for a score that knows nothing."""
    shown_metrics: ClassVar[tuple[str, ...]]
    """Those that the terminal shows."""
    has_intercept: ClassVar[bool]
    """False where adding a constant to all scores changes nothing."""
    words: ClassVar[Vocabulary]

    groups: Array
    """Rows of one patient share a number."""

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def patients(self) -> int:
        """How many patients the rows belong to."""
        return int(self.groups.max()) + 1

    def rows(self, chosen: Array) -> Self:
        """Return the outcome of some rows, given as a mask or by their places."""
        arrays = {field.name: getattr(self, field.name)[chosen] for field in fields(self)}
        arrays["groups"] = group_codes(arrays["groups"], 0)
        return type(self)(**arrays)

    # Reading

    @classmethod
    @abstractmethod
    def read(
        cls, table: Table, ids: Sequence[str], options: StudyOptions, problems: list[str]
    ) -> Self:
        """Parse the columns that the options name, adding whatever is missing to the problems."""

    @abstractmethod
    def columns(self) -> dict[str, Array]:
        """Return the outcome as columns of predictions.csv."""

    # Fitting

    @property
    @abstractmethod
    def strata(self) -> Array:
        """0 or 1 for each row. Folds and resamples keep the share of each."""

    @property
    @abstractmethod
    def target(self) -> Array:
        """The `y` that scikit-learn estimators take."""

    @property
    @abstractmethod
    def informative_patients(self) -> int:
        """The count that limits what can be learnt, such as that of the smaller class."""

    @abstractmethod
    def refuse_too_few(self, options: StudyOptions) -> None:
        """Refuse an outcome that would leave a fold with nothing to score."""

    @abstractmethod
    def loss(self) -> Loss:
        """Return its likelihood, under which a score of 0 predicts the cohort's average."""

    @property
    def scale(self) -> float:
        """What a score of 1 under that likelihood is in the score's own units."""
        return 1.0

    def offset_without_model(self) -> float:
        """Return the `LinearFit.offset` with which a score of 0 predicts the cohort's average."""
        return 0.0

    def horizons(self, stated: Sequence[float]) -> tuple[float, ...]:
        """Return the times at which predictions are scored, refusing any that cannot be."""
        return ()

    # From a score to a prediction

    def baseline(self, scores: Array, horizons: Sequence[float]) -> BaselineHazard | None:
        """Return what a model of these rows needs to predict at a time, if it does."""
        return None

    @classmethod
    def probability(cls, scores: Array, offset: float) -> Array:
        """Return the probability that each score stands for, or NaN if it stands for none."""
        return np.full(np.shape(scores), np.nan)

    @classmethod
    def predicted(cls, scores: Array, offset: float) -> Array | None:
        """Return the outcome's own value that each score stands for, if it stands for one."""
        return None

    @classmethod
    def tell(cls, score: float, interval: tuple[float, float], offset: float) -> tuple[str, str]:
        """Return a patient's prediction, and its interval, in a few words each."""
        low, high = interval
        return f"score {score:+z.2f}", f"{low:z.2f} to {high:z.2f}"

    @classmethod
    def cut_of(cls, training_scores: Array) -> float | None:
        """Return the score that parts high from low risk, if the model must store one."""
        return None

    @classmethod
    def predicted_columns(cls, scores: Array, cut: float | None) -> dict[str, Array]:
        """Return further columns of predictions.csv for new patients."""
        return {}

    @classmethod
    def explain_score(cls, offset: float) -> str:
        """Return what a reader of the model's equation should know, if anything."""
        return ""

    # Scoring

    @abstractmethod
    def ranking(self, values: Array, weights: Array | None = None) -> Array:
        """Return how well the values order the rows, for each row of weights.

        It is NaN without a pair of rows whose outcomes can be compared.
        """

    @abstractmethod
    def pairs(self, weights: Array) -> Array:
        """Return how many such pairs there are, for each row of weights."""

    def size_for(self, metric: str, weights: Array) -> Array:
        """Return how many pairs, or rows, a metric is the mean of, for each row of weights."""
        if metric.startswith(("brier", "r2", "mae", "mse")):
            return np.asarray(weights.sum(axis=1))
        return self.pairs(weights)

    def typical_repeat(self, held_out: HeldOut) -> int:
        """Return the repeat of the folds whose score is the median, for showing single patients."""
        by_repeat = held_out.by_repeat(held_out.values)
        return median_place([self.ranking(values)[0] for values in by_repeat])

    def metrics(
        self, held_out: HeldOut, fit: int, weights: Array, horizons: Sequence[float]
    ) -> dict[str, Array]:
        """Return each metric of one fit's held-out rows, for each row of their weights."""
        mask = held_out.masks[fit]
        return {self.ranking_metric: self.rows(mask).ranking(held_out.values[fit, mask], weights)}

    @abstractmethod
    def metric_titles(self, horizons: Sequence[float]) -> dict[str, str]:
        """Return the titles of a model's further metrics, by name."""

    @abstractmethod
    def error_metric(self, horizons: Sequence[float]) -> str | None:
        """Return the name of the metric by which a model must beat the cohort's average."""

    def calibration(self, held_out: HeldOut) -> dict[str, Estimate]:
        """Return the outcome's regression on a model's held-out scores. A slope of 1 is right."""
        slopes = []
        for scores in self._links(held_out):
            spread = scores.std() or 1.0
            design = ((scores - scores.mean()) / spread)[:, None]
            if self.has_intercept:
                design = np.column_stack([design, np.ones(len(self))])
            slope = regress(design, self.loss(), self.groups)[0]
            slopes.append(Estimate(slope.value / spread, slope.error / spread))
        return {"calibration_slope": over_repeats(slopes)}

    def _links(self, held_out: HeldOut) -> Array:
        """Return a model's held-out scores with their offsets, by repeat and row."""
        assert held_out.offsets is not None
        return held_out.by_repeat(held_out.values + held_out.offsets[:, None])

    def assumption_checks(self, design: Array, coefficients: Array) -> dict[str, Array]:
        """Return p-values, by name and column, of what a regression on this outcome assumes."""
        return {}

    def tests(self, held_out: HeldOut) -> dict[str, float]:
        """Return the p-values, by name, that metrics.csv gives for cross-validated scores."""
        return {}

    @abstractmethod
    def held_out_columns(self, held_out: HeldOut, horizons: Sequence[float]) -> dict[str, Array]:
        """Return the columns of predictions.csv that come from the `typical_repeat`."""

    # Reporting

    @abstractmethod
    def count(self) -> str:
        """Return how many patients there are, and how many cases if that applies, in words."""

    @abstractmethod
    def describe_metrics(self, horizons: Sequence[float]) -> str:
        """Return the sentences of the methods that say how predictions were scored."""

    @abstractmethod
    def drawings(
        self,
        compared: Mapping[str, HeldOut],
        saved: str,
        options: StudyOptions,
        horizons: Sequence[float],
    ) -> list[Drawing]:
        """Return the figures of how well the saved model, and those compared with it, predict."""

    @abstractmethod
    def describe(self, row: int) -> str:
        """Return one row's outcome in a few words."""


def median_place(values: Sequence[float]) -> int:
    """Return where the median is: the lower of two, with NaN counting as lowest."""
    order = np.argsort(np.nan_to_num(values, nan=-np.inf), kind="stable")
    return int(order[(len(order) - 1) // 2])
