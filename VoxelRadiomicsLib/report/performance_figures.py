"""Figures of how well a model predicts that serve every kind of outcome."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from VoxelRadiomicsLib.learning.candidates import sweep_name
from VoxelRadiomicsLib.learning.drawing import GUIDE_LINE, Drawing, line_width
from VoxelRadiomicsLib.learning.results import Analysis, Permutations


def performance_drawings(analysis: Analysis) -> list[Drawing]:
    """Return those that apply, the outcome's own among them."""
    sweep = [sweep_name(size) for size in analysis.options.word_sweep]
    by_name = analysis.held_out[analysis.headline]
    compared = {
        name: analysis.as_scored(held_out)
        for name, held_out in by_name.items()
        if name not in sweep
    }
    drawings = [_intervals(analysis, list(compared))]
    drawings += analysis.outcome.drawings(
        compared, analysis.saved, analysis.options, analysis.horizons
    )
    if analysis.permutations:
        drawings.append(_permutations(analysis.permutations, "permutations", "outcomes"))
    if analysis.added_value:
        drawings.append(_permutations(analysis.added_value, "added_value", "features"))
    if analysis.learning_curve is not None and len(analysis.learning_curve) > 1:
        drawings.append(_learning_curve(analysis, analysis.learning_curve))
    if any(name in by_name for name in sweep):
        drawings.append(_word_sweep(analysis))
    return drawings


def optimistic_drawings(analysis: Analysis) -> list[Drawing]:
    """Return those that belong beside the optimistic scores."""
    return [_out_of_bag(analysis)] if "oob" in analysis.scores else []


def _learning_curve(analysis: Analysis, table: pd.DataFrame) -> Drawing:
    def draw(figure: Figure) -> None:
        metric = analysis.outcome.words.ranking_metric
        axes = figure.add_subplot(xlabel="Training patients", ylabel=f"Held-out {metric}")
        scores = table[analysis.outcome.ranking_metric]
        axes.fill_between(
            table.patients, scores - table.sd, scores + table.sd, alpha=0.15, linewidth=0
        )
        axes.plot(table.patients, scores, "o-")
        axes.axhline(analysis.outcome.chance, **GUIDE_LINE)
        axes.set_ylim(top=1.02)

    caption = (
        "The learning curve, with the SD between folds. If it still rises at the right, more "
        "patients would help. It may use fewer repeats of the folds than the table."
    )
    return Drawing("learning_curve", caption, draw)


def _intervals(analysis: Analysis, names: list[str]) -> Drawing:
    def draw(figure: Figure) -> None:
        metric = analysis.outcome.words.ranking_metric
        axes = figure.add_subplot(xlabel=f"{metric} ({analysis.headline}), 95% interval")
        for place, name in enumerate(names):
            score = analysis.ranking(name)
            colour = "C0" if name == analysis.saved else "0.35"
            axes.plot(score.interval, [place, place], color=colour)
            axes.plot(score.value, place, "o", color=colour)
        axes.axvline(analysis.outcome.chance, **GUIDE_LINE)
        axes.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))
        axes.set_xlim(min(axes.get_xlim()[0], analysis.outcome.chance - 0.2), 1.02)

    return Drawing("intervals", "Models and baselines on the same splits.", draw)


def _out_of_bag(analysis: Analysis) -> Drawing:
    label = f"Out-of-bag {analysis.outcome.words.ranking_metric}"

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(xlabel=label, ylabel="Share of bootstrap samples")
        edges = np.linspace(0, 1, 26)
        middles = (edges[1:] + edges[:-1]) / 2
        for name in analysis.scores["oob"]:
            scores = analysis.ranking(name, "oob").replicates
            counts, _ = np.histogram(scores[~np.isnan(scores)], edges)
            width = line_width(name == analysis.saved)
            axes.plot(middles, counts / max(counts.sum(), 1), label=name, linewidth=width)
        axes.legend(loc="upper left")

    return Drawing("out_of_bag", f"{label} over the bootstrap samples.", draw)


def _permutations(permutations: Permutations, name: str, shuffled: str) -> Drawing:
    test = permutations.test

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(xlabel=test.title, ylabel="Shuffles")
        axes.hist(permutations.null, 25, color="0.7")
        axes.axvline(test.observed, color="C1", linewidth=2)
        axes.set_title(f"Observed (line): {test.observed:.3f}, p = {permutations.p_value:.3g}")

    return Drawing(name, f"Shuffled {shuffled}, for each repeating {test.repeated}.", draw)


def _word_sweep(analysis: Analysis) -> Drawing:
    def draw(figure: Figure) -> None:
        metric = analysis.outcome.words.ranking_metric
        axes = figure.add_subplot(xlabel="Words", ylabel=f"{metric}, 95% interval")
        sizes = sorted(analysis.options.word_sweep)
        scores = [analysis.ranking(sweep_name(size)) for size in sizes]
        lows, highs = np.transpose([score.interval for score in scores])
        axes.fill_between(sizes, lows, highs, alpha=0.2, linewidth=0)
        axes.plot(sizes, [score.value for score in scores], "o-")
        axes.locator_params("x", integer=True)
        axes.axhline(analysis.outcome.chance, **GUIDE_LINE)

    caption = "Other dictionary sizes. Picking the best of these would be optimistic."
    return Drawing("word_sweep", caption, draw)
