"""A result is greyed when anything that it came from changes, or another case is chosen."""

import numpy as np
import pytest
import slicer

from Testing.slicer.inside.helpers import (
    LAYOUTS,
    YELLOW,
    assert_shown,
    choose_small_case,
    oblique_files,
    shown_map,
    turned,
    values_of,
)


def edit_the_roi(user, volume, roi):
    user.erase_half(roi)


def edit_the_image(user, volume, roi):
    values_of(volume)[0, 0, 0] += 1
    slicer.util.arrayFromVolumeModified(volume)


def move_the_image_alone(user, volume, roi):
    turned(volume)


def harden_both(user, volume, roi):
    turned(volume, roi)
    volume.HardenTransform()
    roi.HardenTransform()


def delete_the_roi(user, volume, roi):
    slicer.mrmlScene.RemoveNode(roi)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (edit_the_roi, "the ROI has changed"),
        (edit_the_image, "its image has changed"),
        (move_the_image_alone, "the ROI has changed"),
        (harden_both, "its image has been moved"),
        (delete_the_roi, "the ROI has changed"),
    ],
)
def test_a_change_greys_the_map_and_its_table(user, tmp_path, change, reason):
    volume, roi, _ = choose_small_case(user, tmp_path)
    user.click("computeButton")
    assert not user.is_greyed("mapTable")
    change(user, volume, roi)
    user.settle()
    assert user.text("mapsWarning") == f"Out of date: {reason}."
    assert user.is_greyed("mapTable")
    assert user.text("shownResult").endswith("(out of date)")
    assert shown_map(user).GetName().endswith("(out of date)")
    assert np.ptp(user.views()[-1].pixels()[:100], axis=2).mean() < 3
    assert shown_map(user).GetDisplayNode().GetColorNode().GetName() == "VoxelRadiomics grey"


def test_undoing_a_change_or_computing_again_ends_the_greying(user, tmp_path):
    _, roi, hot = choose_small_case(user, tmp_path)
    user.click("computeButton")
    turned(roi)
    user.settle()
    assert np.ptp(user.views()[-1].colour_at(hot)) == 0
    roi.SetAndObserveTransformNodeID(None)
    user.settle()
    assert_shown(user, hot, YELLOW)
    whole = np.isfinite(values_of(shown_map(user))).sum()
    user.erase_half(roi)
    user.click("computeButton")
    assert not user.text("mapsWarning")
    assert np.isfinite(values_of(shown_map(user))).sum() < 0.7 * whole
    assert user.offered("shownResult") == ["Images only", "Features, radius 1: scan"]


def test_maps_follow_their_image_under_a_transform(user, tmp_path):
    volume, roi, hot = choose_small_case(user, tmp_path)
    user.click("computeButton")
    moved = (turned(volume, roi) @ [*hot, 1])[:3]
    user.settle()
    user.views()[-1].slice.JumpSliceByCentering(*moved)
    assert_shown(user, moved, YELLOW)
    assert not user.text("mapsWarning")


def test_other_settings_or_another_case_grey_the_table(user, tmp_path):
    choose_small_case(user, tmp_path, "first")
    user.click("computeButton")
    user.set_all({"radius": 2})
    assert user.text("mapsWarning") == "Made with other settings than the present ones."
    assert user.text("madeWith") == "first: radius 1, the image's own voxels, 32 bins"
    second, _, _ = choose_small_case(user, tmp_path, "second", seed=1)
    assert user.text("mapsWarning") == "This is of first, not of the image and ROI above."
    assert user.is_greyed("mapTable")
    assert {view.layers for view in user.views()} == {(second, None)}
    user.set_all({"shownResult": "Features, radius 1: first"})
    assert (user.text("row0.volume"), user.text("roi")) == ("first", "first ROI")
    assert not user.is_greyed("mapTable")


def test_a_newly_loaded_image_is_not_shown_under_the_last_map(user, tmp_path):
    choose_small_case(user, tmp_path)
    user.click("computeButton")
    second = user.load(oblique_files(tmp_path, seed=1)[0], "second")
    user.settle()
    assert user.layout == LAYOUTS.SlicerLayoutFourUpView
    assert {view.layers for view in user.views()} == {(second, None)}
    assert user.text("shownResult") == "Images only"


def test_a_probability_does_not_stay_under_the_next_patients_name(user):
    user.click("demoButton")
    user.click("applyButton")
    assert not user.is_greyed("card.probability")
    user.click("demoButton")
    assert user.text("row0.volume") == "Demo PET_1"
    assert user.is_greyed("card.probability")
    assert user.is_greyed("groupTable")
    assert user.text("card.warning").startswith("This is of Demo PET, Demo CT, not of")
