"""A sample of each sarcoma's voxels with their features, for judging a learner's maps quickly."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import VoxelRadiomicsLib as vr
from Testing.support import SARCOMA, sarcoma_scan
from VoxelRadiomicsLib.config.catalogue import DEFAULT_MAPS, SHAPE_FEATURES
from VoxelRadiomicsLib.features.shape import shape_features
from VoxelRadiomicsLib.files.scans import read_scan
from VoxelRadiomicsLib.runtime.cache import cache_folder, digest_of, replacing, source_digest

VOXELS_PER_TUMOUR = 1000
RADIUS = 4
FEATURES = [name for name in DEFAULT_MAPS if name != "glcm_MCC"]


@dataclass(frozen=True)
class SarcomaVoxels:
    """The 51 patients, in the order of the cohort table."""

    names: list[str]
    """The columns, as in a default study's features.csv."""
    pooled: np.ndarray
    """By patient and column: the means over all of a tumour's voxels, then its shape."""
    deviations: np.ndarray
    """By patient, sampled voxel and column: the voxel's value less the pooled one. It is 0 for
    shape, and where a feature is undefined."""

    def z_maps(self, fit):
        """Return a `LinearFit`'s z-scores by patient, sampled voxel and column of the fit.

        Where a pooled value is clipped, its map is scaled to have the clipped mean. Shape is 0.
        """
        unclipped = (self.pooled[:, fit.columns] - fit.centres) / fit.scales
        factors = fit.z_scores(self.pooled) / unclipped * self.is_mapped[fit.columns]
        z = unclipped[:, None] + self.deviations[:, :, fit.columns] / fit.scales
        return (factors[:, None] * z).astype(np.float32)

    def evidence(self, fit):
        """Return its map without its intercept, by patient and sampled voxel."""
        return self.z_maps(fit) @ fit.coefficients.astype(np.float32)

    @property
    def is_mapped(self):
        return np.array([name.endswith("_mean") for name in self.names])


def sarcoma_cohort():
    """Return the cohort table, with its outcomes."""
    return pd.read_csv(SARCOMA / "cohort.csv")


@cache
def sarcoma_voxels():
    """Return the sample. The first call takes some minutes, and keeps it in the user's cache."""
    key = digest_of([VOXELS_PER_TUMOUR, RADIUS, FEATURES, source_digest("images", "features")])
    path = cache_folder() / "benchmarks" / f"sarcoma_voxels_{key[:16]}.npz"
    if not path.exists():
        pooled, deviations = zip(*map(_measure, sarcoma_cohort().patient_id), strict=True)
        table = pd.DataFrame(pooled)
        with replacing(path) as draft:
            np.savez(draft, names=list(table), pooled=table.to_numpy(), deviations=deviations)
    with np.load(path) as stored:
        return SarcomaVoxels(stored["names"].tolist(), stored["pooled"], stored["deviations"])


def _measure(patient):
    """Sample the voxels of the CT's ROI, and give each the features of the nearest in the PET's."""
    maps = {}
    for image in ("PET", "CT"):
        settings = vr.Settings(modality=image.lower(), radius=RADIUS, features=FEATURES)
        maps[image] = vr.feature_maps(*sarcoma_scan(patient, image), settings)
    ct, pet = maps["CT"], maps["PET"]
    in_ct = np.random.default_rng(0).choice(len(ct.voxels), VOXELS_PER_TUMOUR, replace=False)
    _, in_pet = KDTree(_positions(pet, pet.voxels)).query(_positions(ct, ct.voxels[in_ct]))

    pooled, deviations = {}, []
    for image, sample in (("PET", in_pet), ("CT", in_ct)):
        for feature, mean in maps[image].mean().items():
            values = maps[image].table[maps[image].names.index(feature), sample]
            pooled[f"{image}_{feature}_mean"] = mean
            deviations.append(np.nan_to_num(values - mean))

    outline = read_scan(*sarcoma_scan(patient, "CT"), ct.settings).fine_outline(ct.settings)
    shape = shape_features(outline)
    for feature in SHAPE_FEATURES:
        pooled[feature] = shape[feature]
        deviations.append(np.zeros(VOXELS_PER_TUMOUR))
    return pooled, np.column_stack(deviations).astype(np.float32)


def _positions(maps, voxels):
    """Return the places, in millimetres, of some flat indices on the maps' grid."""
    z, y, x = np.unravel_index(voxels, maps.grid.shape)
    return maps.grid.points(np.column_stack([x, y, z]))
