"""A cohort's columns. Only what the cache lacks is measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from VoxelRadiomicsLib.cohort.patients import Patient
from VoxelRadiomicsLib.cohort.roster import Roster
from VoxelRadiomicsLib.cohort.sweep_files import SweepFiles
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.measuring.measurements import (
    Measured,
    StoredMeasurements,
    measure_patient,
)
from VoxelRadiomicsLib.runtime.workers import Failure, Task, Workers


@dataclass(frozen=True)
class Extraction:
    """The measurements of the patients who remain on the roster, in its order."""

    columns: dict[Column, Array]
    """Those that were asked for."""
    measured: list[dict[Column, float]]
    """All that is known of each patient."""
    voxel_files: list[Path]
    """Each patient's joint voxels, if they were asked for."""
    sweep_files: list[Mapping[str, Path]]
    """By channel, where each patient's voxel features may have been left for the maps."""


def extract(
    roster: Roster,
    columns: Sequence[Column],
    voxel_folder: Path | None,
    workers: Workers,
    sweep_files: SweepFiles | None = None,
) -> Extraction:
    """Measure the columns. A patient who fails leaves the roster.

    Given a folder, the joint voxels go there, for the cache may be deleted while they are needed.
    """
    voxel_files = {}
    if voxel_folder:
        voxel_files = {own.id: voxel_folder / f"{own.row}.npy" for own in roster.patients}
    stored = {own.id: StoredMeasurements(roster.channels, own.key) for own in roster.patients}
    sweep_files = sweep_files or {}
    due = []
    tasks = []
    for patient in roster.patients:
        own_files = sweep_files.get(patient.id)
        voxel_file = voxel_files.get(patient.id)
        if task := _task(roster, patient, stored[patient.id], columns, voxel_file, own_files):
            due.append(patient)
            tasks.append(task)
    for place, result in workers.as_done("Extracting features", tasks):
        if isinstance(result, Failure):
            roster.leave_out(due[place], result)
        else:
            stored[due[place].id].add(result, voxel_files.get(due[place].id))
    roster.refuse_if_none_left()
    for patient in roster.patients:
        _record_counts(roster, patient, stored[patient.id], columns)
    measured = [stored[id_].values for id_ in roster.ids]
    return Extraction(
        columns={column: np.array([own[column] for own in measured], float) for column in columns},
        measured=measured,
        voxel_files=[voxel_files[id_] for id_ in roster.ids if voxel_folder],
        sweep_files=[sweep_files.get(id_, {}) for id_ in roster.ids],
    )


def _task(
    roster: Roster,
    patient: Patient,
    stored: StoredMeasurements,
    columns: Sequence[Column],
    voxel_file: Path | None,
    sweep_files: Mapping[str, Path] | None,
) -> Task[Measured] | None:
    """Return the work that a patient still needs, if any."""
    known = stored.values
    lacking = [column for column in columns if column not in known]
    if voxel_file and not stored.fetch_voxels(voxel_file):
        channels = roster.channels
    elif lacking:
        channels = stored.channels_of(lacking)
        voxel_file = None
    else:
        return None
    call = partial(measure_patient, patient.read, channels, lacking, voxel_file, sweep_files)
    return patient.task(call, weight=roster.seconds(patient))


def _record_counts(
    roster: Roster, patient: Patient, stored: StoredMeasurements, columns: Sequence[Column]
) -> None:
    """Put the true counts of voxels in place of the check's estimates, and note undefined ones."""
    facts = roster.facts[patient.id]
    for name, found in stored.by_channel.items():
        pooled = [own.feature for own in columns if own.channel == name and own.is_mapped]
        if not pooled:
            continue
        if undefined := max(found.undefined[feature] for feature in pooled):
            roster.note(
                patient,
                f"{name} has {undefined} voxels with undefined features, left out of those means.",
            )
        facts[name] = replace(
            facts[name],
            map_voxels=found.counts["voxels"],
            voxels_outside_bins=found.counts["voxels_outside_bins"],
            voxels_outside_range=found.counts["voxels_outside_range"],
        )
