"""Reading the chosen segments of a mask file, and placing them on an image."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.files.images import ImageLike, is_dicom, label_of, open_stored
from VoxelRadiomicsLib.files.label_images import LabelImage
from VoxelRadiomicsLib.files.mask_headers import refuse_doubtful_header
from VoxelRadiomicsLib.files.opened import OpenedImage
from VoxelRadiomicsLib.files.segment_choice import Segment, choose_segments
from VoxelRadiomicsLib.files.segment_choice import match_segment as match_segment
from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.images.masks import Mask, align, union
from VoxelRadiomicsLib.images.slices import SlicedMask
from VoxelRadiomicsLib.runtime.errors import InputError

if TYPE_CHECKING:
    from VoxelRadiomicsLib.files.dicom.segments import Segments

MaskFile: TypeAlias = "Segments | LabelImage"


@dataclass(frozen=True)
class Drawn:
    """The chosen segments, where their file puts them."""

    parts: list[Mask | SlicedMask]
    notes: tuple[str, ...] = ()

    def corners(self) -> Array:
        """Return positions that span them all."""
        return np.concatenate([part.corners() for part in self.parts])

    def aligned(self, image: Grid, shifts: Array | None = None) -> Mask:
        """Return their union on a part of an image's grid. `shifts` are a straightened image's."""
        masks = []
        for part in self.parts:
            if isinstance(part, SlicedMask) or shifts is not None:
                part = SlicedMask.of(part).sampled(image, shifts)
            masks.append(align(part, image))
        return union(masks)


def open_mask(source: ImageLike) -> MaskFile:
    """Open a label image, .seg.nrrd, RTSTRUCT or SEG. Its `listed` are its segments."""
    dicom = dicom_segments(source)
    return dicom or LabelImage(open_stored(source, "mask"), label_of(source, "mask"))


def dicom_segments(source: ImageLike) -> "Segments | None":
    """Open an RTSTRUCT or SEG file, or return None for any other kind of mask."""
    if not is_dicom(source):
        return None
    from VoxelRadiomicsLib.files.dicom.segments import open_segments

    return open_segments(source)


def read_drawn(
    file: MaskFile,
    image: OpenedImage | None,
    segment: str | int | None = None,
    threshold: float | None = None,
    header: str | None = None,
) -> Drawn:
    """Read the chosen segments of an open mask.

    Args:
        file: The mask.
        image: The volume that it is for. Contours need one.
        segment: As the setting of that name.
        threshold: As the setting mask_threshold.
        header: As the setting mask_header.
    """
    if isinstance(file, LabelImage):
        return Drawn([_placed(file, file.voxels(segment, threshold), image, header)])
    chosen = choose_segments(file.listed, segment, label_of(file.path, "mask"))
    drawings = [file.read(own, image, threshold) for own in chosen]
    notes = [note for drawing in drawings for note in drawing.notes]
    if segment is None:
        notes += _skipped(file.listed)
    return Drawn([drawing.mask for drawing in drawings], tuple(dict.fromkeys(notes)))


def _placed(
    labels: LabelImage, voxels: Array, image: OpenedImage | None, header: str | None
) -> Mask | SlicedMask:
    """Return a label image's chosen voxels, where its own header or the image's puts them."""
    placed = labels.volume
    if image is not None and header == "image":
        _refuse_other_shape(placed.image, image.image, labels.label)
        placed = image
    elif image is not None and placed.is_2d and image.image.GetDepth() == 1:
        placed = _in_the_plane_of(placed, image)
    if image is not None and header is None:
        refuse_doubtful_header(placed, voxels, image, labels.label)
    if placed.uneven is not None:
        return SlicedMask(voxels, placed.uneven)
    return Mask(voxels, Grid.of(placed.image)).cropped()


def read_mask(
    source: ImageLike,
    segment: str | int | None = None,
    threshold: float | None = None,
    drawn_on: sitk.Image | None = None,
    header: str | None = None,
) -> Mask:
    """Read the chosen segments of a mask file, cropped, on their own grid if they have one.

    A sole segment needs no name. Contours are filled for the image that they are `drawn_on`.
    """
    image = None if drawn_on is None else OpenedImage(drawn_on)
    masks = []
    for part in read_drawn(open_mask(source), image, segment, threshold, header).parts:
        if isinstance(part, SlicedMask):
            part = part.sampled(part.slices.finest() if drawn_on is None else Grid.of(drawn_on))
        masks.append(part)
    return union(masks)


def _skipped(segments: list[Segment]) -> list[str]:
    names = ", ".join(f"'{own.name}'" for own in segments if not own.has_volume)
    return [f"These parts of the mask have no volume, and are skipped: {names}."] if names else []


def _refuse_other_shape(mask: sitk.Image, image: sitk.Image, label: str) -> None:
    if mask.GetSize() != image.GetSize():
        raise InputError(
            f"The image's header cannot be copied to {label}, whose size is {mask.GetSize()} "
            f"against {image.GetSize()}. Leave out --mask-header."
        )


def _in_the_plane_of(mask: OpenedImage, image: OpenedImage) -> OpenedImage:
    """A 2D mask has no height or thickness of its own, so it takes those of a lone slice."""
    volume = sitk.Image(mask.image)
    volume.SetOrigin((*volume.GetOrigin()[:2], image.image.GetOrigin()[2]))
    volume.SetSpacing((*volume.GetSpacing()[:2], image.image.GetSpacing()[2]))
    return OpenedImage(volume)
