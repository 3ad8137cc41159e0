"""Putting slices that are unevenly spaced, or shifted by a tilted gantry, on a grid.

The grid follows the slices around the ROI, so that their values are kept as they are.
"""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.images.pixel_types import stored_type, with_missing_voxels
from VoxelRadiomicsLib.images.slices import SAME_HEIGHT, Slices, are_gaps, usual_steps
from VoxelRadiomicsLib.runtime.errors import InputError


@dataclass(frozen=True)
class Straightened:
    """An image on a grid, and what it took to put it there."""

    image: sitk.Image
    slices: Slices
    """Where the stored slices lie."""
    shifts: Array
    """For each slice of the grid, the mm from there to its voxels' true positions."""
    is_interpolated: Array
    """For each slice of the grid, whether it lies between two stored ones."""

    def refuse_gap_at(self, roi: Mask, margin: float) -> None:
        """Refuse an aligned ROI that reaches a gap, or a slice beside one."""
        heights = self.slices.heights
        grid = Grid.of(self.image)
        places = self._places(roi)
        in_roi = self.slices.local(grid.points(np.outer(places, [0, 0, 1])))[:, 2]
        reach = grid.spacing[2] / 2 + margin
        for gap in np.flatnonzero(are_gaps(heights)):
            low, high = heights[gap : gap + 2]
            if ((in_roi > low - reach) & (in_roi < high + reach)).any():
                raise InputError(
                    f"The ROI touches a gap: slices {gap + 1} and {gap + 2} of {len(heights)} are "
                    f"{high - low:.3g} mm apart and the others {grid.spacing[2]:.3g} mm, so some "
                    "are missing. Export the whole series again."
                )

    def notes(self, roi: Mask) -> list[str]:
        """Say what was done to the slices of an aligned ROI."""
        notes = []
        if self.slices.is_tilted:
            notes.append(
                "The slices are sheared, as by a tilted gantry. Each was moved by whole pixels."
            )
        if count := int(self.is_interpolated[self._places(roi)].sum()):
            notes.append(
                f"The slices' spacing changes within the ROI, so {count} of its slices are "
                f"interpolated, {self.image.GetSpacing()[2]:.3g} mm apart."
            )
        return notes

    def _places(self, roi: Mask) -> Array:
        first = Grid.of(self.image).box_of(roi.grid)[0].start
        return np.asarray(first + np.flatnonzero(roi.voxels.any(axis=(1, 2))))


def straighten(stored: sitk.Image, slices: Slices, around: Array | None = None) -> Straightened:
    """Return slices on a grid. Voxels that no slice covers are missing.

    Args:
        stored: The slices' values, lowest first. Its own geometry is not used.
        slices: Where they lie.
        around: Positions that span the ROI. By default it is the whole image.
    """
    step, heights = _grid_heights(slices, around)
    pixel = np.array(slices.plane.spacing[:2])
    moves = np.rint(slices.offsets[:, :2] / pixel).astype(int)
    corner = moves.min(axis=0)
    size = np.ptp(moves, axis=0) + slices.plane.size[:2]
    origin = slices.points(np.array([*corner * pixel, heights[0]]))
    grid = Grid(
        (*size.tolist(), len(heights)),
        (*pixel.tolist(), step),
        tuple(origin.tolist()),
        slices.plane.direction,
    )
    grid.refuse_if_huge()
    nearest = np.abs(heights[:, None] - slices.heights).argmin(axis=1)
    is_interpolated = np.abs(heights - slices.heights[nearest]) > SAME_HEIGHT * step
    snapped = np.where(is_interpolated, heights, slices.heights[nearest])
    values = _values_at(snapped, stored, slices.heights, moves - corner, grid)
    left_over = (slices.offsets[:, :2] - moves * pixel)[nearest]
    shifts = left_over @ np.reshape(grid.direction, (3, 3))[:, :2].T
    image = with_missing_voxels(values, grid, stored_type(stored))
    return Straightened(image, slices, shifts, is_interpolated)


def _values_at(
    heights: Array, stored: sitk.Image, stored_heights: Array, moves: Array, grid: Grid
) -> Array:
    """Return a slice at each height: a stored one, a blend of two, or NaN within a gap."""
    source = sitk.GetArrayViewFromImage(stored)
    values = np.full(grid.shape, np.nan, np.result_type(source, np.float32))

    def moved(place: int) -> Array:
        plane = np.full(grid.shape[1:], np.nan, values.dtype)
        x, y = moves[place]
        plane[y : y + source.shape[1], x : x + source.shape[2]] = source[place]
        return plane

    gaps = are_gaps(stored_heights)
    for z, height in enumerate(heights):
        below = int(np.searchsorted(stored_heights, height, side="right")) - 1
        if height == stored_heights[below]:
            values[z] = moved(below)
        elif 0 <= below < len(gaps) and not gaps[below]:
            low, high = stored_heights[below : below + 2]
            share = (height - low) / (high - low)
            values[z] = (1 - share) * moved(below) + share * moved(below + 1)
    return values if source.dtype.kind == "f" else np.rint(values, out=values)


def _grid_heights(slices: Slices, around: Array | None) -> tuple[float, Array]:
    """Return the finest spacing in or nearest to the ROI, and heights at it through all slices."""
    heights = slices.heights
    steps = np.diff(heights)
    if not len(steps):
        return float(slices.thicknesses[0]), heights
    ends = heights if around is None else slices.local(around)[:, 2]
    # An odd step, as where two stacks were joined, is no spacing to follow.
    is_usual = steps == usual_steps(heights)
    is_within = (heights[:-1] >= ends.min()) & (heights[1:] <= ends.max())
    if (is_usual & is_within).any():
        ranks = np.where(is_within, steps, np.inf)
    else:
        ranks = np.abs(heights[:-1] + steps / 2 - ends.mean())
    first = last = int(np.where(is_usual, ranks, np.inf).argmin())
    is_equal = np.abs(steps - steps[first]) <= SAME_HEIGHT * steps[first]
    while first > 0 and is_equal[first - 1]:
        first -= 1
    while last < len(steps) - 1 and is_equal[last + 1]:
        last += 1
    step = float(steps[first : last + 1].mean())
    below = np.floor((heights[first] - heights[0]) / step + SAME_HEIGHT)
    above = np.floor((heights[-1] - heights[first]) / step + SAME_HEIGHT)
    return step, heights[first] + step * np.arange(-below, above + 1)
