"""Projecting a linear model back onto the voxels, and fusing the images' maps on one grid.

Whatever is a mean over voxels projects back exactly: a map's mean, its population variance (the
mean of squared deviations), and a word's frequency (the mean of an indicator).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.compiled.jit import Array, kernel
from VoxelRadiomicsLib.compiled.lanes import LANES, convert, load, total, where
from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.models.terms import Term


class Layer(NamedTuple):
    """Values at some voxels of a grid."""

    grid: Grid
    voxels: Array
    """Flat indices."""
    values: Array

    def image(self, outside: float = np.nan, dtype: type = np.float32) -> sitk.Image:
        """Return the values as an image."""
        return self.grid.scattered(self.voxels, self.values, outside, dtype)


def project_moment(term: Term, values: Array) -> tuple[float, Array]:
    """Return a map's pooled value, and each voxel's contribution, whose mean is the term's.

    An undefined voxel is neutral: it gets the contribution of the defined ones' mean.
    """
    defined = ~np.isnan(values)
    if not defined.any():
        return np.nan, np.zeros(len(values))
    if term.column.kind == "variance":
        values = (values - values[defined].mean()) ** 2
    pooled = float(values[defined].mean())
    return pooled, term.coefficient * (np.where(defined, values, pooled) - term.centre) / term.scale


def project_words(terms: Sequence[Term], words: Array, size: int) -> tuple[list[float], Array]:
    """Return the terms' word frequencies, and each voxel's contribution to all of them."""
    indices = [int(term.column.feature) - 1 for term in terms]
    by_word = np.full(size, sum(term.contribution(0.0) for term in terms), float)
    by_word[indices] += [term.coefficient / term.scale for term in terms]
    return (np.bincount(words, minlength=size)[indices] / len(words)).tolist(), by_word[words]


class Fusion:
    """Carries maps from one image's ROI to the fused ROI, keeping their means."""

    def __init__(self, source: Layer, domain: Mask, threads: int | None) -> None:
        self._domain, self._threads = domain, threads
        self._weights = self._interpolated(source._replace(values=np.ones(len(source.voxels))))

    def _interpolated(self, layer: Layer) -> Array:
        # A rim of zeros lets interpolation reach one voxel past the ROI at the grid's edge too.
        image = sitk.ConstantPad(layer.image(outside=0.0), (1, 1, 1), (1, 1, 1))
        sampled = self._domain.grid.sample(image, sitk.sitkLinear, threads=self._threads)
        return np.asarray(sampled[self._domain.voxels], np.float64)

    def carry(self, layer: Layer) -> tuple[Array, float]:
        """Return the values on the fused ROI, and the constant added to restore their mean.

        Dividing by the interpolated ROI extends the edges. Beyond them, voxels get the mean.
        """
        mean, reached = layer.values.mean(), self._weights > 1e-3
        deviations = self._interpolated(layer._replace(values=layer.values - mean))
        deviations = np.where(reached, deviations / np.maximum(self._weights, 1e-3), 0.0)
        constant = -float(deviations.mean())
        return deviations + (mean + constant), constant


def sign_agreement(z_scores: Array, bag: Array, decision: Array) -> Array:
    """Return the share of bagged models that give each voxel the decision map's sign.

    `z_scores` is by voxel and term; `bag` has each model's intercept, then those terms' weights.
    """
    padded = np.full((-(-len(bag) // LANES) * LANES, bag.shape[1]), np.nan, np.float32)
    padded[: len(bag)] = bag
    blocks = np.ascontiguousarray(padded.reshape(-1, LANES, bag.shape[1]).swapaxes(1, 2))
    agreeing = np.empty(len(decision))
    _count_agreeing(np.ascontiguousarray(z_scores, np.float32), blocks, np.sign(decision), agreeing)
    return agreeing / len(bag)


@kernel
def _count_agreeing(z_scores: Array, blocks: Array, signs: Array, out: Array) -> None:
    terms = z_scores.shape[1]
    for voxel in range(len(out)):
        agreeing = convert(0.0, np.float32)
        for at in range(0, blocks.size, (terms + 1) * LANES):
            value = load(blocks, at)
            for term in range(terms):
                value += load(blocks, at + (term + 1) * LANES) * z_scores[voxel, term]
            agreeing = where(value * signs[voxel] > 0.0, agreeing + 1.0, agreeing)
        out[voxel] = total(agreeing)
