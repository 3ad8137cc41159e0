"""From what the user stated to an image's settings, alike for Python, the command and Slicer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from VoxelRadiomicsLib.config.catalogue import RAW_INTENSITY_FEATURES, family_of
from VoxelRadiomicsLib.config.modalities import MODALITIES, modality_of_name
from VoxelRadiomicsLib.config.presets import PRESETS
from VoxelRadiomicsLib.config.settings import Settings, merged
from VoxelRadiomicsLib.config.values import one_of
from VoxelRadiomicsLib.runtime.names import plain


@dataclass(frozen=True, kw_only=True)
class KnownImage:
    """What an image and its files tell, without the user stating it."""

    name: str = ""
    """Such as "PET_post"."""
    tagged_modality: str | None = None
    """The modality by its DICOM tags, which counts before the name."""
    has_fat: bool = False
    has_body: bool = False
    in_cohort: bool = False

    @property
    def modality(self) -> str | None:
        """The modality by the tags, or else by the name."""
        return self.tagged_modality or modality_of_name(self.name)

    def implied(self) -> dict[str, Any]:
        """Return the settings that follow from all this."""
        implied: dict[str, Any] = {"modality": self.modality}
        if self.has_fat:
            implied["normalisation"] = "fat"
        elif plain(self.name).startswith("t2fs"):
            # Its fat is suppressed, so the decision-map paper scales it by the tumour.
            implied["normalisation"] = "zscore"
        # Fat is a reference across patients only once the bias field is gone.
        if self.has_body or (self.has_fat and self.in_cohort):
            implied["bias_correction"] = True
        return implied


def resolve(
    *stated: Settings | Mapping[str, Any] | None,
    preset: str | None = None,
    known: KnownImage | None = None,
    as_candidates: bool = False,
    keeps_costly: bool = False,
) -> Settings:
    """Return an image's settings.

    Each of these wins over those before it: the modality's defaults, the preset, what is known of
    the image, and what the user stated.

    Args:
        stated: Settings or their options. Later ones win, and only what each states counts.
        preset: A preset's name.
        known: What the image's name and files tell.
        as_candidates: Whether a study's model will choose among the maps. Unless the user names
            the features, those that would mislead it, and the preset's costly ones, are left out.
        keeps_costly: Whether the costly ones stay, because the user fixes the model's features.

    >>> resolve({"spacing": 2}, preset="decision-map", known=KnownImage(name="CT2")).bin_width
    10.0
    """
    users = merged(*(stated_in(layer) for layer in stated))
    options = merged((known or KnownImage()).implied(), users)
    costly: tuple[str, ...] = ()
    if preset:
        modality = one_of("modality", options.get("modality"), tuple(MODALITIES))
        chosen = PRESETS[one_of("preset", preset, tuple(PRESETS))]
        options = merged(chosen.for_image(modality), options)
        if not keeps_costly:
            costly = chosen.costly_maps
    settings = Settings.from_dict(options)
    if as_candidates and "features" not in users:
        return _with_candidate_features(settings, costly)
    return settings


def stated_in(given: Settings | Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Return the options that the user stated, in whichever form they came."""
    if isinstance(given, Settings):
        return given.stated
    return given or {}


def _with_candidate_features(settings: Settings, costly: tuple[str, ...]) -> Settings:
    kept = [name for name in settings.maps if name not in costly]
    if settings.modality == "mr" and settings.normalisation == "none":
        # Raw MRI intensities measure the scanner's gain.
        kept = [
            name
            for name in kept
            if name not in RAW_INTENSITY_FEATURES and family_of(name) != "filter"
        ]
    if len(kept) == len(settings.maps):
        return settings
    return settings.with_options(features=kept)
