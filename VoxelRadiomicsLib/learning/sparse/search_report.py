"""The table, the figure and the methods text of a fitted `DecisionMapClassifier`'s search."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from VoxelRadiomicsLib.learning.drawing import Drawing
from VoxelRadiomicsLib.learning.sparse.classifier import DecisionMapClassifier
from VoxelRadiomicsLib.learning.sparse.redundancy import MAX_VIF
from VoxelRadiomicsLib.learning.sparse.selection import SHORTLIST

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_STEPS_LABELLED = 12


def table(estimator: DecisionMapClassifier, names: Sequence[str]) -> pd.DataFrame:
    """Return search.csv: a row for each value of C and number of features."""
    grid = estimator.search_
    rows = [
        {
            "C": grid.c_values[row],
            "features": step + 1,
            "added": names[int(estimator.candidates_[grid.features[row, step]])],
            "asb": grid.mean[row, step],
            "sd": grid.sd[row, step],
            "chosen": (row, step) == estimator.point_,
        }
        for row, step in np.ndindex(grid.mean.shape)
    ]
    return pd.DataFrame(rows)


def drawing(estimator: DecisionMapClassifier) -> Drawing:
    """ASB by C and number of features, with the chosen point."""
    grid = estimator.search_
    rows, steps = grid.mean.shape

    def draw(figure: "Figure") -> None:
        from matplotlib.patches import Rectangle

        axes = figure.add_subplot(xlabel="Number of features", ylabel="C")
        picture = axes.imshow(grid.mean, origin="lower", aspect="auto", cmap="viridis")
        is_light = np.asarray(picture.norm(grid.mean)) > 0.6
        for (y, x), value in np.ndenumerate(grid.mean):
            if steps <= _MOST_STEPS_LABELLED and not np.isnan(value):
                colour = "black" if is_light[y, x] else "white"
                axes.text(x, y, f"{value:.2f}", ha="center", va="center", fontsize=7, color=colour)
        row, step = estimator.point_
        box = Rectangle((step - 0.5, row - 0.5), 1, 1, fill=False, edgecolor="C1", linewidth=2.5)
        axes.add_patch(box)
        axes.set(xticks=range(steps), xticklabels=range(1, steps + 1), yticks=range(rows))
        axes.set_yticklabels([f"{c:.3g}" for c in grid.c_values])
        figure.colorbar(picture, label="Mean ASB (optimistic)")

    caption = (
        "The search. The box is the chosen point; --choose C N takes another without repeating "
        "the validation."
    )
    return Drawing("search", caption, draw, inches=(5.4, 3.8), is_wide=True)


def methods(estimator: DecisionMapClassifier) -> str:
    """Return the sentences that say what was done."""
    sentences = []
    if estimator.select:
        sentences += _selection(estimator)
    repeats, _ = estimator.assignments_.shape
    folds = estimator.assignments_.max() + 1
    c_values = estimator.c_values
    _, step = estimator.point_
    how = "as the fewest features, then the lowest C, within one standard error of the best"
    if estimator.choose:
        how = "by hand"
    samples = "plain" if estimator.literal else "stratified"
    sentences += [
        "Class-balanced L1 logistic regression was scored by the average stratified Brier score "
        f"(ASB) over {repeats} x {folds} folds, for {len(c_values)} values of C from "
        f"{c_values[0]:g} to {c_values[-1]:g}.",
        f"C = {estimator.c_:.3g} with {step + 1} features was chosen {how}.",
        f"The final coefficients are the mean over {estimator.bootstraps} {samples} bootstrap "
        "samples.",
    ]
    return " ".join(sentences)


def _selection(estimator: DecisionMapClassifier) -> list[str]:
    rule = "keeping of each pair the feature more correlated with the outcome"
    if estimator.literal:
        rule = "without the outcome"
    shortlist = ""
    if len(estimator.candidates_) > SHORTLIST:
        shortlist = f", trying the {SHORTLIST} most promising at each step"
    return [
        "Redundant features were dropped by pairwise correlation and then until every VIF was "
        f"under {MAX_VIF:g}, {rule}, which left {len(estimator.candidates_)}.",
        f"Forward selection added up to {estimator.max_features}{shortlist}.",
    ]
