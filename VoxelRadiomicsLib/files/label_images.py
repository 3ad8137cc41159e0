"""Masks that are images: plain labels, probabilities, or the named segments that Slicer saves."""

from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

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
        self.label = label
        self._named = _named_segments(opened.image, label)
        self._layers: dict[int, OpenedImage] = {}
        self.volume = self._layer(0)
        """The first layer, which lies where all do."""

    @cached_property
    def listed(self) -> list[Segment]:
        """The named segments, or else the labels that are present."""
        if not self._named:
            return [Segment(f"{label:.10g}", label) for label in self._values_by_label]
        layers = {layer for _, layer, _ in self._named}
        present = {layer: _values_in(self._array(layer)) for layer in layers}
        return [Segment(name, value, value in present[layer]) for name, layer, value in self._named]

    def voxels(self, request: str | int | None, threshold: float | None) -> Array:
        """Return which voxels of `volume` were asked for."""
        if threshold is not None and request is not None and not self._named:
            raise InputError(f"Give either a segment or a threshold for {self.label}, not both.")
        if threshold is not None and request is None:
            stored = self._opened.as_volume(self.label).image
            voxels = sitk.GetArrayViewFromImage(stored) >= threshold
        else:
            chosen = self._chosen(request)
            voxels = reduce(np.logical_or, (self._array(layer) == value for layer, value in chosen))
        if not voxels.any():
            raise EmptyMask(f"The chosen part of {self.label} is empty: it has no voxel.")
        return np.asarray(voxels)

    def _chosen(self, request: str | int | None) -> list[tuple[int, float]]:
        """Return the layer and the stored value of each part that was asked for."""
        if not self._named:
            self._refuse_unchosen(request)
        chosen = choose_segments(self.listed, request, self.label)
        if self._named:
            return [self._named[self.listed.index(segment)][1:] for segment in chosen]
        return [(0, value) for own in chosen for value in self._values_by_label[own.number]]

    def _refuse_unchosen(self, request: str | int | None) -> None:
        if request is None and len(self.listed) > 1:
            listed = first_few([segment.name for segment in self.listed], _MOST_LISTED)
            raise InputError(
                f"There are {len(self.listed)} labels in {self.label}: {listed}. Choose one with "
                "--segment, unite some as in 1+2, or check that the image and the mask are not "
                "swapped."
            )

    def _layer(self, layer: int) -> OpenedImage:
        if layer not in self._layers:
            opened = self._opened
            count = opened.image.GetNumberOfComponentsPerPixel()
            if self._named and count > 1:
                if layer >= count:
                    raise InputError(f"There is no layer {layer} in {self.label}. Save it again.")
                opened = replace(opened, image=sitk.VectorIndexSelectionCast(opened.image, layer))
            self._layers[layer] = opened.as_volume(self.label)
        return self._layers[layer]

    def _array(self, layer: int) -> Array:
        return np.asarray(sitk.GetArrayViewFromImage(self._layer(layer).image))

    @cached_property
    def _values_by_label(self) -> dict[Any, list[float]]:
        """The stored values that stand for each label. A scale leaves them only near it."""
        values = _values_in(self._array(0))
        if not values.size:
            raise EmptyMask(f"There is no voxel in {self.label}: it is empty.")
        labels = np.rint(values.astype(float))
        if labels.any() and np.abs(values - labels).max() <= _SCALED_LABEL:
            return {int(own): list(values[labels == own]) for own in np.unique(labels) if own}
        if len(values) > 1:
            raise InputError(
                f"There are fractional values in {self.label}, from {values[0]:g} to "
                f"{values[-1]:g}. Choose where to cut them with --mask-threshold."
            )
        return {values.item(): list(values)}


def _values_in(array: Array) -> Array:
    """Return the finite values other than 0, rising."""
    highest = array.max()
    if highest > 0 and np.count_nonzero(array == highest) == np.count_nonzero(array):
        return np.array([highest])
    marked = array[array != 0]
    return np.unique(marked[np.isfinite(marked)])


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
