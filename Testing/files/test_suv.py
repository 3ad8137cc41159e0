"""SUV from a simulated scan, whose true value is known, under many ways of writing its tags."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from scipy.integrate import quad

import VoxelRadiomicsLib as vr
from Testing import dicom_files as dicom
from Testing.dicom_files import ORIGIN, SPACING, dataset, edit, put_raw
from Testing.support import array_of, cli, image_of, saved
from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.files.images import open_image
from VoxelRadiomicsLib.files.scans import read_scan

SUV = 4.0
SHAPE = (4, 4, 4)
MASK = image_of(np.ones(SHAPE, bool), SPACING, ORIGIN)
STORED = 10_000
GE, SIEMENS = "GE MEDICAL SYSTEMS", "SIEMENS"


@dataclass(frozen=True)
class Study:
    """Two bed positions of two slices each, in a patient whose SUV is 4 everywhere."""

    injected: datetime = datetime(2024, 3, 1, 9)
    uptake_min: float = 60
    bed_s: float = 180
    half_life: float = 6586.2
    maker: str = SIEMENS
    correction: str = "START"

    @property
    def start(self):
        return self.injected + timedelta(minutes=self.uptake_min)

    def left(self, seconds):
        return 0.5 ** (seconds / self.half_life)

    def write(self, folder):
        files, _ = dicom.pet_series(folder, np.full(SHAPE, STORED), Manufacturer=self.maker)
        edit(files, self._fill)
        return files

    def _fill(self, own, z):
        delay = z // 2 * self.bed_s
        acquired = self.start + timedelta(seconds=delay)
        in_frame = quad(self.left, delay, delay + self.bed_s)[0] / self.bed_s
        at_start = self.left(60 * self.uptake_min)
        left = {"START": at_start, "ADMIN": 1, "NONE": at_start * in_frame}[self.correction]
        mean_delay = -math.log2(in_frame) * self.half_life
        own.update(
            dataset(
                DecayCorrection=self.correction,
                RescaleSlope=f"{SUV * 350e6 * left / 70e3 / STORED:.9g}",
                SeriesDate=f"{self.start:%Y%m%d}",
                SeriesTime=f"{self.start:%H%M%S}",
                AcquisitionDate=f"{acquired:%Y%m%d}",
                AcquisitionTime=f"{acquired:%H%M%S}",
                ActualFrameDuration=round(1000 * self.bed_s),
                FrameReferenceTime=round(1000 * (delay if self.maker == GE else mean_delay)),
                DecayFactor=round(1 / in_frame, 6),
            )
        )
        tracer = own.RadiopharmaceuticalInformationSequence[0]
        tracer.RadionuclideHalfLife = self.half_life
        tracer.RadiopharmaceuticalStartTime = f"{self.injected:%H%M%S}"


def edit_tracer(files, **tags):
    def change(own, _):
        tracer = own.RadiopharmaceuticalInformationSequence[0]
        for keyword, text in tags.items():
            tracer.pop(keyword, None)
            if text is not None:
                put_raw(tracer, keyword, str(text).encode())

    edit(files, change)


def add_private_time(files, maker, moment):
    tag = 0x0009100D if maker == GE else 0x00711022
    edit(files, lambda own, _: own.add_new(tag, "DT", f"{moment:%Y%m%d%H%M%S}.00"))


def assert_suv(path, expected=SUV, dose=None, tolerance=1e-4):
    np.testing.assert_allclose(array_of(open_image(path, "image", dose)), expected, tolerance)


def spell_injection(files, study, random):
    injected = study.injected
    clock = random.choice(["%H%M%S", "%H%M", "%H:%M:%S", "%H%M%S.000000", "%H:%M"])
    zone = timedelta(hours=int(random.choice([-8, -5, 1, 2, 9])))
    offset = f"{zone / timedelta(hours=1):+03.0f}00"
    in_utc = f"{injected - zone:%Y%m%d%H%M%S}+0000"
    full = f"{injected:%Y%m%d%H%M%S}"
    # The stamp, whether the clock's tag is there too, and whether the file states its zone.
    spellings = [
        (full, True, False),
        (full + ".000", False, False),
        (full[:12] + offset, False, False),
        (full[:8], True, False),
        (full[:10], True, False),
        (in_utc, True, False),
        (in_utc, True, True),
        (in_utc, False, True),
    ]
    if study.half_life < 10_000:
        spellings += [(None, True, False), ("1999" + "0101" + full[8:], False, False)]
    stamp, has_clock, has_zone = spellings[random.integers(len(spellings))]
    edit_tracer(
        files,
        RadiopharmaceuticalStartDateTime=stamp,
        RadiopharmaceuticalStartTime=injected.strftime(clock) if has_clock else None,
    )
    edit(files, TimezoneOffsetFromUTC=offset if has_zone else None)


def spell_reference(files, study, random):
    """Keep a random set of the tags that give it. With one, the series' time may be anything."""
    private, factor, frame_time = random.random(3) < 0.5
    private &= study.maker in (GE, SIEMENS)
    if private:
        add_private_time(files, study.maker, study.start)
    if not factor:
        edit(files, DecayFactor=random.choice([None, 1]))
    if not frame_time:
        edit(files, FrameReferenceTime=None)
    series = study.start
    if private or factor or frame_time:
        series += timedelta(minutes=int(random.choice([0, -20, -7, 35, 180, 180 - 1440])))
    clock = series.strftime(random.choice(["%H%M%S", "%H:%M:%S", "%H%M%S.00"]))
    edit(files, lambda own, _: put_raw(own, "SeriesTime", clock.encode()))
    edit(files, SeriesDate=f"{series:%Y%m%d}")


@pytest.mark.parametrize("seed", range(60))
def test_random_valid_spellings_of_the_times_give_the_true_suv(tmp_path, seed):
    random = np.random.default_rng(seed)
    half_life = float(random.choice([6586.2, 4057.7, 282_276]))
    hour = int(random.choice([0, 9, 14, 22, 23]))
    study = Study(
        injected=datetime(2023, 12, 31, hour, random.integers(60)),
        uptake_min=int(random.integers(30, 120)) + (3 * 1440 if half_life > 10_000 else 0),
        bed_s=int(random.integers(60, 400)),
        half_life=half_life,
        maker=str(random.choice([GE, SIEMENS, "Philips Medical Systems", "UIH"])),
        correction=str(random.choice(["START"] * 6 + ["NONE", "ADMIN"])),
    )
    files = study.write(tmp_path)
    spell_injection(files, study, random)
    spell_reference(files, study, random)
    dicom.encode(files, random.choice(["implicit", "deflated"]))
    # A series time is trusted if the tracer decays by under 0.2% between it and the reference.
    assert_suv(tmp_path, tolerance=2e-3 if half_life > 10_000 else 1e-4)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda f: add_private_time(f, SIEMENS, datetime(2024, 3, 1, 9, 40)), "09:40:00 by the"),
        (lambda f: edit(f[:2], DecayFactor=1.2) or edit(f[2:], DecayFactor=1.22), "by DecayFactor"),
        (
            lambda f: edit(f, DecayFactor=None, FrameReferenceTime=None, SeriesTime="094000"),
            "09:40:00 by SeriesTime, 10:00:00 by the first",
        ),
        (lambda f: edit_tracer(f, RadiopharmaceuticalStartDateTime="20240301080000"), "injection"),
        (lambda f: edit_tracer(f, RadiopharmaceuticalStartTime="000000"), "600 minutes later"),
        (lambda f: edit_tracer(f, RadiopharmaceuticalStartTime="103000"), "-30 minutes later"),
        (
            lambda f: edit_tracer(
                f, RadiopharmaceuticalStartTime=None, RadiopharmaceuticalStartDateTime="20240301"
            ),
            "RadiopharmaceuticalStartTime, which is missing",
        ),
        (
            lambda f: edit_tracer(
                f,
                RadiopharmaceuticalStartTime=None,
                RadiopharmaceuticalStartDateTime="20240301080000+0000",
            ),
            "in UTC",
        ),
    ],
)
def test_conflicting_or_implausible_times_are_refused_until_stated(tmp_path, fault, cause):
    fault(Study().write(tmp_path))
    with pytest.raises(vr.InputError, match=f"{cause}.*--uptake-min"):
        assert_suv(tmp_path)
    assert_suv(tmp_path, dose=Dose(uptake_min=60))


def test_bed_positions_that_share_one_acquisition_time(tmp_path):
    edit(Study(bed_s=600).write(tmp_path), AcquisitionTime="100000")
    assert_suv(tmp_path)


def test_equal_times_for_injection_and_scan_are_refused(tmp_path):
    replace(Study(), uptake_min=0, bed_s=100).write(tmp_path)
    with pytest.raises(vr.InputError, match="0 minutes later, which is implausible"):
        assert_suv(tmp_path)


def test_a_weight_or_a_dose_is_never_guessed(tmp_path):
    files = Study().write(tmp_path)
    edit(files, PatientWeight=None)
    edit_tracer(files, RadionuclideTotalDose=None)
    with pytest.raises(vr.InputError, match="RadionuclideTotalDose"):
        assert_suv(tmp_path, dose=Dose(weight_kg=70))
    with pytest.raises(vr.InputError, match="PatientWeight"):
        assert_suv(tmp_path, dose=Dose(dose_mbq=350))
    assert_suv(tmp_path, dose=Dose(70, 350))


def test_weights_in_grams(tmp_path):
    edit(Study().write(tmp_path), PatientWeight=70_000)
    assert_suv(tmp_path)
    assert_suv(tmp_path, SUV / 2, Dose(weight_kg=35_000))


@pytest.mark.parametrize("kind", ["GML", "Philips", "BSA"])
def test_a_stated_weight_and_dose_correct_a_stored_suv(tmp_path, kind):
    files = Study(maker="Philips").write(tmp_path)
    if kind == "Philips":
        edit(files, lambda own, _: own.add_new(0x70531000, "DS", SUV / STORED))
        edit(files, Units="CNTS", RescaleSlope=1)
    elif kind == "BSA":
        area_cm2 = 71.84 * 70**0.425 * 180**0.725
        slope = f"{SUV * area_cm2 / 70e3 / STORED:.9g}"
        edit(files, Units="CM2ML", PatientSize=180, RescaleSlope=slope)
    else:
        edit(files, Units="GML", RescaleSlope=SUV / STORED)
    assert_suv(tmp_path)
    assert_suv(tmp_path, SUV * 1.1 * 2, Dose(weight_kg=77, dose_mbq=175))
    assert_suv(tmp_path, SUV * 2, Dose(uptake_min=60 + 6586.2 / 60))
    edit_tracer(files, RadionuclideTotalDose=None)
    assert_suv(tmp_path)
    with pytest.raises(vr.InputError, match="cannot be corrected to the given dose_mbq"):
        assert_suv(tmp_path, dose=Dose(dose_mbq=175))


def test_a_weight_for_a_pet_that_is_not_dicom_is_refused(tmp_path):
    image, mask = saved(tmp_path / "pet.nrrd", MASK), saved(tmp_path / "mask.nrrd", MASK)
    with pytest.raises(vr.InputError, match="weight_kg would not be used"):
        read_scan(image, mask, vr.Settings(modality="pet"), dose=Dose(weight_kg=70))
    said = cli("features", image, mask, "--dose-mbq", 300, "--out", tmp_path / "f.csv", status=2)
    assert "dose_mbq would not be used" in said


def test_enhanced_pet(tmp_path):
    study = Study()
    classic = "Units DecayCorrection SeriesTime AcquisitionTime FrameReferenceTime DecayFactor"
    file = dicom.enhanced(
        tmp_path / "enhanced/pet",
        study.write(tmp_path / "classic"),
        DecayCorrected="YES",
        DecayCorrectionDateTime=f"{study.start:%Y%m%d%H%M%S}",
        **dict.fromkeys(classic.split()),
    )
    edit_tracer(
        [file],
        RadionuclideTotalDose=350,
        RadiopharmaceuticalStartTime=None,
        RadiopharmaceuticalStartDateTime="20240301090000",
    )

    def map_values(own, _):
        for frame in own.PerFrameFunctionalGroupsSequence:
            slope = float(frame.PixelValueTransformationSequence[0].RescaleSlope)
            unit = [dataset(CodeValue="Bq/ml")]
            line = {"RealWorldValueSlope": slope, "RealWorldValueIntercept": 0.0}
            frame.RealWorldValueMappingSequence = [
                dataset(MeasurementUnitsCodeSequence=unit, **line)
            ]

    edit([file], map_values)
    assert_suv(file)


def test_the_check_shows_uptake_dose_and_weight(tmp_path):
    Study(uptake_min=72).write(tmp_path / "pet")
    saved(tmp_path / "mask.nrrd", MASK)
    (tmp_path / "cohort.csv").write_text("patient_id,PET_image,mask\np1,pet,mask.nrrd\n")
    details = vr.check_cohort(tmp_path / "cohort.csv", threads=1).details()
    assert details[["uptake_min", "dose_mbq", "weight_kg"]].values.tolist() == [[72, 350, 70]]
