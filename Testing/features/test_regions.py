import numpy as np
import pytest
import SimpleITK as sitk

import VoxelRadiomicsLib as vr
from Testing.support import DATA, array_of, ball, image_of, needs_data, sarcoma_scan
from VoxelRadiomicsLib.config.catalogue import MAP_FAMILIES


@pytest.mark.parametrize("seed", range(12))
def test_a_window_equals_the_region_engine_on_that_window(seed):
    random = np.random.default_rng(seed)
    values, mask = random.integers(0, 7, (7, 8, 9)).astype(float), random.random((7, 8, 9)) < 0.8
    place, radius = tuple(random.permutation(np.argwhere(mask))[0]), 1 + seed % 3
    # Idn and Idmn take the number of levels from the ROI, so the window must hold the top one.
    values[place] = 6
    options = {
        "bin_width": 1,
        "bin_origin": 0,
        "radius": radius,
        "distances": [(1,), (1, 2)][seed % 2],
    }
    settings = vr.Settings(features=MAP_FAMILIES, **options)
    maps = vr.feature_maps(image_of(values), image_of(mask), settings)
    box = tuple(slice(max(a - radius, 0), a + radius + 1) for a in place)
    table = vr.region_features(
        image_of(values[box]), image_of(mask[box]), vr.Settings(features=maps.names, **options)
    )
    assert len(table) == 109
    for name, value in zip(table.feature, table.value, strict=True):
        assert array_of(maps.on_input_grid(name))[place] == pytest.approx(
            value, rel=2e-6, abs=3e-6
        ), name


def test_slices_follow_the_images_orientation():
    values = np.random.default_rng(0).integers(0, 9, (8, 9, 10)).astype(float)
    images = image_of(values, (1, 2, 3)), image_of(ball(values.shape, 4), (1, 2, 3))
    settings = vr.Settings(
        features=["glcm", "glrlm", "glszm", "gldzm", "ngtdm", "gldm"], bin_count=6
    )
    axial = vr.region_features(*images, settings, "all")
    sagittal = vr.region_features(
        *(sitk.PermuteAxes(image, (2, 0, 1)) for image in images), settings, "all"
    )
    assert len(axial) == 6 * (25 + 16) + 3 * (16 + 16 + 5 + 17)
    np.testing.assert_allclose(sagittal.value, axial.value, 1e-9)


CASES = {
    "brain": lambda: (
        DATA / "pyradiomics/brain1_image.nrrd",
        DATA / "pyradiomics/brain1_label.nrrd",
    ),
    "breast": lambda: (
        DATA / "pyradiomics/breast1_image.nrrd",
        DATA / "pyradiomics/breast1_label.nrrd",
    ),
    "ct": lambda: sarcoma_scan("STS_002", "CT"),
    "pet": lambda: sarcoma_scan("STS_001", "PET"),
    "t1": lambda: sarcoma_scan("STS_002", "MR_T1"),
}
FILTERS = (
    "imageType:\n  Original: {}\n  LoG: {sigma: [2.0]}\n  Wavelet: {}\nfeatureClass:\n  "
    "firstorder:\n  glcm: [Contrast]\n"
)


@needs_data
@pytest.mark.parametrize(
    ("case", "parameters", "count"),
    [
        ("brain", "setting: {binWidth: 25}", 107),
        ("breast", "setting: {binWidth: 25}", 107),
        (
            "ct",
            "setting: {binWidth: 10, resampledPixelSpacing: [1, 1, 1], resegmentRange: [-230, "
            "600], voxelArrayShift: 1000}",
            107,
        ),
        (
            "pet",
            "setting: {binWidth: 0.3125, resampledPixelSpacing: [3, 3, 3], interpolator: "
            "sitkLinear}",
            107,
        ),
        # PyRadiomics would cut this shape to the box of the resegmented mask, which is a bug.
        (
            "t1",
            "setting: {binCount: 32, resegmentMode: sigma, resegmentRange: [-3, 3]}\nfeatureClass: "
            "{firstorder: , glcm: }",
            42,
        ),
        ("t1", "setting: {binCount: 32}", 107),
        ("brain", "setting: {binWidth: 5, normalize: true, normalizeScale: 100}", 107),
        ("brain", FILTERS, 190),
        ("ct", FILTERS + "setting: {resampledPixelSpacing: [2, 2, 2], padDistance: 10}", 190),
    ],
)
def test_a_parameter_file_gives_pyradiomics_own_values(tmp_path, case, parameters, count):
    extractor = pytest.importorskip("radiomics.featureextractor")
    (file := tmp_path / "params.yaml").write_text(parameters)
    theirs = extractor.RadiomicsFeatureExtractor(str(file)).execute(*map(str, CASES[case]()))
    expected = {
        name.removeprefix("original_"): float(v)
        for name, v in theirs.items()
        if "diagnostics" not in name
    }
    table = vr.region_features(*CASES[case](), vr.load_settings(file))
    assert len(table) == count
    floor = 1e-6 if "LoG" in parameters else 1e-9  # ITK's LoG works in single precision.
    assert dict(zip(table.feature, table.value, strict=True)) == pytest.approx(
        expected, rel=1e-6, abs=floor
    )


@pytest.mark.parametrize(
    "text",
    [
        "setting: {weightingNorm: euclidean}",
        "setting: {gldm_a: 1}",
        "imageType: {LBP3D: {}}",
        "setting: {binWidht: 5}",
    ],
)
def test_a_key_that_cannot_be_honoured_is_refused_by_name(tmp_path, text):
    (file := tmp_path / "params.yaml").write_text(text)
    with pytest.raises(vr.InputError, match=text.split("{")[1].split(":")[0]):
        vr.load_settings(file)
