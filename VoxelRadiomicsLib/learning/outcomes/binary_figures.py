"""Figures of how well a binary outcome is predicted, all from held-out patients."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.drawing import GUIDE_LINE, Drawing, line_width
from VoxelRadiomicsLib.learning.held_out import HeldOut

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PATIENTS_IN_A_GROUP = 10
_MOST_GROUPS = 10


def roc(labels: Array, compared: Mapping[str, HeldOut], saved: str) -> Drawing:
    """ROC curves, averaged over the folds."""

    def draw(figure: "Figure") -> None:
        from sklearn.metrics import auc, roc_curve

        axes = figure.add_subplot(xlabel="False positive rate", ylabel="True positive rate")
        rates = np.linspace(0, 1, 201)
        for name, held_out in compared.items():
            curves = [
                roc_curve(labels[mask], values[mask])[:2]
                for mask, values in zip(held_out.masks, held_out.values, strict=True)
                if np.ptp(labels[mask])
            ]
            area = np.mean([auc(*curve) for curve in curves])
            mean = np.mean([np.interp(rates, *curve) for curve in curves], axis=0)
            label = f"{name} ({area:.2f})"
            axes.plot([0, *rates], [0, *mean], label=label, linewidth=line_width(name == saved))
        axes.plot([0, 1], [0, 1], **GUIDE_LINE)
        axes.legend(loc="lower right")

    return Drawing("roc", "ROC curves of held-out patients, averaged over the folds.", draw)


def calibration(labels: Array, probabilities: Array) -> Drawing:
    """Observed against predicted risk, in groups of equal size, with Wilson intervals."""

    def draw(figure: "Figure") -> None:
        from scipy import stats

        axes = figure.add_subplot(
            xlabel="Predicted probability", ylabel="Observed share, 95% interval"
        )
        count = int(np.clip(len(labels) // _PATIENTS_IN_A_GROUP, 2, _MOST_GROUPS))
        for rows in np.array_split(np.argsort(probabilities, kind="stable"), count):
            test = stats.binomtest(int(labels[rows].sum()), len(rows))
            predicted = probabilities[rows].mean()
            axes.plot([predicted] * 2, test.proportion_ci(method="wilson"), color="C0", linewidth=1)
            axes.plot(predicted, labels[rows].mean(), "o", color="C0")
        axes.plot(probabilities, np.where(labels, 1.04, -0.04), "|", color="0.3", markersize=5)
        axes.plot([0, 1], [0, 1], **GUIDE_LINE)

    caption = "Calibration of held-out probabilities. Ticks are patients, by outcome."
    return Drawing("calibration", caption, draw)


def decision_curve(labels: Array, probabilities: Array) -> Drawing:
    """Net benefit of acting on the model, against acting on all and on none."""

    def draw(figure: "Figure") -> None:
        axes = figure.add_subplot(xlabel="Threshold probability", ylabel="Net benefit")
        thresholds = np.linspace(0.01, 0.95, 95)
        harms = thresholds / (1 - thresholds)
        gains = labels - (1 - labels) * harms[:, None]
        is_treated = probabilities >= thresholds[:, None]
        axes.plot(thresholds, (gains * is_treated).mean(axis=1), label="Model", linewidth=2)
        axes.plot(thresholds, gains.mean(axis=1), label="Treat all", linewidth=1)
        axes.axhline(0, color="0.3", linewidth=1, label="Treat none")
        axes.set(xlim=(0, 1), ylim=(-0.3 * labels.mean(), 1.15 * labels.mean()))
        axes.legend()

    return Drawing("decision_curve", "Decision curve of held-out probabilities.", draw)
