"""A channel is one image in one region, with its settings. Columns and partial maps name one."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.measuring.regions import TUMOUR, RegionRule, Ring


@dataclass(frozen=True)
class Channel:
    """One image in one region."""

    image: str
    """The image's name in the cohort table, such as "PET"."""
    settings: Settings
    region: RegionRule = TUMOUR

    @property
    def name(self) -> str:
        """The start of its columns' names."""
        return self.image + self.region.suffix


@dataclass(frozen=True)
class Channels:
    """The channels of a study or a model, those that best show anatomy first."""

    members: tuple[Channel, ...] = ()
    lead: str | None = None
    """The channel whose ROI gives shape, volume and the outline of the fused map."""

    def __iter__(self) -> Iterator[Channel]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, name: str) -> Channel:
        return {channel.name: channel for channel in self.members}[name]

    @property
    def names(self) -> list[str]:
        """The channels' names."""
        return [channel.name for channel in self.members]

    @property
    def leading(self) -> Channel:
        """The channel that `lead` names."""
        if self.lead is None:
            raise LookupError("There are no channels, so none leads.")
        return self[self.lead]

    @property
    def by_image(self) -> dict[str, Settings]:
        """The settings with which each image is read."""
        return {channel.image: channel.settings for channel in self.members}

    def first_of(self, modality: str) -> Channel | None:
        """Return the tumour's first channel of a modality, if there is one."""
        for channel in self.members:
            if channel.settings.modality == modality and channel.region == TUMOUR:
                return channel
        return None

    def of_images(self, images: Collection[str]) -> "Channels":
        """Return the channels of some images. If the lead is not among them, the first leads."""
        kept = tuple(channel for channel in self.members if channel.image in images)
        names = [channel.name for channel in kept]
        if self.lead in names:
            return Channels(kept, self.lead)
        return Channels(kept, names[0] if names else None)

    def with_rings(self, width_mm: float) -> "Channels":
        """Return these, and after them the ring around each one's ROI."""
        rings = (replace(own, region=Ring(width_mm, own.settings.modality)) for own in self.members)
        return Channels((*self.members, *rings), self.lead)

    def with_options(self, only: str | None = None, **options: Any) -> "Channels":
        """Return these with further settings for every channel, or `only` for one image's."""
        members = tuple(
            replace(channel, settings=channel.settings.with_options(**options))
            if only in (None, channel.image)
            else channel
            for channel in self.members
        )
        return Channels(members, self.lead)
