"""The z-scores that dictionaries and models share."""

from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from VoxelRadiomicsLib.images.grid import Array

_libraries = cache(ThreadpoolController)


def one_thread() -> Any:
    """Return a context in which NumPy and scikit-learn round alike, whatever the cores."""
    return _libraries().limit(limits=1)


def centres_and_scales(x: Array) -> tuple[Array, Array]:
    """Return each column's mean and population SD, skipping NaN. A constant column's SD is 0."""
    known = ~np.isnan(x)
    count = np.maximum(known.sum(axis=0), 1)
    centres = x.sum(axis=0, where=known) / count
    scales = np.sqrt(np.square(x - centres).sum(axis=0, where=known) / count)
    return centres, np.where(scales > 1e-12 * np.abs(centres), scales, 0.0)


def standardised(x: Array, centres: Array, scales: Array) -> Array:
    """Return z-scores. A missing value becomes 0: it is imputed as the training mean."""
    z = x - centres
    z /= np.where(scales > 0, scales, np.inf)
    return np.asarray(np.nan_to_num(z, copy=False))
