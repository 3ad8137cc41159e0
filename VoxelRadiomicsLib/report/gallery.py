"""Decision maps beside the images."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure

from VoxelRadiomicsLib.config.colours import DIVERGING
from VoxelRadiomicsLib.learning.drawing import Drawing
from VoxelRadiomicsLib.model.model import Model
from VoxelRadiomicsLib.report.pictures import show_image, show_outline
from VoxelRadiomicsLib.report.study import Study

_LONGEST_ID = 22
_PANEL_INCHES = 1.75


@dataclass(frozen=True)
class _Scale:
    """How one map is drawn."""

    title: str
    colours: Colormap | str
    low: float
    high: float
    unit: str


def gallery(study: Study) -> Drawing | None:
    """One row for each patient who has a section: the images, the decision map, its stability."""
    model = study.model
    predictions = study.predictions
    sections = {row: own.section for row, own in enumerate(study.mapped) if own.section}
    if not sections:
        return None
    order = [key for key in ("outcome", "held_out_decision_value") if key in predictions]
    rows = predictions.iloc[list(sections)].sort_values(order, ascending=False, kind="stable").index
    example = sections[rows[0]]
    background = model.channels.of_images(example.images).leading.image
    images = list(reversed(example.images))
    scales = {name: scale for name, scale in _scales(model).items() if name in example.maps}

    def draw(figure: Figure) -> None:
        grid = figure.subplots(len(rows), len(images) + len(scales), squeeze=False)
        for line, row in zip(grid, rows, strict=True):
            section = sections[row]
            for axes, name in zip(line, images, strict=False):
                show_image(axes, section.images[name], model.images[name].modality)
                show_outline(axes, section)
            for axes, (name, scale) in zip(line[len(images) :], scales.items(), strict=True):
                show_image(axes, section.images[background], model.images[background].modality)
                _show_map(axes, section.maps[name], scale)
            label = _label(study, row, predictions.iloc[row])
            line[0].set_ylabel(label, rotation=0, ha="right", va="center")
        titles = [*images, *(scale.title for scale in scales.values())]
        for axes, title in zip(grid[0], titles, strict=True):
            axes.set_title(title)
        for axes, scale in zip(grid[-1, len(images) :], scales.values(), strict=True):
            bar = axes.inset_axes((0.08, -0.1, 0.84, 0.06))
            figure.colorbar(axes.images[-1], cax=bar, orientation="horizontal", label=scale.unit)

    caption = "The axial slice where the ROI is widest."
    if "stability" in scales:
        caption += " Stability is the share of bagged models that agree on a voxel's sign."
    inches = (1.3 + _PANEL_INCHES * (len(images) + len(scales)), 0.9 + _PANEL_INCHES * len(rows))
    return Drawing("gallery", caption, draw, inches, is_wide=True)


def _scales(model: Model) -> dict[str, _Scale]:
    words = model.outcome_type.words
    diverging = LinearSegmentedColormap.from_list("decision", DIVERGING)
    limit = model.colour_limit
    return {
        "decision": _Scale(words.map_title, diverging, -limit, limit, words.unit),
        "stability": _Scale("Stability", "viridis", 0.5, 1, "share agreeing"),
    }


def _show_map(axes: Any, values: Any, scale: _Scale) -> None:
    axes.imshow(values, cmap=scale.colours, vmin=scale.low, vmax=scale.high, interpolation="none")


def _label(study: Study, row: int, prediction: "pd.Series[Any]") -> str:
    id_ = study.ids[row]
    lines = [id_ if len(id_) <= _LONGEST_ID else id_[: _LONGEST_ID - 1] + "\u2026"]
    if study.analysis:
        lines.append(study.analysis.outcome.describe(row))
    if np.isnan(prediction.probability):
        lines.append(f"score {prediction.decision_value:+.2f}")
    else:
        lines.append(f"p = {prediction.probability:.2f}")
    if "held_out_probability" in prediction:
        lines.append(f"held out {prediction.held_out_probability:.2f}")
        if (prediction.held_out_decision_value > 0) != prediction.outcome:
            lines.append("misclassified")
    elif "held_out_decision_value" in prediction:
        lines.append(f"held out {prediction.held_out_decision_value:+.2f}")
    return "\n".join(lines)
