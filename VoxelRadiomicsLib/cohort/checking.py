"""Looking at every patient before the long work, on the images' own grids."""

import math
from functools import partial

from VoxelRadiomicsLib.cohort.image_facts import ImageFacts, facts_of_patient
from VoxelRadiomicsLib.cohort.patients import Cohort, Patient
from VoxelRadiomicsLib.cohort.roster import Roster
from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.measuring.channels import Channel, Channels
from VoxelRadiomicsLib.runtime.cache import Entry
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.workers import Workers

_LOW_OVERLAP = 0.7
# Rounding the cohort's range to hundredths keeps the bins from changing with its last digits.
_RANGE_STEPS = 100


def check_patients(cohort: Cohort, channels: Channels, workers: Workers) -> Roster:
    """Read every image. A patient who cannot be read is left out."""
    roster = Roster(cohort, channels)
    # The windows play no part in a check.
    settings = [
        [channel.name, channel.settings.to_dict() | {"features": None, "radius": None}]
        for channel in channels
    ]
    tasks = [
        patient.task(
            partial(facts_of_patient, patient, channels),
            entry=Entry("checks", [settings, channels.lead, patient.key], "cohort"),
        )
        for patient in cohort.patients
    ]
    for patient, rows in roster.successes(cohort.patients, workers.results("Checking", tasks)):
        roster.facts[patient.id] = {name: ImageFacts(**row) for name, row in rows.items()}
        _note_findings(roster, patient)
    return roster


def settle_bins(roster: Roster) -> None:
    """Refuse bins that are too wide for the cohort, and fix those of normalised MRI."""
    for channel in roster.channels:
        facts = roster.facts_of(channel.name)
        low = min(own.minimum for own in facts)
        high = max(own.maximum for own in facts)
        if sum(own.too_coarse for own in facts) > len(facts) / 2:
            raise _too_coarse(channel, low, high)
        if _shares_bins(channel.settings):
            span = (
                math.floor(low * _RANGE_STEPS) / _RANGE_STEPS,
                math.ceil(high * _RANGE_STEPS) / _RANGE_STEPS,
            )
            roster.channels = roster.channels.with_options(only=channel.name, bin_range=span)


def _shares_bins(settings: Settings) -> bool:
    """Tell whether an image's bins should span the whole cohort's intensities, and do not yet."""
    is_comparable = settings.normalisation in ("fat", "zscore")
    return is_comparable and bool(settings.bin_count) and not settings.bin_range


def _too_coarse(channel: Channel, low: float, high: float) -> InputError:
    return InputError(
        f"The bins of {channel.name} cannot tell apart the intensities in most ROIs, which run "
        f"from {low:.4g} to {high:.4g}. Check its units, or choose a narrower bin or a bin count."
    )


def _note_findings(roster: Roster, patient: Patient) -> None:
    lead = roster.channels.lead
    for name, facts in roster.facts[patient.id].items():
        if facts.too_coarse:
            roster.note(patient, f"{name} varies by less than one bin, so it shows no texture.")
        if facts.overlap is not None and facts.overlap < _LOW_OVERLAP:
            dice = f"Dice {facts.overlap:.2f}"
            roster.note(patient, f"The ROIs of {name} and {lead} disagree ({dice}).")
        if count := facts.non_finite_voxels:
            roster.note(patient, f"{name} has {count} NaN or infinite voxels, left out.")
