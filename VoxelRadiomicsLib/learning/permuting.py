"""Testing a cross-validated score against outcomes that were shuffled among the patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.candidates import Candidates
from VoxelRadiomicsLib.learning.held_out import HeldOut
from VoxelRadiomicsLib.learning.learner import Learner, ShuffleTest
from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.scaling import one_thread
from VoxelRadiomicsLib.learning.splits import group_codes, shuffled_rows
from VoxelRadiomicsLib.runtime.cache import Entry
from VoxelRadiomicsLib.runtime.workers import Task, Workers

DEFAULT_SHUFFLES = 200

# A minute on two cores.
_AFFORDABLE_SECONDS = 120
# Less than this is done sooner than worker processes start.
_SECONDS_WORTH_PROCESSES = 15


def default_shuffles(fit_seconds: float | None, options: StudyOptions) -> int:
    """Return how many shuffles a study gets unasked: none, unless they take under a minute."""
    if fit_seconds is None or fit_seconds * options.folds * DEFAULT_SHUFFLES > _AFFORDABLE_SECONDS:
        return 0
    return DEFAULT_SHUFFLES


@dataclass(frozen=True)
class _Fold:
    left_out: Array
    x: Array
    """All rows of the table, as this fold's training rows define it."""


def nested_test(
    learner: Learner,
    candidates: Candidates,
    outcome: Outcome,
    held_out: HeldOut,
    observed: float,
    seed: int,
) -> ShuffleTest:
    """Return the test of a cross-validated AUC or C-index.

    A shuffle is scored on one repeat of the folds. That varies more than the mean of all the
    repeats, which is what was observed, so the test errs on the side of caution.
    """
    repeats = [
        [_Fold(mask, candidates.inputs(~mask).x) for mask in held_out.masks[fits]]
        for fits in held_out.each_repeat()
    ]
    return ShuffleTest(
        metric=outcome.ranking_metric,
        title=f"Cross-validated {outcome.words.ranking_metric}",
        repeated="one repeat of the outer folds, with all that is fitted to the outcome",
        observed=observed,
        shuffled=partial(_shuffled_score, learner, repeats, outcome, seed),
    )


def _shuffled_score(
    learner: Learner,
    repeats: Sequence[Sequence[_Fold]],
    outcome: Outcome,
    seed: int,
    shuffle: int,
    threads: int | None,
) -> float:
    """Patients swap outcomes within their folds, which keeps the folds stratified."""
    folds = repeats[shuffle % len(repeats)]
    random = np.random.default_rng([seed, 1 + shuffle, 1])
    donors = np.arange(len(outcome))
    for fold in folds:
        rows = np.flatnonzero(fold.left_out)
        donors[rows] = rows[shuffled_rows(group_codes(outcome.groups[rows], 0), random)]
    shuffled = outcome.rows(donors)
    scores = []
    with one_thread():
        for fold in folds:
            fit = learner.fit(fold.x[~fold.left_out], shuffled.rows(~fold.left_out))
            values = fit.score(fold.x[fold.left_out])
            scores.append(shuffled.rows(fold.left_out).concordance(values)[0])
    known = [score for score in scores if not np.isnan(score)]
    # A shuffle that cannot be scored counts against the model.
    return float(np.mean(known)) if known else 1.0


def null_scores(
    test: ShuffleTest, shuffles: int, seconds_each: float | None, key: Any, workers: Workers
) -> Array:
    """Return the test's score for each shuffle. With a `cache_key`, they are cached."""
    stage = "Permutation test"
    if seconds_each is not None and seconds_each * shuffles < _SECONDS_WORTH_PROCESSES:

        def compute() -> list[float]:
            scores = []
            for shuffle in range(shuffles):
                scores.append(test.shuffled(shuffle, threads=1))
                workers.progress(stage, len(scores) / shuffles)
            return scores

        entry = Entry("permutations", [key, test.metric, "first", shuffles], "learning")
        return np.array(entry.get(compute) if key else compute())
    tasks = [
        Task(
            partial(test.shuffled, shuffle),
            f"shuffle {shuffle + 1}",
            entry=Entry("permutations", [key, test.metric, shuffle], "learning") if key else None,
        )
        for shuffle in range(shuffles)
    ]
    return np.array(workers.all_results(stage, tasks))
