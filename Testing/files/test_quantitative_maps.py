"""ADC and dose as images: their units, their bins, and RTDOSE files."""

import numpy as np
import pytest
from pydicom.uid import RTDoseStorage

import VoxelRadiomicsLib as vr
from Testing import dicom_files as dicom
from Testing.dicom_files import ORIGIN, SPACING
from Testing.support import ball, image_of, rotation, saved
from VoxelRadiomicsLib.files.scans import read_scan

STORED = np.random.default_rng(0).integers(400, 2600, (8, 12, 14))
ROI = ball(STORED.shape, 2.5, (4, 6, 5))
MASK = image_of(ROI, SPACING, ORIGIN)
GY = 0.025


def rtdose(folder, axes=None, heights=None, order=slice(None), **tags):
    heights = SPACING[2] * np.arange(len(STORED)) if heights is None else heights
    first = dicom.series(folder, STORED[:1], axes, [heights[order][0]], prefix="RD")
    own = {
        "SOPClassUID": RTDoseStorage,
        "Modality": "RTDOSE",
        "DoseUnits": "GY",
        "DoseSummationType": "PLAN",
        "DoseGridScaling": GY / 1000,
        "NumberOfFrames": len(STORED),
        "GridFrameOffsetVector": (heights[order] - heights[order][0]).tolist(),
        "PixelData": (1000 * STORED[order]).astype("<u4").tobytes(),
    }
    bits = {"BitsAllocated": 32, "BitsStored": 32, "HighBit": 31, "PixelRepresentation": 0}
    dicom.edit(first, RescaleSlope=None, RescaleIntercept=None, **own | bits | tags)
    return first[0]


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        (np.eye(3), {}),
        (np.eye(3), {"GridFrameOffsetVector": (30.0 + 3 * np.arange(8)).tolist()}),
        (rotation(20, -10, 5), {"order": slice(None, None, -1)}),
    ],
)
def test_an_rtdose_is_read_in_gy_at_its_frames_positions(tmp_path, axes, options):
    rtdose(tmp_path / "dose", axes, **options)
    mask = dicom.structure_set(tmp_path / "rs", {"PTV": dicom.outlines(ROI, axes)})
    scan = read_scan(tmp_path / "dose", mask, vr.Settings(modality="dose"))
    np.testing.assert_allclose(scan.roi_values(), GY * STORED[ROI], 1e-6)


def test_a_dose_beside_a_scan_is_read_only_when_it_is_named(tmp_path):
    dicom.series(tmp_path, STORED)
    file = rtdose(tmp_path, DoseSummationType="BEAM")
    np.testing.assert_array_equal(
        read_scan(tmp_path, MASK, vr.Settings()).roi_values(), STORED[ROI]
    )
    assert read_scan(file, MASK, vr.Settings()).notes == (
        "The dose is that of a beam, not of a whole plan.",
    )


def test_a_dose_that_is_not_in_gy_is_refused(tmp_path):
    with pytest.raises(vr.InputError, match="RELATIVE"):
        read_scan(rtdose(tmp_path, DoseUnits="RELATIVE"), MASK, vr.Settings())
    with pytest.raises(vr.InputError, match="cGy"):
        read_scan(image_of(100 * GY * STORED, SPACING, ORIGIN), MASK, vr.Settings(modality="dose"))


@pytest.mark.parametrize("factor", [1, 1e-3, 1e-6, 1e-12])
def test_an_adc_in_any_usual_unit_gets_the_same_fixed_bins(factor):
    settings = {
        "modality": "adc",
        "spacing": "native",
        "features": "firstorder_Mean,histogram_Maximum",
    }
    table = vr.region_features(image_of(factor * STORED, SPACING, ORIGIN), MASK, settings)
    assert table.value.tolist() == pytest.approx([STORED[ROI].mean(), STORED[ROI].max() // 25 + 1])


def test_an_adc_in_an_unusual_unit_is_refused():
    with pytest.raises(vr.InputError, match="implausible as an ADC"):
        read_scan(image_of(STORED / 10, SPACING, ORIGIN), MASK, vr.Settings(modality="adc"))


def test_a_cohort_knows_them_by_name_or_tag(tmp_path):
    dicom.series(tmp_path / "adc", STORED, Modality="MR")
    rtdose(tmp_path / "plan")
    saved(tmp_path / "mask.nrrd", MASK)
    (tmp_path / "c.csv").write_text(
        "patient_id,MR_ADC_image,plan_image,mask\np,adc,plan,mask.nrrd\n"
    )
    details = vr.check_cohort(tmp_path / "c.csv", threads=1).details()
    assert dict(zip(details.image, details.units, strict=True)) == {
        "MR_ADC": "10^-6 mm^2/s",
        "plan": "Gy",
    }
