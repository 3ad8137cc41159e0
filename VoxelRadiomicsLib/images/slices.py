"""Parallel slices that each have a position of their own, as in DICOM, and masks drawn on them."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.masks import EmptyMask, Mask

SAME_HEIGHT = 0.1
"""As a share of the step between slices. Tags round positions by less."""
_SAME_COLUMN = 0.25
"""In pixels: how far a slice may lie to one side of the first."""
_SAME_STEP = 0.2
_GAP_RATIO = 1.25
_STEADY_STEPS = 3
_PARALLEL = 1e-2


@dataclass(frozen=True)
class Slices:
    """Where each slice lies. They may be unevenly spaced, and shifted as by a tilted gantry."""

    plane: Grid
    """A grid of one slice, which gives the size of all, their pixels and their axes."""
    offsets: Array
    """A row for each slice, lowest first: its mm from `plane` across, down and up the normal."""
    bounds: Array
    """A row for each slice: the heights between which it stands for the body."""

    @classmethod
    def at(cls, plane: Grid, offsets: Array) -> "Slices":
        """Return slices that meet halfway, but not across a gap. A lone one is `plane` thick."""
        heights = offsets[:, 2]
        steps = np.where(are_gaps(heights), usual_steps(heights), np.diff(heights))
        return cls(plane, offsets, bounds_of(heights, steps, plane.spacing[2]))

    @classmethod
    def of(cls, grid: Grid) -> "Slices":
        """Return a grid's slices. Its third axis may lean."""
        axes = np.reshape(grid.direction, (3, 3)).copy()
        step = axes[:, 2] * grid.spacing[2]
        normal = np.cross(axes[:, 0], axes[:, 1])
        axes[:, 2] = normal * np.sign(normal @ step) / np.linalg.norm(normal)
        plane = Grid(
            (*grid.size[:2], 1),
            (*grid.spacing[:2], float(axes[:, 2] @ step)),
            grid.origin,
            tuple(axes.ravel().tolist()),
        )
        return cls.at(plane, np.outer(np.arange(grid.size[2]), np.linalg.solve(axes, step)))

    @property
    def heights(self) -> Array:
        """Each slice's mm along the normal."""
        return self.offsets[:, 2]

    @property
    def thicknesses(self) -> Array:
        """In mm."""
        return np.asarray(self.bounds[:, 1] - self.bounds[:, 0])

    @property
    def is_tilted(self) -> bool:
        """Whether the slices shift sideways."""
        drift = np.abs(self.offsets[:, :2] - self.offsets[0, :2]) / self.plane.spacing[:2]
        return bool(drift.max() > _SAME_COLUMN)

    def local(self, points: Array) -> Array:
        """Return positions as mm across, down and up from `plane`."""
        return np.asarray(self.plane.indices(points) * self.plane.spacing)

    def points(self, local: Array) -> Array:
        """Undo `local`."""
        return self.plane.points(local / self.plane.spacing)

    def is_parallel_to(self, other: Grid) -> bool:
        """Tell whether a grid's slices are parallel to these."""
        normals = self.plane.direction[2::3], other.direction[2::3]
        return bool(np.linalg.norm(np.cross(*normals)) < _PARALLEL)

    def nearest(self, heights: Array, tolerance: float) -> Array | None:
        """Return the slice at each height, or None if one is off by this share of a thickness."""
        places = np.abs(heights[:, None] - self.heights).argmin(axis=1)
        is_near = np.abs(heights - self.heights[places]) <= tolerance * self.thicknesses[places]
        return np.asarray(places) if is_near.all() else None

    def taken(self, places: Array) -> "Slices":
        """Return some of the slices, as thick as they were."""
        return Slices(self.plane, self.offsets[places], self.bounds[places])

    def extent(self) -> Grid:
        """Return a grid of one voxel that just holds all the slices."""
        pixel = np.array(self.plane.spacing[:2])
        low = np.append(self.offsets[:, :2].min(axis=0) - pixel / 2, self.bounds.min())
        far_corner = self.offsets[:, :2].max(axis=0) + pixel * self.plane.size[:2] - pixel / 2
        high = np.append(far_corner, self.bounds.max())
        centre = tuple(self.points((low + high) / 2).tolist())
        return Grid((1, 1, 1), tuple((high - low).tolist()), centre, self.plane.direction)

    def finest(self) -> Grid:
        """Return a grid of one slice, the thinnest, from which one that holds them all can grow."""
        thinnest = self.thicknesses.argmin()
        spacing = (*self.plane.spacing[:2], float(self.thicknesses[thinnest]))
        origin = tuple(self.points(self.offsets[thinnest]).tolist())
        return replace(self.plane, spacing=spacing, origin=origin)

    def grid(self, places: Array | None = None) -> Grid | None:
        """Return the grid whose slices these are, all or those at some places, or None."""
        places = np.arange(len(self.heights)) if places is None else places
        rise = self.heights - self.heights[0]
        step = float(rise[-1] / places[-1] if places[-1] else self.thicknesses[0])
        if self.is_tilted or np.abs(rise - step * places).max() > SAME_HEIGHT * step:
            return None
        return Grid(
            (*self.plane.size[:2], int(places[-1]) + 1),
            (*self.plane.spacing[:2], step),
            tuple(self.points(self.offsets[0]).tolist()),
            self.plane.direction,
        )


def usual_steps(heights: Array) -> Array:
    """Return what each step between heights would be if no slice were missing.

    Several equal steps in a row are a spacing. Any other is compared with the spacings beside it.
    """
    steps = np.diff(heights)
    if not len(steps):
        return steps
    changes = np.abs(np.diff(steps)) > _SAME_STEP * np.minimum(steps[1:], steps[:-1])
    runs = np.split(np.arange(len(steps)), np.flatnonzero(changes) + 1)
    is_steady = np.zeros(len(steps), bool)
    for run in runs:
        # A short run can only be a row of missing slices if finer steps lie on both its sides.
        is_at_an_end = run[0] == 0 or run[-1] == len(steps) - 1
        is_steady[run] = len(run) >= (_STEADY_STEPS - 1 if is_at_an_end else _STEADY_STEPS)
    steady = np.flatnonzero(is_steady)
    if not len(steady):
        return np.full(len(steps), steps.min())
    following = np.searchsorted(steady, np.arange(len(steps)))
    before = steps[steady[np.maximum(following - 1, 0)]]
    after = steps[steady[np.minimum(following, len(steady) - 1)]]
    return np.where(is_steady, steps, np.maximum(before, after))


def are_gaps(heights: Array) -> Array:
    """Tell for each step between heights whether slices are missing there."""
    return np.asarray(np.diff(heights) > _GAP_RATIO * usual_steps(heights))


def bounds_of(heights: Array, steps: Array, lone_thickness: float) -> Array:
    """Return the heights between which each slice lies, if it reaches halfway up each step."""
    steps = steps if len(steps) else np.array([lone_thickness])
    below = np.concatenate([steps[:1], steps])[: len(heights)]
    above = np.concatenate([steps, steps[-1:]])[: len(heights)]
    return np.column_stack([heights - below / 2, heights + above / 2])


@dataclass(frozen=True)
class SlicedMask:
    """A mask whose slices may fit no grid."""

    voxels: Array
    slices: Slices

    @classmethod
    def of(cls, mask: "Mask | SlicedMask") -> "SlicedMask":
        """Return any mask by its slices."""
        return mask if isinstance(mask, SlicedMask) else cls(mask.voxels, Slices.of(mask.grid))

    def simplified(self) -> "Mask | SlicedMask":
        """Return the mask on a grid, if its slices are some of one grid's."""
        slices = self.slices
        thickness = np.median(slices.thicknesses)
        steps = np.rint(np.diff(slices.heights) / thickness).astype(int)
        if np.abs(slices.thicknesses / thickness - 1).max() > _SAME_STEP or not steps.all():
            return self
        places = np.concatenate([[0], np.cumsum(steps)])
        grid = slices.grid(places)
        if grid is None or abs(grid.spacing[2] / slices.thicknesses.mean() - 1) > SAME_HEIGHT / 4:
            return self
        grid.refuse_if_huge()
        voxels = np.zeros(grid.shape, bool)
        voxels[places] = self.voxels
        return Mask(voxels, grid).cropped()

    def corners(self) -> Array:
        """Return the positions of the corners of a box around the marked voxels."""
        used = self.voxels.any(axis=(1, 2))
        pixel = np.array(self.slices.plane.spacing[:2])
        rows, columns = np.nonzero(self.voxels.any(axis=0))
        shifts = self.slices.offsets[used, :2]
        low = shifts.min(axis=0) + (np.array([columns.min(), rows.min()]) - 0.5) * pixel
        high = shifts.max(axis=0) + (np.array([columns.max(), rows.max()]) + 0.5) * pixel
        heights = self.slices.bounds[used].min(), self.slices.bounds[used].max()
        local = product((low[0], high[0]), (low[1], high[1]), heights)
        return self.slices.points(np.array(list(local)))

    def sampled(self, lattice: Grid, shifts: Array | None = None) -> Mask:
        """Return the mask at the voxel centres of a grid, which is extended as far as is needed.

        Args:
            lattice: The grid.
            shifts: For each of its slices, the mm by which its voxels' true positions differ.
        """
        grid = lattice.covering(self.corners())
        first = lattice.box_of(grid)[0].start
        rows, columns = np.indices(grid.shape[1:]).reshape(2, -1)
        voxels = np.zeros(grid.shape, bool)
        for z, plane in enumerate(voxels):
            points = grid.points(np.column_stack([columns, rows, np.full(len(rows), z)]))
            if shifts is not None and 0 <= first + z < len(shifts):
                points += shifts[first + z]
            plane.flat = self._holds(points)
        if not voxels.any():
            raise EmptyMask("The mask is too small to cover the centre of any voxel of the image.")
        return Mask(voxels, grid).cropped()

    def _holds(self, points: Array) -> Array:
        slices = self.slices
        # Rounding settles a point on the border of two voxels for the upper one, as ITK does.
        local = slices.local(points)
        heights = local[:, 2].round(6)
        bounds = slices.bounds.round(6)
        z = np.maximum(np.searchsorted(bounds[:, 0], heights, side="right") - 1, 0)
        pixels = (local[:, :2] - slices.offsets[z, :2]) / slices.plane.spacing[:2]
        pixels = np.floor(pixels.round(6) + 0.5).astype(int)
        inside = (heights >= bounds[z, 0]) & (heights < bounds[z, 1])
        inside &= ((pixels >= 0) & (pixels < slices.plane.size[:2])).all(axis=1)
        inside[inside] = self.voxels[z[inside], pixels[inside, 1], pixels[inside, 0]]
        return np.asarray(inside)
