"""PyRadiomics' parameter files give its own values, on a generated image."""

import logging

import numpy as np
import pytest
from scipy import ndimage

import VoxelRadiomicsLib as vr
from Testing.support import array_of, ball, image_of

radiomics = pytest.importorskip("radiomics", reason="the reference extra is not installed")
from radiomics import featureextractor, shape2D  # noqa: E402

radiomics.logger.setLevel(logging.ERROR)

SPACING = (0.9, 1.1, 2.5)
NOISE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(22, 36, 41)), 1)
IMAGE = image_of((900 * NOISE + 30).astype(np.int16), SPACING)
ROI = ball(NOISE.shape, 4.5, (10, 17, 21))
MASK = image_of(ROI, SPACING)
FEW = {"firstorder": None, "glcm": ["Contrast"]}
TEXTURES = dict.fromkeys(["firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"])
CURVES = {name: {} for name in ("Square", "SquareRoot", "Logarithm", "Exponential", "Gradient")}
NORMALISED = {"normalize": True, "normalizeScale": 100, "binWidth": 5}


def by_pyradiomics(parameters, mask=MASK, **options):
    extractor = featureextractor.RadiomicsFeatureExtractor(parameters)
    theirs = extractor.execute(IMAGE, mask, **options)
    return {k.removeprefix("original_"): v for k, v in theirs.items() if "diagnostics" not in k}


@pytest.mark.parametrize(
    ("setting", "types", "classes"),
    [
        *(({"force2D": True, "force2Ddimension": axis}, {}, TEXTURES) for axis in range(3)),
        ({}, CURVES, FEW),
        ({"resampledPixelSpacing": [2, 2, 0], "padDistance": 3}, CURVES, FEW),
        ({"resampledPixelSpacing": list(SPACING), "padDistance": 2}, CURVES, FEW),
        ({"gradientUseSpacing": False, "preCrop": True}, CURVES, FEW),
        ({"force2D": True, "preCrop": True, "sigma": [2.0]}, {"LoG": {}, "Wavelet": {}}, FEW),
        ({}, {"Wavelet": {"level": 2, "start_level": 1, "wavelet": "db2"}}, FEW),
        (NORMALISED | {"removeOutliers": 1.25}, {}, FEW),
        ({"resegmentMode": "relative", "resegmentRange": [0.1]}, {}, FEW),
        ({"resegmentMode": "relative", "resegmentRange": [0.8, -0.2]}, {}, FEW),
        ({"resegmentMode": "sigma", "resegmentRange": [-1, 2]}, {}, FEW),
        (
            {"binWidth": 10},
            {
                "Original": {"binWidth": 30},
                "Square": {},
                "Gradient": {"binCount": 12},
                "Wavelet": {"binWidth": 4, "voxelArrayShift": 500},
            },
            FEW,
        ),
    ],
)
def test_region_features(setting, types, classes):
    parameters = {
        "setting": setting,
        "imageType": types or {"Original": {}},
        "featureClass": classes,
    }
    table = vr.region_features(IMAGE, MASK, parameters)
    expected = {name: float(value) for name, value in by_pyradiomics(parameters).items()}
    # ITK's LoG and gradient work in single precision.
    assert dict(zip(table.feature, table.value, strict=True)) == pytest.approx(expected, 1e-6, 1e-6)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("masked", [True, False])
def test_maps_within_slices(axis, masked):
    classes = {
        "firstorder": ["Mean", "Entropy"],
        "glcm": ["JointEntropy", "Contrast"],
        "glrlm": ["RunEntropy"],
        "glszm": ["ZonePercentage"],
        "gldm": ["DependenceEntropy"],
        "ngtdm": ["Coarseness"],
    }
    parameters = {
        "setting": {"force2D": True, "force2Ddimension": axis},
        "voxelSetting": {"kernelRadius": 2, "maskedKernel": masked, "voxelBatch": 50},
        "featureClass": classes,
    }
    roi = np.zeros_like(ROI)
    roi[8:12, 15:20, 18:24] = True
    mask = image_of(roi, SPACING)
    ours = vr.feature_maps(IMAGE, mask, parameters)
    theirs = by_pyradiomics(parameters, mask, voxelBased=True)
    assert set(theirs) == set(ours)
    for name, image in theirs.items():
        found = array_of(ours.on_input_grid(name))[roi]
        expected = array_of(image)[2:-2, 2:-2, 2:-2].ravel()
        np.testing.assert_allclose(found, expected, 1e-5, 1e-7, err_msg=name)


@pytest.mark.parametrize("axis", range(3))
def test_the_shape_of_one_slice(axis):
    """PyRadiomics' extractor never reaches these in a 3D image, so its class is called."""
    roi = (NOISE > 0.03) & (np.indices(ROI.shape)[axis] == 9)
    setting = {"force2D": True, "force2Ddimension": axis}
    one_slice = tuple(slice(9, 10) if own == axis else slice(None) for own in (2, 1, 0))
    mask = image_of(roi, SPACING)
    theirs = shape2D.RadiomicsShape2D(IMAGE[one_slice], mask[one_slice], **setting).execute()
    parameters = {"setting": setting, "featureClass": {"shape2D": None}}
    table = vr.region_features(IMAGE, mask, parameters)
    expected = {f"shape2D_{name}": float(value) for name, value in theirs.items()}
    assert dict(zip(table.feature, table.value, strict=True)) == pytest.approx(expected, 1e-9)
    assert vr.region_features(IMAGE, MASK, parameters).value.isna().all()


@pytest.mark.parametrize(
    ("key", "lowest_refused"),
    [("minimumROISize", int(ROI[10].sum())), ("minimumROIDimensions", 3)],
)
def test_an_roi_is_too_small_just_when_it_is_for_pyradiomics(key, lowest_refused):
    mask = image_of(ROI & (np.indices(ROI.shape)[0] == 10), SPACING)
    allowed = {"setting": {key: lowest_refused - 1}, "featureClass": FEW}
    assert len(vr.region_features(IMAGE, mask, allowed)) == len(by_pyradiomics(allowed, mask))
    refused = {"setting": {key: lowest_refused}, "featureClass": FEW}
    with pytest.raises(ValueError, match="too"):
        by_pyradiomics(refused, mask)
    with pytest.raises(vr.InputError, match=key):
        vr.region_features(IMAGE, mask, refused)


@pytest.mark.parametrize("padding", range(8))
def test_new_voxels_exactly_between_two_old_ones_fall_as_in_pyradiomics(padding):
    geometry = (0.7, 0.7, 2.1), (-116.54304, -48.144654, 9.45000000000003)
    image, mask = image_of(array_of(IMAGE), *geometry), image_of(ROI, *geometry)
    parameters = {
        "setting": {"resampledPixelSpacing": [1.4, 2, 2], "padDistance": padding},
        "featureClass": {"shape": ["VoxelVolume", "Flatness"]},
    }
    theirs = featureextractor.RadiomicsFeatureExtractor(parameters).execute(image, mask)
    for row in vr.region_features(image, mask, parameters).itertuples():
        assert row.value == pytest.approx(float(theirs[f"original_{row.feature}"]), 1e-9)


def test_maps_pass_over_shape_and_say_that_they_are_of_the_original():
    parameters = {"imageType": CURVES, "featureClass": {"shape": None, "glcm": ["Contrast"]}}
    maps = vr.feature_maps(IMAGE, MASK, parameters)
    assert maps.names == ["glcm_Contrast"]
    assert "of the original image" in maps.notes[-1]


def test_every_key_may_be_written_out_at_its_default():
    defaults = featureextractor.RadiomicsFeatureExtractor().settings | {
        "binWidth": 25,
        "binCount": None,
        "correctMask": False,
        "geometryTolerance": None,
        "label_channel": 0,
        "resegmentMode": "absolute",
        "resegmentShape": False,
        "sigma": [],
        "start_level": 0,
        "level": 1,
        "wavelet": "coif1",
        "gradientUseSpacing": True,
        "lbp2DMethod": "uniform",
        "lbp3DLevels": 2,
        "voxelArrayShift": 0,
        "symmetricalGLCM": True,
        "weightingNorm": None,
        "gldm_a": 0,
    }
    voxels = {"kernelRadius": 1, "maskedKernel": True, "initValue": 0, "voxelBatch": -1}
    written = {"setting": defaults, "voxelSetting": voxels, "imageType": {"Original": defaults}}
    plain = vr.region_features(IMAGE, MASK, {"setting": {}})
    assert vr.region_features(IMAGE, MASK, written).equals(plain)
