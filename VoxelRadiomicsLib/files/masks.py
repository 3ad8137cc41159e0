"""Reading one segment of a mask file."""

from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.files.images import ImageLike, as_volume, is_dicom, label_of, open_image
from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.runtime.errors import InputError

if TYPE_CHECKING:
    from VoxelRadiomicsLib.files.dicom.segments import Segments
from VoxelRadiomicsLib.images.masks import Mask


def segment_names(source: ImageLike) -> list[str]:
    """Return the names, or else the labels, of a mask file's segments."""
    if contours := dicom_segments(source):
        return contours.names
    image = open_image(source, "mask")
    if named := _named_segments(image):
        return [name for name, _, _ in named]
    label = label_of(source, "mask")
    return [
        f"{value:g}" for value in _labels_in(sitk.GetArrayFromImage(as_volume(image, label)), label)
    ]


def dicom_segments(source: ImageLike) -> "Segments | None":
    """Open an RTSTRUCT or SEG file, or return None for any other kind of mask."""
    if not is_dicom(source):
        return None
    from VoxelRadiomicsLib.files.dicom.segments import open_segments

    return open_segments(source)


def read_mask(
    source: ImageLike,
    segment: str | int | None = None,
    threshold: float | None = None,
    drawn_on: sitk.Image | None = None,
) -> Mask:
    """Read one segment of a label image, .seg.nrrd, RTSTRUCT or SEG, cropped.

    A sole segment needs no name. Contours are filled on the grid of the image they are `drawn_on`.
    """
    if contours := dicom_segments(source):
        index = match_segment(contours.names, segment, label_of(source, "mask"), contours.numbers)
        voxels, grid = contours.read(index, drawn_on, threshold)
        if not voxels.any():
            raise InputError(f"The segment '{contours.names[index]}' is empty: it covers no voxel.")
        return Mask(voxels, grid).cropped()
    image, label = open_image(source, "mask"), label_of(source, "mask")
    named = _named_segments(image)
    value = None
    if threshold is not None and segment is not None and not named:
        raise InputError(f"Give either a segment or a threshold for {label}, not both.")
    if named and (threshold is None or segment is not None):
        names, layers, values = map(list, zip(*named, strict=True))
        index = match_segment(names, segment, label, values)
        layer, value = layers[index], values[index]
        if image.GetNumberOfComponentsPerPixel() > 1:
            image = sitk.VectorIndexSelectionCast(image, layer)
    image = as_volume(image, label)
    labels = sitk.GetArrayViewFromImage(image)
    if threshold is not None and value is None:
        voxels = labels >= threshold
    else:
        voxels = labels == (_choose_label(labels, segment, label) if value is None else value)
    if not voxels.any():
        raise InputError(f"The chosen part of {label} is empty: it has no voxel.")
    return Mask(voxels, Grid.of(image)).cropped()


def _named_segments(image: sitk.Image) -> list[tuple[str, int, int]]:
    """Return the name, layer and label of each segment in a file that Slicer saved."""
    segments: list[tuple[str, int, int]] = []
    while image.HasMetaDataKey((prefix := f"Segment{len(segments)}_") + "Name"):
        # Early versions of the format gave each segment a layer of its own, with label 1.
        layer, value = (
            int(image.GetMetaData(prefix + key)) if image.HasMetaDataKey(prefix + key) else default
            for key, default in (("Layer", len(segments)), ("LabelValue", 1))
        )
        segments.append((image.GetMetaData(prefix + "Name"), layer, value))
    return segments


def match_segment(
    names: list[Any], segment: str | int | None, label: str, numbers: list[Any]
) -> int:
    """Return which segment was asked for: by name, ignoring case and spaces, or by number."""
    listed = ", ".join(f"'{name}'" for name in names)
    if segment is None:
        if len(names) == 1:
            return 0
        raise InputError(
            f"There are several segments in {label}: {listed}. Choose one with --segment."
        )

    def plain(name: str) -> str:
        return "".join(name.split()).casefold()

    if names.count(str(segment)) == 1:
        return names.index(str(segment))
    for accepted in (str(segment), *str(segment).split(",")):
        matches = [index for index, name in enumerate(names) if plain(name) == plain(accepted)]
        if len(matches) > 1:
            raise InputError(
                f"Several segments of {label} are called '{accepted}': {listed}. Rename one."
            )
        if matches:
            return matches[0]
    if str(segment).isdecimal() and numbers.count(int(segment)) == 1:
        return numbers.index(int(segment))
    raise InputError(f"There is no segment '{segment}' in {label}; it holds {listed}.")


def _labels_in(labels: Array, label: str) -> Array:
    highest = labels.max()
    if highest > 0 and np.count_nonzero(labels == highest) == np.count_nonzero(labels):
        return np.array([highest])
    marked = labels[labels != 0]
    marked = marked[np.isfinite(marked)]
    if not marked.size:
        raise InputError(f"There is no voxel in {label}: it is empty.")
    present = np.unique(marked)
    if len(present) > 1 and (present % 1).any():
        raise InputError(
            f"There are fractional values in {label}, from {present[0]:g} to {present[-1]:g}. "
            "Choose where to cut them with --mask-threshold."
        )
    return present


def _choose_label(labels: Array, segment: str | int | None, label: str) -> Any:
    present = _labels_in(labels, label)
    listed = ", ".join(f"{value:g}" for value in present[:12]) + (", ..." * (len(present) > 12))
    if segment is None:
        if len(present) == 1:
            return present[0]
        raise InputError(
            f"There are {len(present)} labels in {label}: {listed}. Choose one with --segment, "
            "or check that the image and the mask are not swapped."
        )
    for accepted in str(segment).split(","):
        if accepted.strip().isdecimal() and int(accepted) in present:
            return int(accepted)
    raise InputError(f"There is no label '{segment}' in {label}; it holds {listed}.")
