"""A surrogate model: plain PET/CT measures fitted to the main model's own predictions."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.caches import Entry
from VoxelRadiomicsLib.features.shape import shape_features
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.images.resampling import resample_image
from VoxelRadiomicsLib.models.outcome import Outcome
from VoxelRadiomicsLib.models.splits import smaller_class
from VoxelRadiomicsLib.models.terms import Column
from VoxelRadiomicsLib.settings import Settings
from VoxelRadiomicsLib.study.analysis import Analysis, analyse
from VoxelRadiomicsLib.study.check import Roster
from VoxelRadiomicsLib.study.cohort import Patient
from VoxelRadiomicsLib.study.feature_sets import FeatureSet
from VoxelRadiomicsLib.study.inspection import ACTIVE_SHARE
from VoxelRadiomicsLib.study.workers import Workers, all_succeeded

NAME = "surrogate"


@dataclass(frozen=True)
class Surrogate:
    """Its analysis has the main model's predicted class as the outcome."""

    analysis: Analysis
    main_values: Array

    @property
    def values(self) -> Array:
        """The surrogate's decision values."""
        return self.analysis.fitted[NAME].values

    def fidelity(self) -> dict[str, float]:
        """Return its agreement with the main model, on the training patients and held out."""
        held_out, labels = self.analysis.held_out["nested"][NAME], self.analysis.outcome.labels
        varies = np.ptp(self.values) > 0
        return {
            "correlation": float(np.corrcoef(self.values, self.main_values)[0, 1])
            if varies
            else np.nan,
            "agreement": float(np.mean((self.values > 0) == labels)),
            "held_out_agreement": float(((held_out.values > 0) == labels)[held_out.masks].mean()),
            "held_out_auc": self.analysis.scores["nested"][NAME]["auc"].value,
        }


def pet_and_ct(settings: dict[str, Settings]) -> tuple[str, str] | None:
    """Return the names of a PET and a CT image, if the study has both."""
    first = {own.modality: name for name, own in reversed(settings.items())}
    return (first["pet"], first["ct"]) if {"pet", "ct"} <= first.keys() else None


def fit_surrogate(
    main: Analysis,
    names: tuple[str, str],
    roster: Roster,
    baselines: dict[str, Array],
    workers: Workers,
) -> Surrogate | None:
    """Return None if the main model puts too few patients in one class to learn from."""
    values = main.fitted[main.main].values
    outcome = Outcome((values > 0).astype(int), main.outcome.groups)
    if smaller_class(outcome.labels, outcome.groups) < main.options.fewest_patients:
        return None
    settings = {name: roster.settings[name] for name in names}
    code = ("images", "features/shape.py", "features/mesh.py", "study/surrogate.py")
    entries = [
        Entry(
            "surrogate",
            [[p.images[name].key, own.to_dict()] for name, own in settings.items()],
            code,
        )
        for p in roster.patients
    ]
    tasks = [(patient, settings) for patient in roster.patients]
    rows = all_succeeded(workers.results("Surrogate measures", _measure, tasks, entries=entries))
    table = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    table |= baselines | {
        f"log10({name})": np.log10(np.maximum(v, 1e-3)) for name, v in baselines.items()
    }
    features = FeatureSet(NAME, {Column("table", name): column for name, column in table.items()})
    options = replace(main.options, use=(), choose=None, permutations=0)
    return Surrogate(analyse([features], outcome, options, {}, None, workers), values)


def _measure(
    patient: Patient, settings: dict[str, Settings], threads: int | None
) -> dict[str, float]:
    """Return volumes in mL and shares of inactive and hypodense tumour, shape, and their log10."""
    (pet_name, pet_settings), (ct_name, ct_settings) = settings.items()
    pet, ct = patient.images[pet_name].read(pet_settings), patient.images[ct_name].read(ct_settings)
    outline = ct.fine_outline(ct_settings)
    density = resample_image(ct.image, outline.grid, ct_settings)[outline.voxels]
    uptake = outline.grid.sample(
        pet.image, sitk.sitkLinear, outside=None, pixel_type=sitk.sitkFloat32
    )
    inactive = uptake[outline.voxels] < ACTIVE_SHARE * pet.roi_values().max()
    parts = {"inactive": inactive} | {f"under{hu}HU": density < hu for hu in (20, 30)}
    for hu, (word, join) in product((20, 30), (("or", np.logical_or), ("and", np.logical_and))):
        parts[f"under{hu}HU_{word}_inactive"] = join(density < hu, inactive)

    found = {}
    for (name, voxels), (unit, size) in product(
        parts.items(), (("volume", outline.grid.voxel_volume / 1000), ("share", 1 / len(density)))
    ):
        count = np.count_nonzero(voxels)
        found[f"{name}_{unit}"], found[f"log10({name}_{unit})"] = (
            count * size,
            np.log10(max(count, 1) * size),
        )
    for name, value in shape_features(outline, ct_settings.conventions).items():
        found[name], found[f"log10({name})"] = value, np.log10(value) if value > 0 else np.nan
    return {name: float(value) for name, value in found.items()}
