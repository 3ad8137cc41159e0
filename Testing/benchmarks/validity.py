"""The noise studies of the tests, at their full size. This takes about a quarter of an hour."""

import numpy as np

from Testing.learning.test_added_value import comparison
from Testing.learning.test_survival_scores import survival_error
from Testing.workflows import test_validity as studies

HEADERS = "Study", "Result"


def binary():
    for shift in (0, 2.5):
        found = studies.binary_headlines(shift)
        yield (
            f"Mean nested AUC, 30 tables, one feature shifted by {shift} SD",
            f"{found.value.mean():.3f}",
        )
        yield (
            "Its intervals that cover 0.5",
            f"{((found.low <= 0.5) & (found.high >= 0.5)).sum()} of 30",
        )


def survival():
    yield "Mean nested C-index, 30 noise tables", f"{studies.mean_c_index():.3f}"
    yield "Intervals of a random score that cover 0.5", f"{studies.covering_intervals()} of 200"


def permutations():
    yield (
        "Noise tables with p under 0.05, sparse learner",
        f"{studies.small_p_values(30, 39, repeats=2, max_features=3)} of 100",
    )


def verdicts():
    for title, is_survival in (("binary", False), ("survival", True)):
        count = studies.noise_verdicts(100, is_survival, rows=50, permutations=59, threads=1)
        yield f"Noise tables said to beat chance, {title}", f"{count} of 100"


def clinical():
    options = {"refits": 0, "permutations": 59, "threads": 1}
    for signal, tables in ((0, 40), (1, 40), (1.5, 20)):
        found = comparison(tables, signal, **options)
        means = ", ".join(f"{name} {own:.3f}" for name, own in found.iloc[:, :-1].mean().items())
        yield f"Clinical columns, and one feature of {signal} log-odds per SD: mean AUC", means
        yield "Of those, said to add value", f"{found.claimed.sum()} of {tables}"


def curves():
    error = np.mean([survival_error(seed) for seed in range(20)])
    yield "Mean distance from the true survival curve, 20 cohorts", f"{error:.3f}"


PARTS = binary, survival, permutations, verdicts, clinical, curves
