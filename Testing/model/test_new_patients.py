"""Wrong input gets no confident score, and a training patient is known again."""

import json

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import VoxelRadiomicsLib as vr
from Testing.support import ball, image_of
from VoxelRadiomicsLib.files.scans import read_scan
from VoxelRadiomicsLib.model.grading import Grade, odd_scans, refuse_extreme_cohort, scan_findings
from VoxelRadiomicsLib.model.plausibility import refuse_implausible
from VoxelRadiomicsLib.model.scan_profile import profile_of
from VoxelRadiomicsLib.model.training_set import TrainingSet, blurred_span, training_set_of

SHAPE = (20, 24, 24)
TUMOUR = ball(SHAPE, 5)


def voxels(modality, seed):
    """A tumour in muscle, with fat and air to one side."""
    random = np.random.default_rng(seed)
    x = np.indices(SHAPE)[2]
    if modality == "ct":
        levels = (random.uniform(25, 55), -1000, -100)
        return np.select([TUMOUR, x < 2, x < 5], levels, 50) + random.normal(0, 12, SHAPE).round()
    levels = (random.uniform(3, 9), 0.01, 0.3)
    uptake = np.select([TUMOUR, x < 2, x < 5], levels, random.uniform(0.6, 0.9))
    return uptake * np.exp(gaussian_filter(random.normal(0, 1, SHAPE), 1))


def scan_of(values, modality, spacing=(2, 2, 3), mask=TUMOUR):
    image = image_of(values.astype(np.float32), spacing)
    return read_scan(image, image_of(mask, spacing), vr.Settings(modality=modality))


def profile(values, modality, **options):
    return profile_of(scan_of(values, modality, **options), modality)


@pytest.fixture(scope="module")
def training():
    return training_set_of(
        {kind: [profile(voxels(kind, seed), kind) for seed in range(20)] for kind in ("pet", "ct")}
    )


PET = voxels("pet", 99)
CT = voxels("ct", 99)


@pytest.mark.parametrize(
    ("values", "modality", "cause"),
    [
        (CT, "pet", "looks like a CT"),
        (np.abs(CT), "pet", "convert it to SUV"),
        (0 * PET, "pet", "no uptake"),
        (PET, "ct", "looks like a PET"),
        (CT + 1024, "ct", "rescale intercept"),
        (CT + 1000, "ct", "rescale intercept"),
        (CT - 1024, "ct", "subtracted twice"),
        (np.clip(CT * 3, 0, 255), "ct", "8-bit"),
        ((CT + 1100) / 2000, "ct", "rescaled"),
    ],
)
def test_what_cannot_be_in_its_units_is_refused(values, modality, cause):
    with pytest.raises(vr.InputError, match=cause):
        refuse_implausible(scan_of(values, modality), vr.Settings(modality=modality))


@pytest.mark.parametrize(
    ("values", "modality"),
    [
        (np.where(TUMOUR, 60, PET) - 0.2, "pet"),
        (np.where(TUMOUR, CT + 1000, CT), "ct"),
        (np.where(TUMOUR, CT - 650, CT - 880).clip(-1024), "ct"),
        (np.where(TUMOUR, CT, 0), "ct"),
        (CT.clip(-150, 250), "ct"),
    ],
    ids=["a hot lesion", "bone", "lung", "masked", "clipped"],
)
def test_unusual_but_possible_images_pass(values, modality):
    assert refuse_implausible(scan_of(values, modality), vr.Settings(modality=modality)) is None


def findings(training, values, modality, **options):
    own = profile(values, modality, **options)
    return list(scan_findings(modality, own, training.spans[modality], modality))


@pytest.mark.parametrize(
    ("values", "modality", "slices", "grade"),
    [
        (PET, "pet", 3, Grade.WITHIN),
        (CT, "ct", 3, Grade.WITHIN),
        (CT, "ct", 3.75, Grade.OUTSIDE),
        (CT, "ct", 5, Grade.FAR),
        (CT, "ct", 8, Grade.EXTREME),
        (PET * 4, "pet", 3, Grade.EXTREME),
        (PET / 1000, "pet", 3, Grade.EXTREME),
        (((CT + 1024) / 16).round().clip(0), "ct", 3, Grade.EXTREME),
    ],
)
def test_input_is_graded_by_how_far_out_it_lies(training, values, modality, slices, grade):
    found = findings(training, values, modality, spacing=(2, 2, slices))
    assert max((own.grade for own in found), default=Grade.WITHIN) == grade


def test_a_cohort_in_other_units_is_refused_whole_but_one_with_thicker_slices_is_not(training):
    seeds = range(30, 36)
    thicker = [findings(training, voxels("pet", own), "pet", spacing=(2, 2, 5)) for own in seeds]
    refuse_extreme_cohort(thicker)
    with pytest.raises(vr.InputError, match="differ alike"):
        refuse_extreme_cohort(
            [findings(training, 2.2 * voxels("pet", own), "pet") for own in seeds]
        )


def test_one_scan_in_other_units_stands_out_from_its_cohort():
    profiles = [profile(voxels("pet", seed) * (5 if seed == 7 else 1), "pet") for seed in range(12)]
    assert {place for place, _ in odd_scans("PET", profiles, "pet")} == {7}


def test_a_training_scan_is_known_when_cropped_flipped_or_redrawn(training):
    stored = TrainingSet.from_json(json.loads(json.dumps(training.to_json())))
    seen = voxels("ct", 3)
    assert stored.has_scan(profile(seen[::-1, 2:-2], "ct", mask=TUMOUR[::-1, 2:-2]))
    assert stored.has_scan(profile(seen, "ct", mask=ball(SHAPE, 4)))
    assert not stored.has_scan(profile(CT, "ct"))


def test_two_cohorts_that_share_a_patient_share_no_hash(training):
    other = training_set_of({"ct": [profile(voxels("ct", seed), "ct") for seed in (3, 50)]})
    assert other.scans.isdisjoint(training.scans)


def test_a_training_row_is_known_after_a_spreadsheet_has_shortened_it():
    rows = np.random.default_rng(0).normal(size=(30, 4))
    training = TrainingSet().with_rows(dict(zip("abcd", rows[:20].T, strict=True)))
    known = [training.has_row([float(f"{value:.10g}") for value in row]) for row in rows]
    assert known == [True] * 20 + [False] * 10


def test_a_blurred_span_holds_its_values_closely():
    random = np.random.default_rng(0)
    for _ in range(200):
        values = random.normal(random.normal(0, 5), size=5) * 10.0 ** random.integers(-9, 9)
        low, high = blurred_span(values)
        assert low < values.min() < values.max() < high
        assert high - low <= 1.2 * np.ptp(values)
