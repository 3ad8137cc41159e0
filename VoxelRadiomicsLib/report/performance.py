"""Figures of how well a model predicts, all from held-out patients."""

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_curve

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.models.outcome import METRIC_NAMES
from VoxelRadiomicsLib.report.page import figure_with_axes
from VoxelRadiomicsLib.study.analysis import Analysis, logrank_p
from VoxelRadiomicsLib.study.feature_sets import SWEEP_PREFIX
from VoxelRadiomicsLib.study.surrogate import Surrogate

_GUIDE = {"color": "0.6", "linestyle": ":", "linewidth": 1}


def compared(analysis: Analysis) -> list[str]:
    """Return the models and baselines, without the sweep of dictionary sizes."""
    return [
        name for name in analysis.scores[analysis.validation] if not name.startswith(SWEEP_PREFIX)
    ]


def intervals(analysis: Analysis) -> Figure:
    """Each model's AUC or C-index with its interval."""
    names, metric = compared(analysis), analysis.outcome.ranking_metric
    figure, axes = figure_with_axes(
        xlabel=f"{METRIC_NAMES[metric]} ({analysis.validation}), 95% interval"
    )
    for place, name in enumerate(names):
        found, colour = (
            analysis.scores[analysis.validation][name][metric],
            "C0" if place == 0 else "0.35",
        )
        axes.plot(found.interval, [place] * 2, color=colour)
        axes.plot(found.value, place, "o", color=colour)
    axes.axvline(0.5, **_GUIDE)
    axes.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))
    axes.set_xlim(min(axes.get_xlim()[0], 0.3), 1.02)
    return figure


def roc(analysis: Analysis) -> Figure:
    """ROC curves, averaged over the folds."""
    figure, axes = figure_with_axes(xlabel="False positive rate", ylabel="True positive rate")
    rates, labels = np.linspace(0, 1, 201), analysis.outcome.labels
    for place, name in enumerate(compared(analysis)):
        held_out = analysis.held_out[analysis.validation][name]
        folds = list(zip(held_out.masks, held_out.values, strict=True))[:200]
        curves = [
            np.interp(rates, *roc_curve(labels[m], v[m])[:2]) for m, v in folds if np.ptp(labels[m])
        ]
        area = analysis.scores[analysis.validation][name]["auc"].value
        axes.plot(
            [0, *rates],
            [0, *np.mean(curves, axis=0)],
            label=f"{name} ({area:.2f})",
            linewidth=1 + 1.4 * (place == 0),
        )
    axes.plot([0, 1], [0, 1], **_GUIDE)
    axes.legend(loc="lower right")
    return figure


def calibration(probabilities: Array, labels: Array) -> Figure:
    """Observed against predicted risk, in groups of equal size, with Wilson intervals."""
    figure, axes = figure_with_axes(
        xlabel="Predicted probability", ylabel="Observed share, 95% interval"
    )
    groups = np.array_split(
        np.argsort(probabilities, kind="stable"), int(np.clip(len(labels) // 10, 2, 10))
    )
    for rows in filter(len, groups):
        interval = stats.binomtest(int(labels[rows].sum()), len(rows)).proportion_ci(
            method="wilson"
        )
        axes.plot([probabilities[rows].mean()] * 2, interval, color="C0", linewidth=1)
        axes.plot(probabilities[rows].mean(), labels[rows].mean(), "o", color="C0")
    axes.plot(probabilities, 1.08 * labels - 0.04, "|", color="0.3", markersize=5)
    axes.plot([0, 1], [0, 1], **_GUIDE)
    return figure


def decision_curve(probabilities: Array, labels: Array) -> Figure:
    """Net benefit of acting on the model, against acting on all and on none."""
    figure, axes = figure_with_axes(xlabel="Threshold probability", ylabel="Net benefit")
    thresholds = np.linspace(0.01, 0.95, 95)
    gains = labels - (1 - labels) * (thresholds / (1 - thresholds))[:, None]
    axes.plot(
        thresholds,
        (gains * (probabilities >= thresholds[:, None])).mean(axis=1),
        label="Model",
        linewidth=2,
    )
    axes.plot(thresholds, gains.mean(axis=1), label="Treat all", linewidth=1)
    axes.axhline(0, color="0.3", linewidth=1, label="Treat none")
    axes.set(xlim=(0, 1), ylim=(-0.3 * labels.mean(), 1.15 * labels.mean()))
    axes.legend()
    return figure


def out_of_bag(analysis: Analysis) -> Figure:
    """The distributions of out-of-bag AUC."""
    figure, axes = figure_with_axes(xlabel="Out-of-bag AUC", ylabel="Share of bootstrap samples")
    edges = np.linspace(0, 1, 26)
    for place, (name, scores) in enumerate(analysis.scores["oob"].items()):
        areas = scores["auc"].replicates[~np.isnan(scores["auc"].replicates)]
        shares = np.histogram(areas, edges)[0] / max(len(areas), 1)
        axes.plot(
            (edges[1:] + edges[:-1]) / 2, shares, label=name, linewidth=1 + 1.4 * (place == 0)
        )
    axes.legend(loc="upper left")
    return figure


def permutations(analysis: Analysis) -> Figure:
    """The search's score on shuffled labels, and on the true ones."""
    figure, axes = figure_with_axes(xlabel="ASB of the search's choice", ylabel="Shuffles")
    axes.hist(analysis.null, 25, color="0.7")
    observed = analysis.fitted[analysis.main].estimator.search_score_
    axes.axvline(observed, color="C1", linewidth=2)
    axes.set_title(f"True labels (line): {observed:.3f}, p = {analysis.p_value:.3g}")
    return figure


def kaplan_meier(analysis: Analysis, high: Array) -> Figure:
    """Survival of the patients above and below the training median."""
    outcome = analysis.outcome
    assert outcome.times is not None
    figure, axes = figure_with_axes(
        xlabel=analysis.options.time, ylabel="Share without the event", ylim=(0, 1.03)
    )
    for label, rows, colour in (("Low risk", ~high, "C0"), ("High risk", high, "C1")):
        if rows.any():
            times, censored = outcome.times[rows], outcome.labels[rows] == 0
            curve = stats.ecdf(stats.CensoredData.right_censored(times, censored)).sf
            steps = np.append(0, np.sort(times))
            axes.step(
                steps,
                curve.evaluate(steps),
                where="post",
                color=colour,
                label=f"{label} (n = {rows.sum()})",
            )
            axes.plot(times[censored], curve.evaluate(times[censored]), "|", color=colour)
    p_value = logrank_p(outcome, high)
    axes.set_title(
        "The model does not separate the patients"
        if np.isnan(p_value)
        else f"Log-rank p = {p_value:.2g}"
    )
    axes.legend(loc="best")
    return figure


def word_sweep(analysis: Analysis) -> Figure:
    """Performance against the size of the dictionary."""
    metric, sizes = analysis.outcome.ranking_metric, sorted(analysis.options.word_sweep)
    figure, axes = figure_with_axes(xlabel="Words", ylabel=f"{METRIC_NAMES[metric]}, 95% interval")
    found = [
        analysis.scores[analysis.validation][f"{SWEEP_PREFIX}{size}"][metric] for size in sizes
    ]
    axes.fill_between(
        sizes, *np.transpose([score.interval for score in found]), alpha=0.2, linewidth=0
    )
    axes.plot(sizes, [score.value for score in found], "o-")
    axes.locator_params("x", integer=True)
    axes.axhline(0.5, **_GUIDE)
    return figure


def fidelity(surrogate: Surrogate, labels: Array) -> Figure:
    """The surrogate's probabilities against the model's."""
    figure, axes = figure_with_axes(xlabel="Model's balanced probability", ylabel="Surrogate's")
    for label, marker in enumerate("o^"):
        rows = labels == label
        axes.plot(
            expit(surrogate.main_values[rows]),
            expit(surrogate.values[rows]),
            marker,
            markersize=5,
            alpha=0.8,
            label=f"Outcome {label}",
        )
    axes.plot([0, 1], [0, 1], **_GUIDE)
    axes.legend(loc="upper left")
    return figure
