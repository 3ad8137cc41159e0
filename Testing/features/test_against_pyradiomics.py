import numpy as np
import pytest
from scipy import ndimage

import VoxelRadiomicsLib as vr
from Testing.support import DATA, image_of, needs_data, sarcoma_scan
from VoxelRadiomicsLib.features.reference import TOLERANCE, compare_maps
from VoxelRadiomicsLib.features.shape import shape_features
from VoxelRadiomicsLib.files.masks import read_mask
from VoxelRadiomicsLib.files.scans import read_scan

pytest.importorskip("radiomics", reason="PyRadiomics, the reference extra, is not installed")
from radiomics import featureextractor

BRAIN = DATA / "pyradiomics/brain1_image.nrrd", DATA / "pyradiomics/brain1_label.nrrd"


def assert_agrees(paths, samples, **options):
    settings = vr.Settings(conventions="pyradiomics", **options)
    table = compare_maps(read_scan(*paths, settings), settings, samples)
    assert len(table) == 77
    assert table.voxels.min() >= samples // 2
    assert not table.largest_difference[table.largest_difference > TOLERANCE].to_dict()


@needs_data
@pytest.mark.parametrize("radius", [1, 2, 4])
@pytest.mark.parametrize(("name", "modality"), [("CT", "ct"), ("PET", "pet"), ("MR_T1", "mr")])
def test_maps_of_real_images(name, modality, radius):
    assert_agrees(sarcoma_scan("STS_002", name), 60, modality=modality, radius=radius)


@needs_data
def test_maps_with_a_range_or_unmasked_windows():
    assert_agrees(sarcoma_scan("STS_002", "CT"), 40, modality="ct", range=(0, 60))
    assert_agrees(BRAIN, 40, bin_width=25, masked=False)


def pyradiomics_shape(image, mask, **options):
    extractor = featureextractor.RadiomicsFeatureExtractor(**options)
    extractor.disableAllFeatures()
    extractor.enableFeatureClassByName("shape")
    values = extractor.execute(image, mask)
    return {k.removeprefix("original_"): float(v) for k, v in values.items() if "_shape_" in k}


@pytest.mark.parametrize("seed", range(4))
def test_shape_of_random_masks(seed):
    noise = np.random.default_rng(seed).normal(size=(14, 17, 19))
    mask = image_of(ndimage.gaussian_filter(noise, seed / 2) > 0, (0.8, 1.3, 2.1))
    expected = pyradiomics_shape(image_of(noise, mask.GetSpacing()), mask)
    assert shape_features(read_mask(mask), "pyradiomics") == pytest.approx(expected, rel=1e-9)


@needs_data
def test_shape_of_a_resampled_tumour():
    paths = sarcoma_scan("STS_002", "CT")
    settings = vr.Settings(modality="ct", conventions="pyradiomics")
    outline = read_scan(*paths, settings).outline(settings)
    expected = pyradiomics_shape(*map(str, paths), resampledPixelSpacing=[1, 1, 1])
    assert shape_features(outline, "pyradiomics") == pytest.approx(expected, rel=1e-9)
