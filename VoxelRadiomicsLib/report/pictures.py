"""Showing a slice of an image, and the ROI's outline on it."""

from typing import Any

import numpy as np

from VoxelRadiomicsLib.cohort.sections import Section
from VoxelRadiomicsLib.images.grid import Array

_SOFT_TISSUE_HU = (-160, 240)
_WINDOW_PERCENTILES = (0.5, 99.8)


def show_image(axes: Any, picture: Array, modality: str | None) -> None:
    """Draw an image as its modality is usually shown."""
    known = picture[np.isfinite(picture)]
    low, high = np.percentile(known, _WINDOW_PERCENTILES) if len(known) else (0, 1)
    if modality == "pet":
        axes.imshow(picture, cmap="gray_r", vmin=0, vmax=high)
        label = f"SUV 0\u2013{high:.1f}"
        axes.text(0.03, 0.03, label, transform=axes.transAxes, fontsize=7, color="C0")
    else:
        if modality == "ct":
            low, high = _SOFT_TISSUE_HU
        axes.imshow(picture, cmap="gray", vmin=low, vmax=high)
    axes.set(xticks=[], yticks=[], frame_on=False)


def show_outline(axes: Any, section: Section) -> None:
    """Draw the edge of the ROI."""
    axes.contour(np.isfinite(section.maps["decision"]), [0.5], colors="C4", linewidths=0.6)
