"""Measuring one patient for a study, and keeping the result in the cache."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.measuring.channels import Channel, Channels
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.measuring.poolings import measure
from VoxelRadiomicsLib.measuring.scan_set import ScanSet
from VoxelRadiomicsLib.runtime.cache import Entry, file_digest, mark_used, replacing


@dataclass
class Measurements:
    """All that has been measured of one channel of one patient. The lead's include shape."""

    values: dict[Column, float] = field(default_factory=dict)
    undefined: dict[str, int] = field(default_factory=dict)
    """By feature, the voxels at which it is undefined."""
    counts: dict[str, int] = field(default_factory=dict)
    """The voxels used, left out and clipped."""

    def update(self, other: "Measurements") -> None:
        """Add what was measured later."""
        self.values |= other.values
        self.undefined |= other.undefined
        self.counts |= other.counts

    def to_json(self) -> dict[str, Any]:
        """Return these as the cache holds them."""
        values = [[column.kind, column.feature, value] for column, value in self.values.items()]
        return {"values": values, "undefined": self.undefined, "counts": self.counts}

    @classmethod
    def from_json(cls, content: Mapping[str, Any], channel: str) -> Self:
        """Return what `to_json` wrote, for a channel that may have had another name then."""
        values = {
            Column(kind, feature, None if kind == "shape" else channel): value
            for kind, feature, value in content["values"]
        }
        return cls(values, content["undefined"], content["counts"])


@dataclass(frozen=True)
class Measured:
    """What one task found."""

    by_channel: dict[str, Measurements]
    voxel_digest: str | None
    """The hash of the file of joint voxels, if one was asked for."""


def measure_patient(
    read: Callable[[Channels], Mapping[str, Scan]],
    channels: Channels,
    columns: Sequence[Column],
    voxel_file: Path | None,
    sweep_files: Mapping[str, Path] | None,
    threads: int | None,
) -> Measured:
    """Measure some columns and, given a file, save the joint voxels that words are made of."""
    channels = channels.with_options(threads=threads)
    scans = ScanSet(
        channels, read(channels), keeps_voxels=voxel_file is not None, sweep_files=sweep_files
    )
    values = measure(scans, columns)
    digest = None
    if voxel_file:
        with replacing(voxel_file) as draft:
            scans.joint.save(draft)
        digest = file_digest(voxel_file)
    by_channel = {
        name: Measurements(
            {column: value for column, value in values.items() if _owner(column, channels) == name},
            scans.undefined.get(name, {}),
            scans.counts.get(name, {}),
        )
        for name in channels.names
    }
    return Measured(by_channel, digest)


def _owner(column: Column, channels: Channels) -> str:
    return column.channel or channels.leading.name


class StoredMeasurements:
    """One patient's measurements in the cache. Each channel is stored apart from the others.

    Args:
        image_keys: By image, all that identifies its files.
    """

    def __init__(self, channels: Channels, image_keys: Mapping[str, Any]) -> None:
        def key_of(channel: Channel) -> list[Any]:
            # One entry gathers all the features that were ever asked for.
            settings = channel.settings.to_dict() | {"features": None}
            return [image_keys[channel.image], repr(channel.region), settings]

        self._channels = channels
        self._entries = {own.name: Entry("features", key_of(own), "measuring") for own in channels}
        self.by_channel: dict[str, Measurements] = {}
        for name, entry in self._entries.items():
            content = entry.read()
            found = Measurements.from_json(content, name) if content else Measurements()
            self.by_channel[name] = found
        joint_key = [
            [key_of(own), own.settings.maps, own.name == channels.lead] for own in channels
        ]
        self._voxel_digest = Entry("voxels", joint_key, "measuring")
        self.voxel_file = self._voxel_digest.path.with_suffix(".npy")

    @property
    def values(self) -> dict[Column, float]:
        """Every column that is known."""
        return {
            column: value
            for name, own in self.by_channel.items()
            for column, value in own.values.items()
            # A channel that led another study has a shape, which is not this study's.
            if _owner(column, self._channels) == name
        }

    def fetch_voxels(self, target: Path) -> bool:
        """Give a run its own joint voxels, which outlast the cache. Tell whether they are whole."""
        with suppress(OSError):
            _link(self.voxel_file, target)
            mark_used(self.voxel_file)
            return file_digest(target) == self._voxel_digest.read()
        return False

    def channels_of(self, columns: Sequence[Column]) -> Channels:
        """Return the channels that must be read to measure some columns."""
        owners = {_owner(column, self._channels) for column in columns}
        return self._channels.of_images({self._channels[name].image for name in owners})

    def add(self, measured: Measured, voxels: Path | None) -> None:
        """Store what a task found, and the `voxels` if it wrote them."""
        for name, found in measured.by_channel.items():
            self.by_channel[name].update(found)
            self._entries[name].write(self.by_channel[name].to_json())
        if voxels and measured.voxel_digest:
            with suppress(OSError):
                _link(voxels, self.voxel_file)
            self._voxel_digest.write(measured.voxel_digest)


def _link(source: Path, target: Path) -> None:
    """Give a file a second name or, on another disk, a copy."""
    with replacing(target) as draft:
        try:
            os.link(source, draft)
        except OSError:
            shutil.copyfile(source, draft)
