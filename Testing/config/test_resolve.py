"""What the user states, what a preset says and what an image's name implies."""

import pickle

import pytest

import VoxelRadiomicsLib as vr
from VoxelRadiomicsLib.config.modalities import modality_of_name
from VoxelRadiomicsLib.config.presets import PRESETS
from VoxelRadiomicsLib.config.resolve import KnownImage, resolve

CT = KnownImage(name="CT")


@pytest.mark.parametrize(
    ("name", "modality"),
    [
        ("PET", "pet"),
        ("PET_post", "pet"),
        ("pet2", "pet"),
        ("CT2", "ct"),
        ("MR", "mr"),
        ("MRI baseline", "mr"),
        ("MR_T1", "mr"),
        ("T2", "mr"),
        ("T1post", "mr"),
        ("scan", None),
        ("post_PET", None),
        ("CT_PET", None),
    ],
)
def test_a_name_has_the_modality_that_it_starts_with(name, modality):
    assert modality_of_name(name) == modality


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("options", [{"spacing": 2}, {"masked": True}, {"radius": 2}, {}])
def test_settings_and_their_options_mean_the_same(preset, options):
    as_settings = resolve(vr.Settings(**options), preset=preset, known=CT)
    assert as_settings == resolve(options, preset=preset, known=CT)
    assert all(getattr(as_settings, name) == value for name, value in options.items())


def test_what_is_not_stated_comes_from_the_preset():
    settings = resolve(vr.Settings(spacing=2), preset="decision-map-paper", known=CT)
    assert (settings.radius, settings.conventions) == (4, "pyradiomics")
    assert (settings.spacing, settings.range) == (2, (-230, 600))


def test_a_modality_given_later_brings_its_grid_and_bins():
    assert vr.Settings().with_options(modality="ct") == vr.Settings(modality="ct")
    settings = vr.Settings(modality="pet", spacing=2).with_options(modality="ct")
    assert (settings.spacing, settings.bin_width, settings.bin_origin) == (2, 10, -1000)


def test_settings_remember_what_was_stated_in_another_process():
    settings = vr.Settings(masked=True, modality="pet")
    assert pickle.loads(pickle.dumps(settings)).stated == {"masked": True, "modality": "pet"}


@pytest.mark.parametrize("normalisation", ["fat", "zscore", "image"])
def test_normalised_mri_gets_the_same_bins_alone_and_in_a_study(normalisation):
    alone = vr.Settings(modality="mr", normalisation=normalisation)
    known = KnownImage(name="T1", in_cohort=True)
    in_study = resolve({"normalisation": normalisation}, preset="decision-map", known=known)
    assert alone.bin_count == in_study.bin_count == 128
    assert vr.Settings(modality="mr").bin_count == 32
