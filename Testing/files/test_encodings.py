"""One scan gives the same features however it is stored, and no garbled tag gives other ones."""

import itertools
import warnings

import nibabel
import numpy as np
import pydicom
import pytest
from scipy import ndimage

import VoxelRadiomicsLib as vr
from Testing import dicom_files as dicom
from Testing.dicom_files import ORIGIN, SPACING
from Testing.files.test_suv import Study
from Testing.support import ball, image_of, rotation, saved
from VoxelRadiomicsLib.files.scans import read_scan

SHAPE = (8, 11, 13)
FEATURES = [
    "firstorder",
    "glcm_Contrast",
    "glrlm_RunEntropy",
    "shape_VoxelVolume",
    "shape_Sphericity",
]


def images_of(folder, values, axes, random):
    """Return the plain series' files, and the image in every encoding."""
    stored = values + 1024
    tags = {"RescaleIntercept": -1024, "SeriesInstanceUID": pydicom.uid.generate_uid()}
    plain = dicom.series(folder / "plain", stored, axes, **tags)
    images = [plain[0].parent]
    for encoding in dicom.ENCODINGS:
        dicom.encode(dicom.series(folder / encoding, stored, axes, **tags), encoding)
        images.append(folder / encoding)
    heights = SPACING[2] * np.arange(len(values))
    for name, order in (
        ("reversed", np.arange(len(values))[::-1]),
        ("shuffled", random.permutation(len(values))),
    ):
        files = dicom.series(folder / name, stored[order], axes, heights[order], **tags)
        dicom.edit(files, lambda own, place: setattr(own, "InstanceNumber", place + 1))
        images += [folder / name, dicom.enhanced(folder / f"enhanced {name}/1.dcm", files)]
    dicom.encode(images[-1:], "JPEG")
    volume = image_of(values, SPACING, ORIGIN, axes)
    images += [saved(folder / f"image.{ending}", volume) for ending in ("nii.gz", "nrrd", "mha")]
    nibabel.save(nibabel.Nifti2Image.from_image(nibabel.load(images[-3])), folder / "second.nii")
    return plain, [*images, folder / "second.nii"]


def masks_of(folder, roi, axes, slices):
    labels = image_of(roi, SPACING, ORIGIN, axes)
    contours = {"GTV": dicom.outlines(roi, axes)}
    return [
        saved(folder / "mask.nii.gz", labels),
        saved(folder / "flipped.nrrd", labels[::-1, :, ::-1]),
        dicom.seg(folder / "seg.dcm", slices, roi),
        dicom.seg(folder / "labelmap.dcm", slices, roi, "LABELMAP"),
        dicom.structure_set(folder / "rs.dcm", contours, **dicom.naming(slices)),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_every_encoding_of_a_scan_and_its_roi_gives_the_same_features(tmp_path, seed):
    random = np.random.default_rng(seed)
    values = random.integers(-300, 400, SHAPE).astype(np.int16)
    # Noise leaves holes, islands and voxels that touch only at a corner.
    roi = (ndimage.gaussian_filter(random.normal(size=SHAPE), 0.6) > -0.1) & ball(SHAPE, 5)
    axes = rotation(*random.uniform(-30, 30, 3)) if seed else np.eye(3)
    settings = {"bin_width": 25, "features": FEATURES, "conventions": "pyradiomics"}
    in_memory = (image_of(array, SPACING, ORIGIN, axes) for array in (values, roi))
    expected = vr.region_features(*in_memory, settings).value
    slices, images = images_of(tmp_path, values, axes, random)
    for image, mask in itertools.product(images, masks_of(tmp_path, roi, axes, slices)):
        found = vr.region_features(image, mask, settings).value
        # Headers keep positions and axes to six decimals.
        np.testing.assert_allclose(found, expected, 1e-5, err_msg=f"{image} with {mask}")


GARBLED = [
    b"",
    b"abc",
    b"nan",
    b"1,5",
    b"1\\2\\3\\4\\5",
    b"\xff\xfe\x00\x01\x02\x03",
    b"1e999",
]
"""None is a value that a tag could rightly have. Pixel data could, so they are only cut short."""


def tag_paths(content, above=()):
    """Yield the way to each tag, through the first and the last item of each sequence."""
    for element in content:
        yield (*above, element.tag)
        if element.VR == "SQ" and element.value:
            for place in {0, len(element.value) - 1}:
                yield from tag_paths(element.value[place], (*above, element.tag, place))


def garble(file, path, value):
    content = pydicom.dcmread(file)
    holder = content
    for step in path[:-1]:
        holder = holder[step]
    if value is None:
        del holder[path[-1]]
    elif holder[path[-1]].keyword == "PixelData":
        holder.PixelData = holder.PixelData[:-4]
    else:
        dicom.put_raw(
            holder, path[-1], value, "LO" if holder[path[-1]].VR == "SQ" else holder[path[-1]].VR
        )
    content.save_as(file)


def scan_files(folder, kind):
    """Return an image, a mask, and the files to garble."""
    roi = np.zeros((4, 4, 4), bool)
    roi[1:3, 1:3, :3] = True
    stored = np.arange(64).reshape(roi.shape)
    if kind == "PET":
        slices = Study().write(folder / "image")
    else:
        slices = dicom.series(folder / "image", stored, RescaleIntercept=-1024, slopes=[2] * 4)
    if kind in ("SEG", "LABELMAP"):
        mask = dicom.seg(folder / "mask", slices, roi, kind.replace("SEG", "BINARY"))
        return folder / "image", mask, [mask]
    mask = dicom.structure_set(
        folder / "mask", {"GTV": dicom.outlines(roi)}, **dicom.naming(slices)
    )
    if kind == "enhanced":
        slices = [dicom.enhanced(folder / "enhanced/image", slices)]
    if kind == "compressed":
        dicom.encode(slices, "rle")
    return slices[0].parent, mask, [mask] if kind == "RTSTRUCT" else slices


@pytest.mark.parametrize(
    "kind", ["CT", "PET", "enhanced", "compressed", "RTSTRUCT", "SEG", "LABELMAP"]
)
def test_one_deleted_or_garbled_tag_gives_the_right_value_or_a_refusal(tmp_path, kind):
    random = np.random.default_rng(0)
    image, mask, files = scan_files(tmp_path, kind)

    def measured():
        scan = read_scan(image, mask, vr.Settings())
        return [scan.mask.voxels.sum() * scan.grid.voxel_volume, *scan.roi_values()]

    expected = measured()
    originals = {file: file.read_bytes() for file in files}
    outcomes = set()
    for path in tag_paths(pydicom.dcmread(files[0])):
        for value in (None, GARBLED[random.integers(len(GARBLED))]):
            chosen = files if random.random() < 0.5 else [files[random.integers(len(files))]]
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                for file in chosen:
                    garble(file, path, value)
                try:
                    np.testing.assert_allclose(
                        measured(), expected, 1e-4, err_msg=f"{path} {value}"
                    )
                    outcomes.add("right")
                except vr.InputError:
                    outcomes.add("refused")
            for file in chosen:
                file.write_bytes(originals[file])
    assert outcomes == {"right", "refused"}
