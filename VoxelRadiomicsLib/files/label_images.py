"""Masks that are images: plain labels, probabilities, or the named segments that Slicer saves."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.files.opened import OpenedImage
from VoxelRadiomicsLib.files.segment_choice import Segment, choose_segments
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.images.masks import EmptyMask
from VoxelRadiomicsLib.runtime.errors import InputError, first_few

_SCALED_LABEL = 0.05
"""How far from a whole number a label may lie when it was stored with a scale."""
_MOST_LISTED = 12


class LabelImage:
    """One mask image, with all its segments."""

    def __init__(self, opened: OpenedImage, label: str) -> None:
        self._opened = opened
        self._label = label
        self._named = _named_segments(opened.image, label)
        self.volume = self._layer(0)
        """The first layer, which lies where all do."""

    @cached_property
    def listed(self) -> list[Segment]:
        """The named segments, or else the labels that are present."""
        if not self._named:
            return [Segment(f"{value:.10g}", value) for value in self._present.tolist()]
        return [
            Segment(name, value, bool(self._marked(layer, value).any()))
            for name, layer, value in self._named
        ]

    def voxels(self, request: str | int | None, threshold: float | None) -> Array:
        """Return which voxels of `volume` were asked for."""
        if threshold is not None and request is not None and not self._named:
            raise InputError(f"Give either a segment or a threshold for {self._label}, not both.")
        if threshold is not None and request is None:
            stored = self._opened.as_volume(self._label).image
            voxels = sitk.GetArrayViewFromImage(stored) >= threshold
        elif self._named:
            chosen = choose_segments(self.listed, request, self._label)
            places = [self.listed.index(segment) for segment in chosen]
            voxels = np.any([self._marked(*self._named[place][1:]) for place in places], axis=0)
        else:
            self._refuse_unchosen(request)
            first, *rest = choose_segments(self.listed, request, self._label)
            voxels = self._labels == first.number
            for segment in rest:
                voxels |= self._labels == segment.number
        if not voxels.any():
            raise EmptyMask(f"The chosen part of {self._label} is empty: it has no voxel.")
        return np.asarray(voxels)

    def _refuse_unchosen(self, request: str | int | None) -> None:
        if request is None and len(self.listed) > 1:
            listed = first_few([segment.name for segment in self.listed], _MOST_LISTED)
            raise InputError(
                f"There are {len(self.listed)} labels in {self._label}: {listed}. Choose one with "
                "--segment, unite some as in 1+2, or check that the image and the mask are not "
                "swapped."
            )

    def _layer(self, layer: int) -> OpenedImage:
        opened = self._opened
        layers = opened.image.GetNumberOfComponentsPerPixel()
        if self._named and layers > 1:
            if not 0 <= layer < layers:
                raise InputError(f"There is no layer {layer} in {self._label}. Save it again.")
            opened = replace(opened, image=sitk.VectorIndexSelectionCast(opened.image, layer))
        return opened.as_volume(self._label)

    def _marked(self, layer: int, value: int) -> Array:
        image = (self._layer(layer) if layer else self.volume).image
        return np.asarray(sitk.GetArrayViewFromImage(image) == value)

    @cached_property
    def _labels(self) -> Array:
        """The stored values, made whole if they are only near whole numbers."""
        stored = sitk.GetArrayViewFromImage(self.volume.image)
        if stored.dtype.kind != "f":
            return stored
        whole = np.rint(stored)
        with np.errstate(invalid="ignore"):
            is_fractional = (np.abs(stored - whole) > _SCALED_LABEL).any()
        return stored if is_fractional or not whole.any() else np.asarray(whole)

    @cached_property
    def _present(self) -> Array:
        labels = self._labels
        highest = labels.max()
        if highest > 0 and np.count_nonzero(labels == highest) == np.count_nonzero(labels):
            return np.array([highest])
        marked = labels[labels != 0]
        present = np.unique(marked[np.isfinite(marked)])
        if not present.size:
            raise EmptyMask(f"There is no voxel in {self._label}: it is empty.")
        if len(present) > 1 and (present % 1).any():
            raise InputError(
                f"There are fractional values in {self._label}, from {present[0]:g} to "
                f"{present[-1]:g}. Choose where to cut them with --mask-threshold."
            )
        return present


def _named_segments(image: sitk.Image, label: str) -> list[tuple[str, int, int]]:
    """Return the name, layer and label of each segment in a file that Slicer saved."""

    def number(key: str, default: int) -> int:
        text = image.GetMetaData(key) if image.HasMetaDataKey(key) else str(default)
        if not text.strip().isdecimal():
            raise InputError(
                f"The field {key} of {label} is '{text}', not a number. Save it again."
            )
        return int(text)

    segments: list[tuple[str, int, int]] = []
    while image.HasMetaDataKey((prefix := f"Segment{len(segments)}_") + "Name"):
        # Early versions of the format gave each segment a layer of its own, with label 1.
        layer = number(prefix + "Layer", len(segments))
        segments.append(
            (image.GetMetaData(prefix + "Name"), layer, number(prefix + "LabelValue", 1))
        )
    return segments
