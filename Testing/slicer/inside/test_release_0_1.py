"""A scene that release 0.1 saved opens whole. Its files are frozen, and never regenerated."""

import json

import numpy as np
import pytest
import slicer

from Testing.slicer.inside.helpers import LAYOUTS, shown_map, values_of
from Testing.support import ROOT

FOLDER = ROOT / "Testing/formats/format_1/scene"
CONTENTS = json.loads((FOLDER / "contents.json").read_text())


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_the_scene_opens_whole(user, tmp_path, is_saved_again):
    user.open_scene(FOLDER / "scene.mrb")
    if is_saved_again:
        user.save_and_reopen(tmp_path)
    for name, total in CONTENTS["sums"].items():
        if not name.startswith("Decision term"):
            assert np.nansum(values_of(slicer.util.getNode(name)), dtype=float) == pytest.approx(
                total
            )
    assert [user.text(f"row{place}.kind") for place in range(3)] == ["PET", "CT", "T1"]
    assert (user.text("roi"), user.text("segment"), user.find("radius").value) == (
        "GTV",
        "Tumour",
        1,
    )
    assert (dict(user.rows("mapTable")), user.text("mapsWarning")) == (CONTENTS["maps"], "")
    assert [[int(number), *rest] for number, *rest in user.rows("sphereTable")] == CONTENTS[
        "spheres"
    ]
    assert (user.text("normalisation"), user.find("biasCorrection").checked) == (
        "Fat reference",
        True,
    )

    decision = slicer.util.getNode("Decision map")
    assert user.layout == LAYOUTS.SlicerLayoutTwoOverTwoView
    assert shown_map(user) is decision
    assert CONTENTS["summary"].items() <= user.logic.summaryOf(decision).items()
    assert user.logic.contributionsAt(decision, CONTENTS["position"]) == CONTENTS["terms"]
    assert (user.text("card.probability"), user.text("card.warning")) == ("0.98", "")
    assert "no verdict" in user.text("card.verdict")

    user.click_row("mapTable", "glcm_Contrast")
    assert shown_map(user).GetName() == "PET glcm_Contrast"
    user.erase_half(slicer.util.getNode("GTV"))
    assert user.logic.isOutOfDate(decision)
