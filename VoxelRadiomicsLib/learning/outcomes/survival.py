"""The time to an event, which may be censored. A model's score is a log hazard ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.files.tables import Table
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.drawing import Drawing
from VoxelRadiomicsLib.learning.held_out import HeldOut
from VoxelRadiomicsLib.learning.outcomes import survival_figures
from VoxelRadiomicsLib.learning.outcomes.base import Outcome, Vocabulary, median_place
from VoxelRadiomicsLib.learning.outcomes.log_rank import log_rank_z, two_sided_p
from VoxelRadiomicsLib.learning.outcomes.parsing import (
    missing_cells,
    read_groups,
    read_labels,
    too_few,
)


@dataclass(frozen=True, kw_only=True)
class Survival(Outcome):
    """An event or its absence for each row, with the follow-up time."""

    kind = "survival"
    ranking_metric = "c_index"
    words = Vocabulary(
        score="Log hazard ratio",
        unit="log hazard ratio",
        map_title="Risk map",
        raises="risk",
        ratio="hazard",
        cases="events",
        ranking_metric="C-index",
        options="--outcome and --time",
    )

    events: Array
    """1 for an event, and 0 for a row that was censored."""
    times: Array

    @classmethod
    def read(
        cls, table: Table, ids: Sequence[str], options: StudyOptions, problems: list[str]
    ) -> Self:
        events = read_labels(table, ids, options, problems)
        header = str(options.time)
        problems += missing_cells(table, ids, header)
        times = table.numbers(header)
        for id_, time in zip(ids, times, strict=True):
            if time < 0:
                problems.append(f"{id_} has a negative {header}")
        return cls(events=events, times=times, groups=read_groups(table, ids, options, problems))

    def columns(self) -> dict[str, Array]:
        return {"outcome": self.events, "time": self.times}

    @property
    def strata(self) -> Array:
        return self.events

    @property
    def target(self) -> Array:
        return np.column_stack([self.events, self.times])

    @property
    def informative_patients(self) -> int:
        return len(np.unique(self.groups[self.events > 0]))

    def refuse_too_few(self, options: StudyOptions) -> None:
        if self.informative_patients < options.fewest_patients:
            raise too_few(self.events, self.groups, options, "events")

    @classmethod
    def cut_of(cls, training_scores: Array) -> float:
        return float(np.median(training_scores))

    @classmethod
    def predicted_columns(cls, scores: Array, cut: float | None) -> dict[str, Array]:
        return {"high_risk": (scores > cut).astype(int)}

    def comparable(self) -> Array:
        """As in Harrell's C-index: all who outlast an event, those censored at its time too."""
        event_times = self.times[self.events > 0, None]
        is_censored_then = (self.times == event_times) & (self.events == 0)
        return np.asarray((self.times > event_times) | is_censored_then)

    def tests(self, held_out: HeldOut) -> dict[str, float]:
        return {"logrank_p": self.logrank_p(self.high_risk(held_out))}

    def held_out_columns(self, held_out: HeldOut) -> dict[str, Array]:
        return {"held_out_high_risk": self.high_risk(held_out).astype(int)}

    def typical_repeat(self, held_out: HeldOut) -> int:
        """The repeat whose risk groups are parted by the median amount."""
        return median_place([self._log_rank_z(high) for high in self._risk_groups(held_out)])

    def high_risk(self, held_out: HeldOut) -> Array:
        """Return who is at high risk in the typical repeat, with each patient held out once."""
        return np.asarray(self._risk_groups(held_out)[self.typical_repeat(held_out)])

    def _risk_groups(self, held_out: HeldOut) -> Array:
        """Return who scores above their fold's training median, by repeat and row."""
        is_above = np.zeros(held_out.masks.shape, bool)
        for fit, (mask, values) in enumerate(zip(held_out.masks, held_out.values, strict=True)):
            cut = self.cut_of(values[~mask]) if held_out.cut is None else held_out.cut
            is_above[fit] = values > cut
        return held_out.by_repeat(is_above) > 0

    def _log_rank_z(self, high: Array) -> float:
        return log_rank_z(self.events, self.times, self.groups, high)

    def logrank_p(self, high: Array) -> float:
        """Return the log-rank test's p-value for two groups, or NaN if one is empty."""
        return two_sided_p(self._log_rank_z(high))

    def drawings(
        self, compared: Mapping[str, HeldOut], saved: str, options: StudyOptions
    ) -> list[Drawing]:
        high = self.high_risk(compared[saved])
        return [
            survival_figures.kaplan_meier(
                self.events, self.times, high, self.logrank_p(high), str(options.time)
            )
        ]

    def describe(self, row: int) -> str:
        return f"{'event' if self.events[row] else 'censored'} at {self.times[row]:g}"
