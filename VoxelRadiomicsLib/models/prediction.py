"""One patient's result: the numbers, and the maps that explain them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk
from scipy.special import expit

from VoxelRadiomicsLib.models.backprojection import Layer

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Prediction:
    """`map_mean + unmapped = decision_value`, in log-odds or, for survival, log hazard ratio."""

    intercept: float
    offset: float | None
    """The training prevalence's log-odds. None for a survival model."""
    values: dict[str, float] = field(default_factory=dict)
    """Each term's input."""
    contributions: dict[str, float] = field(default_factory=dict)
    parts: dict[str, float] = field(default_factory=dict)
    """The mean of each image's partial map."""
    constants: dict[str, float] = field(default_factory=dict)
    """What was added to each partial map on the fused grid, to restore its mean."""
    outside_training: list[str] = field(default_factory=list)
    """The terms whose input lies outside the training range."""
    counts: dict[str, dict[str, int]] = field(default_factory=dict)
    """By image, the voxels used, left out and clipped."""
    partial_layers: dict[str, Layer] = field(default_factory=dict, repr=False)
    contribution_layers: dict[str, Layer] = field(default_factory=dict, repr=False)
    decision_layer: Layer | None = field(default=None, repr=False)
    stability_layer: Layer | None = field(default=None, repr=False)
    word_layer: Layer | None = field(default=None, repr=False)

    @property
    def decision_value(self) -> float:
        """The model's score."""
        return self.intercept + sum(self.contributions.values())

    @property
    def unmapped(self) -> float:
        """The part of the score from shape, whole-region and clinical terms."""
        return self.decision_value - self.intercept - sum(self.parts.values())

    @property
    def map_mean(self) -> float:
        """The mean of the decision map, as it is stored."""
        if self.decision_layer is None:
            return self.intercept
        return float(self.decision_layer.values.astype(np.float32).mean(dtype=np.float64))

    @property
    def probability(self) -> float | None:
        """The probability at the training set's prevalence. None for a survival model."""
        return None if self.offset is None else float(expit(self.decision_value + self.offset))

    @property
    def balanced_probability(self) -> float | None:
        """The probability if both classes were equally common, as the paper reports it."""
        return None if self.offset is None else float(expit(self.decision_value))

    @property
    def terms(self) -> "pd.Series[float]":
        """The intercept and each term's contribution, which sum to the decision value."""
        import pandas as pd

        return pd.Series({"intercept": self.intercept} | self.contributions, name="contribution")

    @property
    def decision_map(self) -> sitk.Image | None:
        """The intercept plus all partial maps, at 1 mm, NaN outside the ROI. None if no image."""
        return self.decision_layer.image() if self.decision_layer else None

    @property
    def partial_maps(self) -> dict[str, sitk.Image]:
        """Each image's terms, without the intercept, on the grid where they were computed."""
        return {name: layer.image() for name, layer in self.partial_layers.items()}

    @property
    def contribution_maps(self) -> dict[str, sitk.Image]:
        """Each mapped term on the decision map's grid. All words make one map."""
        return {name: layer.image() for name, layer in self.contribution_layers.items()}

    @property
    def stability_map(self) -> sitk.Image | None:
        """The share of bagged models that agree with the decision map's sign at each voxel."""
        return self.stability_layer.image() if self.stability_layer else None

    @property
    def word_map(self) -> sitk.Image | None:
        """Each voxel's visual word from 1, and 0 outside the ROI."""
        return self.word_layer.image(0, np.uint8) if self.word_layer else None

    def named_maps(self) -> dict[str, sitk.Image]:
        """Return those that it has of the decision, stability and word maps."""
        maps = {
            "decision": self.decision_map,
            "stability": self.stability_map,
            "words": self.word_map,
        }
        return {name: image for name, image in maps.items() if image is not None}
