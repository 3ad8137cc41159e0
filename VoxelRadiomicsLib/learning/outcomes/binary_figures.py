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
_Z_95 = 1.959964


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
    """Observed against predicted risk, in groups of equal size. Each repeat is grouped alone."""

    def draw(figure: "Figure") -> None:
        axes = figure.add_subplot(
            xlabel="Predicted probability", ylabel="Observed share, 95% interval"
        )
        for predicted, observed, size in calibration_groups(labels, probabilities):
            axes.plot([predicted] * 2, _wilson(observed, size), color="C0", linewidth=1)
            axes.plot(predicted, observed, "o", color="C0")
        axes.plot(probabilities[0], np.where(labels, 1.04, -0.04), "|", color="0.3", markersize=5)
        axes.plot([0, 1], [0, 1], **GUIDE_LINE)

    caption = (
        "Calibration of held-out probabilities, drawn for each repeat of the folds and then "
        "averaged. Ticks are the first repeat's patients, by outcome."
    )
    return Drawing("calibration", caption, draw)


def calibration_groups(labels: Array, probabilities: Array) -> list[tuple[float, float, int]]:
    """Return each group's mean probability, share of positives and size, by rising risk."""
    count = int(np.clip(len(labels) // _PATIENTS_IN_A_GROUP, 2, _MOST_GROUPS))
    order = np.argsort(probabilities, axis=1, kind="stable")
    ordered = np.take_along_axis(probabilities, order, axis=1)
    return [
        (float(ordered[:, ranks].mean()), float(labels[order[:, ranks]].mean()), len(ranks))
        for ranks in np.array_split(np.arange(len(labels)), count)
    ]


def _wilson(share: float, size: int) -> tuple[float, float]:
    """Return Wilson's 95% interval. SciPy's needs a whole count, which a mean of repeats is not."""
    added = _Z_95**2 / size
    centre = (share + added / 2) / (1 + added)
    half = _Z_95 * np.sqrt(share * (1 - share) / size + added / (4 * size)) / (1 + added)
    return centre - half, centre + half


def net_benefit(labels: Array, probabilities: Array, thresholds: Array) -> Array:
    """Return the net benefit at each threshold, as the mean of each repeat's own."""
    harms = thresholds / (1 - thresholds)
    gains = labels - (1 - labels) * harms[:, None]
    share_treated = (probabilities >= thresholds[:, None, None]).mean(axis=1)
    return np.asarray((gains * share_treated).mean(axis=1))


def decision_curve(labels: Array, probabilities: Array) -> Drawing:
    """Net benefit of acting on the model, against acting on all and on none."""

    def draw(figure: "Figure") -> None:
        axes = figure.add_subplot(xlabel="Threshold probability", ylabel="Net benefit")
        thresholds = np.linspace(0.01, 0.95, 95)
        benefit = net_benefit(labels, probabilities, thresholds)
        axes.plot(thresholds, benefit, label="Model", linewidth=2)
        of_all = net_benefit(labels, np.ones((1, len(labels))), thresholds)
        axes.plot(thresholds, of_all, label="Treat all", linewidth=1)
        axes.axhline(0, color="0.3", linewidth=1, label="Treat none")
        axes.set(xlim=(0, 1), ylim=(-0.3 * labels.mean(), 1.15 * labels.mean()))
        axes.legend()

    caption = "Decision curve of held-out probabilities: the mean of each repeat's curve."
    return Drawing("decision_curve", caption, draw)
