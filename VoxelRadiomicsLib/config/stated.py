"""What the user stated for a whole job: for every image, for single images, and for the study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from VoxelRadiomicsLib.config.resolve import KnownImage, resolve
from VoxelRadiomicsLib.config.settings import IMAGE_KEYS, Settings, merged
from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.runtime.errors import InputError


@dataclass(frozen=True)
class Stated:
    """Only what the user stated, so that presets and modalities can fill in the rest."""

    common: dict[str, Any] = field(default_factory=dict)
    """Settings for every image."""
    images: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Settings by image, which win over the common ones."""
    study: dict[str, Any] = field(default_factory=dict)

    def overridden(self, options: Mapping[str, Any]) -> "Stated":
        """Return these with options, such as a command's, that win over all of them."""
        given = {key: value for key, value in options.items() if value is not None}
        of_images = {key: value for key, value in given.items() if key in IMAGE_KEYS}
        of_study = {key: value for key, value in given.items() if key not in IMAGE_KEYS}
        return Stated(
            common=merged(self.common, of_images),
            images={name: merged(own, of_images) for name, own in self.images.items()},
            study=self.study | of_study,
        )

    def study_options(self) -> StudyOptions:
        """Return the study's options, with its preset applied."""
        return StudyOptions.of(self.study | {"threads": self.common.get("threads")})

    def for_one_image(self, known: KnownImage | None = None) -> Settings:
        """Return the settings of a lone image, refusing those that only a study could use."""
        unused = list(self.study)
        if self.images:
            unused.append("images")
        if unused:
            raise InputError(f"The settings have keys that only a study uses: {', '.join(unused)}.")
        return resolve(self.common, known=known)
