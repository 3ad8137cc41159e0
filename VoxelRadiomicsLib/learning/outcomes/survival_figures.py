"""Kaplan-Meier curves of held-out patients."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.drawing import Drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def kaplan_meier(
    events: Array, times: Array, high: Array, p_value: float, time_label: str
) -> Drawing:
    """Survival of the patients above and below the training median, with the numbers at risk."""
    groups = [("Low risk", ~high, "C0"), ("High risk", high, "C1")]
    groups = [(name, rows, colour) for name, rows, colour in groups if rows.any()]

    def draw(figure: "Figure") -> None:
        curves, counts = figure.subplots(2, sharex=True, height_ratios=(5, 1))
        curves.set(ylabel="Share without the event", ylim=(0, 1.03))
        curves.tick_params(labelbottom=True)
        curves.set_xlabel(time_label)
        for name, rows, colour in groups:
            _curve(curves, events[rows], times[rows], name, colour)
        if np.isnan(p_value):
            curves.set_title("The model does not separate the patients")
        else:
            curves.set_title(f"Log-rank p = {p_value:.2g}")
        curves.legend(loc="best")

        ticks = [tick for tick in curves.get_xticks() if 0 <= tick <= times.max()]
        for line, (_, rows, colour) in enumerate(groups):
            for tick in ticks:
                at_risk = np.count_nonzero(times[rows] >= tick)
                counts.text(tick, line, str(at_risk), ha="center", va="center", color=colour)
        counts.set(ylim=(len(groups) - 0.5, -0.5), frame_on=False)
        counts.set_yticks(range(len(groups)), [name for name, _, _ in groups])
        counts.tick_params(length=0, labelbottom=False)
        counts.set_title("Number at risk", loc="left", fontsize=8)

    caption = (
        "Held-out patients, each once, cut at the training median, with 95% bands and a tick for "
        "each censoring. Of several repeats of the folds, the one with the median log-rank "
        "statistic is shown."
    )
    return Drawing("kaplan_meier", caption, draw, inches=(4.6, 4.2))


def _curve(axes: Any, events: Array, times: Array, name: str, colour: str) -> None:
    from scipy import stats

    is_censored = events == 0
    curve = stats.ecdf(stats.CensoredData.right_censored(times, is_censored)).sf
    steps = np.append(0, np.sort(times))
    axes.step(steps, curve.evaluate(steps), where="post", color=colour, label=name)
    axes.plot(times[is_censored], curve.evaluate(times[is_censored]), "|", color=colour)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A share of 0 or 1 has no band.
        band = curve.confidence_interval(method="log-log")
    low, high = band.low.evaluate(steps), band.high.evaluate(steps)
    axes.fill_between(steps, low, high, step="post", color=colour, alpha=0.15, linewidth=0)
