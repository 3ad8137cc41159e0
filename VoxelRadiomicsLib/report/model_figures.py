"""Figures of what a model is made of."""

from matplotlib.figure import Figure
from scipy.special import expit

from VoxelRadiomicsLib.cohort.surrogate import Surrogate
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.drawing import GUIDE_LINE, Drawing
from VoxelRadiomicsLib.learning.results import Fitted
from VoxelRadiomicsLib.learning.scaling import centres_and_scales, standardised
from VoxelRadiomicsLib.learning.words import GapCurve

_MOST_CORRELATED = 45


def correlations(fitted: Fitted) -> Drawing:
    """Pearson correlations of the model's features, in bold, and of other candidates."""
    inputs = fitted.inputs
    used = fitted.linear.columns.tolist()
    considered = fitted.diagnostics.considered or range(len(inputs.columns))
    shown = list(dict.fromkeys([*used, *considered]))[:_MOST_CORRELATED]

    def draw(figure: Figure) -> None:
        z = standardised(inputs.x[:, shown], *centres_and_scales(inputs.x[:, shown]))
        axes = figure.add_subplot()
        picture = axes.imshow(z.T @ z / len(z), cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
        numbers = [str(place + 1) for place in range(len(shown))]
        names = [
            f"{inputs.columns[column].name} ({number})"
            for column, number in zip(shown, numbers, strict=True)
        ]
        axes.set_yticks(range(len(shown)), names, fontsize=7)
        axes.set_xticks(range(len(shown)), numbers, fontsize=6)
        for label in axes.get_yticklabels()[: len(used)]:
            label.set_fontweight("bold")
        figure.colorbar(picture, label="Pearson r", shrink=0.6)

    caption = (
        "Correlations of the model's features (bold) and other candidates, up to "
        f"{_MOST_CORRELATED} in all."
    )
    matrix_inches = 0.11 * len(shown)
    inches = (5.0 + matrix_inches, 1.4 + matrix_inches)
    return Drawing("correlations", caption, draw, inches, is_wide=True)


def gap_curve(curve: GapCurve) -> Drawing:
    """The gap statistic against the number of words."""

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(xlabel="Words", ylabel="Gap statistic, with its standard error")
        axes.errorbar(curve.sizes, curve.gaps, curve.errors, marker="o")
        axes.locator_params("x", integer=True)

    return Drawing("gap", "The gap statistic that chose the dictionary's size.", draw)


def fidelity(surrogate: Surrogate, labels: Array) -> Drawing:
    """The surrogate's probabilities against the model's, by the true outcome."""

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot(xlabel="Model's balanced probability", ylabel="Surrogate's")
        for label, marker in enumerate("o^"):
            rows = labels == label
            models = expit(surrogate.explained[rows])
            surrogates = expit(surrogate.fitted.values[rows])
            axes.plot(models, surrogates, marker, markersize=5, alpha=0.8, label=f"Outcome {label}")
        axes.plot([0, 1], [0, 1], **GUIDE_LINE)
        axes.legend(loc="upper left")

    return Drawing("surrogate", "The surrogate against the model, for each patient.", draw)
