"""Looking at every patient before the long work, on the images' own grids."""

import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from VoxelRadiomicsLib.caches import Entry
from VoxelRadiomicsLib.costs import expected_seconds
from VoxelRadiomicsLib.errors import InputError, refuse_all
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.settings import Settings
from VoxelRadiomicsLib.study.cohort import Cohort, Patient
from VoxelRadiomicsLib.study.image_settings import shares_bins
from VoxelRadiomicsLib.study.inspection import inspect_patient
from VoxelRadiomicsLib.study.workers import Failure, Workers

_LOW_OVERLAP = 0.7


@dataclass
class Roster:
    """What is known of each patient, and who has been left out."""

    cohort: Cohort
    settings: dict[str, Settings]
    findings: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    """By patient and image."""
    failures: dict[str, str] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """Faults of the table itself, which only `check_cohort` gets past."""

    @property
    def patients(self) -> list[Patient]:
        """Those still in the study."""
        return [patient for patient in self.cohort.patients if patient.id not in self.failures]

    @property
    def rows(self) -> Array:
        """Their rows in the table."""
        return np.array([patient.row for patient in self.patients])

    def biomarkers(self) -> dict[str, Array]:
        """Return their anatomical volume (ATV, in mL) and, with PET, SUVmax, MTV and TLG."""
        pet = next((name for name, own in self.settings.items() if own.modality == "pet"), None)
        sources = {"SUVmax": pet, "ATV": next(iter(self.settings)), "MTV": pet, "TLG": pet}
        return {
            marker: np.array(
                [
                    self.findings[p.id][name]["volume_ml" if marker == "ATV" else marker]
                    for p in self.patients
                ]
            )
            for marker, name in sources.items()
            if name
        }

    def accept(self, patient: Patient, result: Any) -> bool:
        """Tell whether a task succeeded. If not, leave the patient out, and say so."""
        if isinstance(result, Failure):
            self.failures[patient.id] = patient.without_paths(result.message)
            logging.getLogger(__name__).warning(
                "%s is left out. %s", patient.id, self.failures[patient.id]
            )
        return not isinstance(result, Failure)

    def faults(self) -> list[str]:
        """Return the table's problems, then why each patient was left out."""
        return [*self.problems, *(f"{id_}: {why}" for id_, why in self.failures.items())]

    def refuse_if_none_left(self) -> None:
        """Refuse a cohort in which every patient failed."""
        if not self.patients:
            refuse_all("No patient can be used", self.faults())

    def note(self, patient: Patient, text: str) -> None:
        """Record something that deserves a look, about a patient who is kept."""
        self.notes.setdefault(patient.id, []).append(text)

    def seconds(self, patient: Patient) -> float:
        """Return the expected time for one patient's maps."""
        found = self.findings[patient.id]
        return sum(
            expected_seconds(found[name]["map_voxels"], s) for name, s in self.settings.items()
        )

    def disk_bytes(self, with_words: bool) -> float:
        """Return the expected size of the maps, and of the voxel features that words need."""
        lead, features = next(iter(self.settings)), sum(len(s.maps) for s in self.settings.values())
        found = [self.findings[patient.id][lead] for patient in self.patients]
        return float(
            sum(
                10_000 * f["volume_ml"] + 4 * features * with_words * f["map_voxels"] for f in found
            )
        )

    def status(self) -> pd.DataFrame:
        """Return a row for each patient of the table."""
        rows = [
            (id_, "failed", self.failures[id_])
            if id_ in self.failures
            else (id_, "used", " ".join(self.notes.get(id_, ())))
            for id_ in self.cohort.ids
        ]
        return pd.DataFrame(rows, columns=["patient_id", "status", "message"])

    def details(self) -> pd.DataFrame:
        """Return a row for each image of each patient who could be read."""
        rows = [
            {"patient_id": id_, "image": name} | found
            for id_, by_image in self.findings.items()
            for name, found in by_image.items()
        ]
        return pd.DataFrame(rows)


def check_patients(
    cohort: Cohort, settings: dict[str, Settings], workers: Workers, *, freeze_bins: bool = True
) -> Roster:
    """Read every image, and fix the bins of normalised MRI from the cohort's range."""
    roster = Roster(cohort, dict(settings))
    read = {name: s.to_dict() | {"features": None, "radius": None} for name, s in settings.items()}
    entries = [
        Entry(
            "checks",
            [list(read), read, patient.key],
            ("images", "study/inspection.py"),
        )
        for patient in cohort.patients
    ]
    tasks = [(patient, settings) for patient in cohort.patients]
    results = workers.results("Checking", inspect_patient, tasks, entries=entries)
    for patient, result in zip(cohort.patients, results, strict=True):
        if roster.accept(patient, result):
            roster.findings[patient.id] = result
            _note_findings(roster, patient)
    roster.refuse_if_none_left()
    for name, options in settings.items():
        found = [by_image[name] for by_image in roster.findings.values()]
        low, high = min(f["minimum"] for f in found), max(f["maximum"] for f in found)
        if freeze_bins and 2 * sum(f["too_coarse"] for f in found) > len(found):
            raise InputError(
                f"The bins of {name} cannot tell apart the intensities in most ROIs, which run "
                "from "
                f"{low:.4g} to {high:.4g}. "
                "Check its units, or choose a narrower bin or a bin count."
            )
        if freeze_bins and shares_bins(options):
            # Rounding keeps the bins, and the cache, from changing with the last digits.
            roster.settings[name] = options.with_options(
                bin_range=(np.floor(low * 100) / 100, np.ceil(high * 100) / 100)
            )
    return roster


def _note_findings(roster: Roster, patient: Patient) -> None:
    lead = next(iter(roster.settings))
    for name, found in roster.findings[patient.id].items():
        if found["too_coarse"]:
            roster.note(patient, f"{name} varies by less than one bin, so it shows no texture.")
        if found["overlap"] < _LOW_OVERLAP:
            roster.note(
                patient, f"The ROIs of {name} and {lead} disagree (Dice {found['overlap']:.2f})."
            )
        if found["non_finite_voxels"]:
            roster.note(
                patient,
                f"{name} has {found['non_finite_voxels']} NaN or infinite voxels, left out.",
            )
