"""IBSI's morphological features beyond the 14 of `shape`."""

from collections.abc import Collection

import numpy as np
from scipy import fft
from scipy.spatial import ConvexHull
from scipy.special import eval_legendre

from VoxelRadiomicsLib.features.mesh import mesh_of
from VoxelRadiomicsLib.features.shape import shape_features
from VoxelRadiomicsLib.images.grid import Array, bounding_box
from VoxelRadiomicsLib.images.region import Region


def morphology_features(
    region: Region, conventions: str, names: Collection[str]
) -> dict[str, float]:
    """Return the shape family, leaving out the costly features that are not among the names."""
    spacing = np.array(region.grid.spacing[::-1])
    mesh = mesh_of(region.outline.cropped().voxels, spacing, conventions)
    found = shape_features(region.outline, conventions, mesh)
    if found.keys() >= set(names):
        return found
    area, volume = mesh.area, mesh.volume
    sphericity = found["shape_Sphericity"]
    sides = np.ptp(mesh.vertices, axis=0)
    hull = ConvexHull(mesh.vertices)
    a, b, c = (found[f"shape_{axis}AxisLength"] / 2 for axis in ("Major", "Minor", "Least"))
    solid = c > 1e-6 * a
    values = np.where(region.roi, region.values, 0)
    more = {
        "Compactness1": volume / np.sqrt(np.pi * area**3),
        "Compactness2": sphericity**3,
        "SphericalDisproportion": 1 / sphericity,
        "Asphericity": 1 / sphericity - 1,
        "CenterOfMassShift": np.linalg.norm(
            (_centre(region.outline.voxels) - _centre(values)) * spacing
        ),
        "VolumeDensityAABB": volume / sides.prod(),
        "AreaDensityAABB": area / (2 * sides @ np.roll(sides, 1)),
        "VolumeDensityAEE": volume / (4 / 3 * np.pi * a * b * c) if solid else np.nan,
        "AreaDensityAEE": area / _ellipsoid_area(a, b, c) if solid else np.nan,
        "VolumeDensityConvexHull": volume / hull.volume,
        "AreaDensityConvexHull": area / hull.area,
        "IntegratedIntensity": volume * values.sum() / region.counts["voxels"],
    }
    if "shape_MoransI" in names or "shape_GearysC" in names:
        box = bounding_box(region.roi)
        more["MoransI"], more["GearysC"] = _autocorrelation(values[box], region.roi[box], spacing)
    return found | {f"shape_{name}": float(value) for name, value in more.items()}


def _centre(weights: Array) -> Array:
    profiles = (weights.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1)))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.array([profile @ np.arange(len(profile)) / profile.sum() for profile in profiles])


def _ellipsoid_area(a: float, b: float, c: float) -> float:
    """IBSI's series, to its 20th order."""
    alpha, beta = (np.sqrt(max(1 - (axis / a) ** 2, 1e-12)) for axis in (b, c))
    orders = np.arange(21)
    legendre = eval_legendre(orders, (alpha**2 + beta**2) / (2 * alpha * beta))
    return float(
        4 * np.pi * a * b * np.sum((alpha * beta) ** orders / (1 - 4 * orders**2) * legendre)
    )


def _autocorrelation(values: Array, roi: Array, spacing: Array) -> tuple[float, float]:
    """Return Moran's I and Geary's C over all pairs of voxels, exactly.

    A sum over pairs, weighted by inverse distance, is a sum over frequencies.
    """
    count = int(roi.sum())
    deviations = np.where(roi, values - values.sum() / count, 0)
    if np.ptp(values[roi]) == 0:
        return np.nan, np.nan
    halves = [fft.next_fast_len(size, real=True) for size in roi.shape]
    offsets = [np.arange(half + 1) * mm for half, mm in zip(halves, spacing, strict=True)]
    distances = np.sqrt(sum(along**2 for along in np.ix_(*offsets)))
    distances[0, 0, 0] = np.inf
    # The weights are even along each axis, so one octant gives their whole spectrum.
    gains = fft.dctn(1 / distances, type=1).astype(np.float32)
    gains[..., 1:-1] *= 2
    folded = np.ix_(*(np.minimum(np.arange(2 * n), 2 * n - np.arange(2 * n)) for n in halves[:2]))
    gains = gains[folded]

    def spectrum(array: Array) -> Array:
        return np.asarray(fft.rfftn(array.astype(np.float32), [2 * n for n in halves]))

    def over_pairs(a: Array, b: Array) -> float:
        return float(((a.real * b.real + a.imag * b.imag) * gains).sum(dtype=np.float64))

    ones = spectrum(roi)
    own = spectrum(deviations)
    weights = over_pairs(ones, ones)
    squares = over_pairs(ones, spectrum(deviations**2))
    products = over_pairs(own, own)
    scale = weights * np.square(deviations).sum()
    return count * products / scale, (count - 1) * (squares - products) / scale
