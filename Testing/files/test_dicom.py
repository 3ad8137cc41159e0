import csv
import tarfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

import VoxelRadiomicsLib as vr
from Testing.dicom_files import SPACING, pet_series, series, square, structure_set
from Testing.support import DATA, array_of, needs_data, rotation
from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.files.images import open_image
from VoxelRadiomicsLib.files.masks import read_mask
from VoxelRadiomicsLib.files.scans import read_scan

STORED = np.random.default_rng(0).integers(100, 9000, (6, 12, 12))


def voxels_of(path, dose=None):
    return array_of(open_image(path, "image", dose))


def test_a_series_equals_simpleitks_reading(tmp_path):
    series(tmp_path, STORED, rotation(20, 10, -30), RescaleIntercept=-1024)
    ours, theirs = (
        open_image(tmp_path, "image"),
        sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path))),
    )
    np.testing.assert_array_equal(array_of(ours), array_of(theirs))
    for part in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(ours, part)() == pytest.approx(getattr(theirs, part)(), abs=1e-5)


def test_suv_with_a_slope_for_each_slice(tmp_path):
    slopes = np.arange(1.0, 7.0)
    factor = pet_series(tmp_path, STORED, slopes=slopes)[1]
    np.testing.assert_allclose(voxels_of(tmp_path), STORED * slopes[:, None, None] * factor, 1e-6)


@pytest.mark.parametrize(
    ("tags", "missing", "override"),
    [
        ({"PatientWeight": None}, "PatientWeight", Dose(weight_kg=70)),
        ({"tracer": {"RadionuclideTotalDose": None}}, "RadionuclideTotalDose", Dose(dose_mbq=350)),
    ],
)
def test_suv_never_guesses_a_weight_or_a_dose(tmp_path, tags, missing, override):
    factor = pet_series(tmp_path, STORED, **tags)[1]
    with pytest.raises(vr.InputError, match=missing):
        voxels_of(tmp_path)
    np.testing.assert_allclose(voxels_of(tmp_path, override), STORED * factor, 1e-6)


def test_several_series_are_listed_and_one_file_chooses(tmp_path):
    series(tmp_path, STORED, SeriesNumber=2)
    other = series(tmp_path, STORED[:3] // 2, prefix="B", SeriesNumber=7)
    with pytest.raises(vr.InputError, match=r"2 series.*series 7 of 3 files.*series 2 of 6 files"):
        voxels_of(tmp_path)
    np.testing.assert_array_equal(voxels_of(other[1]), STORED[:3] // 2)


@pytest.mark.parametrize("heights", [(0, 3, 6, 12, 15, 18), (0, 3, 6, 9, 13, 17)])
def test_gaps_and_uneven_spacing_are_refused(tmp_path, heights):
    series(tmp_path, STORED, heights=heights)
    with pytest.raises(vr.InputError, match="missing or the spacing is uneven"):
        voxels_of(tmp_path)


def test_a_truncated_slice_is_detected(tmp_path):
    file = series(tmp_path, STORED)[2]
    file.write_bytes(file.read_bytes()[:-50])
    with pytest.raises(vr.InputError, match="cut short"):
        voxels_of(tmp_path)


@pytest.mark.parametrize("axes", [np.eye(3), rotation(35, -20, 10)])
def test_contours_with_a_hole_and_an_island(tmp_path, axes):
    series(tmp_path / "ct", STORED, axes)
    rings = [square(low, high, z, axes) for z in (2, 3) for low, high in ((1, 9), (3, 7), (5, 5))]
    file = structure_set(tmp_path / "rs.dcm", {"Body": [square(0, 11, 0, axes)], "GTV ": rings})
    expected = np.zeros(STORED.shape, bool)
    expected[2:4, 1:10, 1:10], expected[:, 3:8, 3:8], expected[2:4, 5, 5] = True, False, True
    scan = read_scan(tmp_path / "ct", file, vr.Settings(segment="GTVp,gtv"))
    np.testing.assert_array_equal(scan.mask.on(scan.grid), expected)
    assert scan.grid.spacing == pytest.approx(SPACING)


def test_contours_for_another_frame_of_reference_are_refused(tmp_path):
    series(tmp_path / "ct", STORED)
    file = structure_set(tmp_path / "rs.dcm", {"GTV": [square(1, 5, 2)]}, frame="1.2.3")
    with pytest.raises(vr.InputError, match="another frame of reference"):
        read_scan(tmp_path / "ct", file, vr.Settings())


def test_a_seg_with_frames_on_some_slices_is_placed_by_position(tmp_path):
    import highdicom
    from pydicom.sr.codedict import codes

    blank = dict.fromkeys(
        ("PatientSex", "StudyID", "StudyDate", "StudyTime", "AccessionNumber"), ""
    )
    sources = [pydicom.dcmread(file) for file in series(tmp_path / "ct", STORED, **blank)]
    expected = np.zeros(STORED.shape, bool)
    expected[1, 2:5, 3:9] = expected[4, 6:8, 1:4] = True
    description = highdicom.seg.SegmentDescription(
        1, "GTV", codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL"
    )
    uids = highdicom.UID(), 1, highdicom.UID(), 1
    highdicom.seg.Segmentation(
        sources, expected, "BINARY", [description], *uids, "a", "b", "1", "1"
    ).save_as(tmp_path / "seg.dcm")
    assert pydicom.dcmread(tmp_path / "seg.dcm").NumberOfFrames == 2
    scan = read_scan(tmp_path / "ct", tmp_path / "seg.dcm", vr.Settings())
    np.testing.assert_array_equal(scan.mask.on(scan.grid), expected)


@needs_data
def test_the_suv_reference_objects(tmp_path):
    with tarfile.open(DATA / "formats/suv_dro/dro_dicom.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    found = {}
    for folder in tmp_path.rglob("DRO_*_*/"):
        values = read_scan(folder / "PT", folder / "RS", vr.Settings(modality="pet")).roi_values()
        found[folder.name] = np.percentile(values, [0, 50, 100])
    # Its pixels are stored as 5, 26 and 105, which no factor turns into 0.20, 1.00 and 4.00.
    np.testing.assert_allclose(
        found["DRO_2_3"] / found["DRO_2_3"][0], np.array([5, 26, 105]) / 5, 1e-6
    )
    step = found["DRO_2_3"][0] / 5
    np.testing.assert_allclose(found.pop("DRO_2_3"), [0.2, 1, 4], atol=step)
    assert [values.round(2).tolist() for values in found.values()] == [[0.2, 1, 4]] * 16


@needs_data
def test_real_segmentations_have_their_voxel_counts():
    with (DATA / "formats/expected_segments.csv").open() as file:
        rows = list(csv.DictReader(file))
    counts = [
        read_mask(DATA / "formats" / row["file"], row["segment"]).voxels.sum() for row in rows
    ]
    assert counts == [int(row["voxels"]) for row in rows]


@needs_data
def test_the_ct_phantom_from_dicom_equals_its_nifti_copy():
    folder, settings = DATA / "ibsi1/ct_phantom", vr.Settings(modality="ct", spacing="native")
    ours = vr.region_features(
        folder / "dicom", folder / "dicom", settings.with_options(segment="GTV-1")
    )
    copy = vr.region_features(folder / "image.nii.gz", folder / "mask.nii.gz", settings)
    np.testing.assert_allclose(ours.value, copy.value, 1e-5)
