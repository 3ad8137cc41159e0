"""Habitats: a few visual words learnt with no outcome, their number, and how well they repeat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import adjusted_rand_score, silhouette_score

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.scaling import one_thread, standardised
from VoxelRadiomicsLib.learning.words import VisualWords
from VoxelRadiomicsLib.measuring.dictionary import Dictionary
from VoxelRadiomicsLib.runtime.errors import InputError

SIZES = range(2, 9)
RESAMPLES = 20
_VOXELS_FITTED = 10_000
_VOXELS_COMPARED = 3000
_PERCENTILES_KEPT = (1, 99)


@dataclass(frozen=True)
class Learnt:
    """A dictionary of habitats."""

    dictionary: Dictionary
    silhouettes: dict[int, float]
    """By each number that was tried. Empty if the number was given."""


@dataclass(frozen=True)
class Repeatability:
    """How the habitats of resampled patients agree with those of all, by resample."""

    rand: Array
    """The adjusted Rand index."""
    dice: Array
    """By resample and habitat, the Dice coefficient with its best match."""


def learn_habitats(samples: Sequence[Array], size: int | None, method: str, seed: int) -> Learnt:
    """Cluster each patient's sample of voxels by features.

    Without a `size`, it is the one of `SIZES` whose habitats have the highest silhouette.
    """
    samples = _without_extremes(samples)
    voxels = _compared(samples, seed)
    distinct = len(np.unique(np.nan_to_num(voxels), axis=0))
    if distinct < (size or min(SIZES)):
        raise InputError(
            f"The voxels have only {distinct} different values, too few for {size or min(SIZES)} "
            "habitats. Check the images, or ask for fewer."
        )
    if size:
        return Learnt(_fit(samples, size, method, seed), {})
    fits = {own: _fit(samples, own, method, seed) for own in SIZES if own <= distinct}
    silhouettes = {own: _silhouette(dictionary, voxels) for own, dictionary in fits.items()}
    return Learnt(fits[max(silhouettes, key=lambda own: silhouettes[own])], silhouettes)


def _without_extremes(samples: Sequence[Array]) -> list[Array]:
    """Otherwise a few voxels of bone or artefact set the scale, and get the only other habitat."""
    low, high = np.nanpercentile(np.concatenate(samples), _PERCENTILES_KEPT, axis=0)
    return [sample.clip(low, high) for sample in samples]


def _compared(samples: Sequence[Array], seed: int) -> Array:
    voxels = np.concatenate(samples)
    return voxels[np.random.default_rng(seed).permutation(len(voxels))[:_VOXELS_COMPARED]]


def _fit(samples: Sequence[Array], size: int, method: str, seed: int) -> Dictionary:
    """The habitats are numbered by their last feature, rising, and so not by chance."""
    words = VisualWords(n_words=size, method=method, max_voxels=_VOXELS_FITTED, random_state=seed)
    found = words.fit(samples).dictionary_
    order = np.argsort(found.means[:, -1], kind="stable")
    # With a variance of its own, the widest habitat would take all outliers, fat and bone alike.
    pooled = np.tile(found.weights @ found.variances, (size, 1))
    return replace(found, weights=found.weights[order], means=found.means[order], variances=pooled)


def _silhouette(dictionary: Dictionary, voxels: Array) -> float:
    labels = dictionary.assign(voxels)
    if not 1 < len(np.unique(labels)) < len(labels):
        return -1.0
    z = standardised(voxels.astype(float), dictionary.centres, dictionary.scales)
    with one_thread():
        return float(silhouette_score(z, labels))


def repeatability(
    samples: Sequence[Array], dictionary: Dictionary, method: str, seed: int
) -> Repeatability:
    """Learn as many habitats on bootstrap samples of the patients, and label the same voxels."""
    samples = _without_extremes(samples)
    size = len(dictionary.weights)
    voxels = _compared(samples, seed)
    labels = dictionary.assign(voxels)
    random = np.random.default_rng(seed)
    rand = []
    dice = []
    for resample in range(RESAMPLES):
        drawn = [samples[place] for place in random.integers(len(samples), size=len(samples))]
        other = _fit(drawn, size, method, resample).assign(voxels)
        shared = np.zeros((size, size))
        np.add.at(shared, (labels, other), 1)
        both = shared.sum(axis=1)[:, None] + shared.sum(axis=0)
        rand.append(adjusted_rand_score(labels, other))
        dice.append((2 * shared / np.maximum(both, 1)).max(axis=1))
    return Repeatability(np.array(rand), np.array(dice))
