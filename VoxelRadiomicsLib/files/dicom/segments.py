"""DICOM masks: contours (RTSTRUCT) and labelled frames (SEG)."""

import os
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk

from VoxelRadiomicsLib.files.dicom.contours import fill_contours
from VoxelRadiomicsLib.files.dicom.series import (
    FRAME_OF_REFERENCE,
    SERIES,
    read_header,
    volume_and_grid,
)
from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.runtime.errors import InputError

MASK_MODALITIES = ("RTSTRUCT", "SEG")


class Segments:
    """The named segments of one RTSTRUCT or SEG file."""

    def __init__(self, header: pydicom.Dataset) -> None:
        self._header, self._is_seg = header, header.Modality == "SEG"
        if self._is_seg:
            listed = [
                (s.get("SegmentLabel"), s.SegmentNumber, header.get("FrameOfReferenceUID"))
                for s in header.SegmentSequence
            ]
        else:
            listed = [
                (r.get("ROIName"), r.ROINumber, r.get("ReferencedFrameOfReferenceUID"))
                for r in header.get("StructureSetROISequence", ())
            ]
        self.names = [str(name or number) for name, number, _ in listed]
        self.numbers = [int(number) for _, number, _ in listed]
        self.frames = [str(frame or "") for _, _, frame in listed]
        """Each segment's frame of reference."""

    @property
    def source_series(self) -> set[str]:
        """The series that the segments were drawn on."""
        references = self._header.get("ReferencedSeriesSequence") or [
            series
            for frame in self._header.get("ReferencedFrameOfReferenceSequence", ())
            for study in frame.get("RTReferencedStudySequence", ())
            for series in study.get("RTReferencedSeriesSequence", ())
        ]
        return {str(series.get("SeriesInstanceUID")) for series in references}

    def read(
        self, index: int, image: sitk.Image | None, threshold: float | None
    ) -> tuple[Array, Grid]:
        """Return one segment's voxels and their grid."""
        frame, series = (
            image.GetMetaData(key) if image is not None and image.HasMetaDataKey(key) else ""
            for key in (FRAME_OF_REFERENCE, SERIES)
        )
        if frame and self.frames[index] and frame != self.frames[index]:
            raise InputError(
                f"The segment '{self.names[index]}' was drawn in another frame of reference than "
                "the "
                "image's, so their positions are unrelated. "
                "Use the image that it was drawn on, or register them."
            )
        if self._is_seg:
            return self._frames(self.numbers[index], threshold)
        if image is None:
            raise InputError("Contours can only be filled on an image's grid. Give the image too.")
        contours = self._contours()
        if not contours.get(self.numbers[index]):
            raise InputError(
                f"The structure '{self.names[index]}' is empty: it has no closed contour."
            )
        return fill_contours(
            contours[self.numbers[index]], Grid.of(image), series in self.source_series
        )

    def _contours(self) -> dict[int, list[Array]]:
        return {
            int(roi.ReferencedROINumber): [
                np.array(contour.ContourData, float).reshape(-1, 3)
                for contour in roi.get("ContourSequence", ())
                if contour.ContourGeometricType.startswith("CLOSED")
            ]
            for roi in self._header.get("ROIContourSequence", ())
        }

    def _frames(self, number: int, threshold: float | None) -> tuple[Array, Grid]:
        import highdicom

        try:
            segmentation = highdicom.seg.segread(str(self._header.filename))
            shares, grid = volume_and_grid(segmentation.get_volume(segment_numbers=[number]))
        except (RuntimeError, ValueError, AttributeError, LookupError) as error:
            raise InputError(
                f"Cannot place the frames of '{self._header.filename}': {error}"
            ) from error
        if threshold is None and (shares % 1).any():
            raise InputError(
                "The segment has fractional values, from 0 to 1. "
                "Choose where to cut them with --mask-threshold."
            )
        return shares >= (threshold or 1), grid


def open_segments(source: str | os.PathLike[str]) -> Segments:
    """Open an RTSTRUCT or SEG file, or the only one in a folder."""
    path = Path(source)
    files = [path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*")))
    headers = [h for h in map(read_header, files) if h and h.get("Modality") in MASK_MODALITIES]
    if len(headers) != 1:
        found = ", ".join(f"'{header.filename}'" for header in headers) or "none"
        raise InputError(
            f"A DICOM mask is one RTSTRUCT or SEG file, but at '{path}' there are: {found}."
        )
    return Segments(headers[0])
