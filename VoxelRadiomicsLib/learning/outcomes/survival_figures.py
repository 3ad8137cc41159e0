"""Figures of how well survival is predicted, all from held-out patients."""

from typing import TYPE_CHECKING

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.drawing import Drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def kaplan_meier(
    events: Array, times: Array, high: Array, p_value: float, time_label: str
) -> Drawing:
    """Survival of the patients above and below the training median."""

    def draw(figure: "Figure") -> None:
        from scipy import stats

        axes = figure.add_subplot(
            xlabel=time_label, ylabel="Share without the event", ylim=(0, 1.03)
        )
        for name, rows, colour in (("Low risk", ~high, "C0"), ("High risk", high, "C1")):
            if not rows.any():
                continue
            own = times[rows]
            is_censored = events[rows] == 0
            curve = stats.ecdf(stats.CensoredData.right_censored(own, is_censored)).sf
            steps = np.append(0, np.sort(own))
            label = f"{name} (n = {rows.sum()})"
            axes.step(steps, curve.evaluate(steps), where="post", color=colour, label=label)
            axes.plot(own[is_censored], curve.evaluate(own[is_censored]), "|", color=colour)
        if np.isnan(p_value):
            axes.set_title("The model does not separate the patients")
        else:
            axes.set_title(f"Log-rank p = {p_value:.2g}")
        axes.legend(loc="best")

    caption = (
        "Held-out patients, each once, cut at the training median. Of several repeats of the "
        "folds, this is the one with the median log-rank statistic."
    )
    return Drawing("kaplan_meier", caption, draw)
