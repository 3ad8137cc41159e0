"""A model on one patient."""

import json

import numpy as np
import pandas as pd
import pytest
import slicer

from Testing.slicer.inside.helpers import (
    command,
    position_of,
    shown_map,
    values_of,
    visible_volumes,
)
from Testing.support import ROOT, array_of

DEMO_MODEL = ROOT / "VoxelRadiomics/Resources/Demo/model.json"


def test_a_model_gives_the_commands_numbers(user, study, tmp_path):
    table, results = study
    files = table.parent / "P03"
    model = results / "model.json"
    row = {"patient_id": "P", "mask": files / "mask.nrrd"}
    row |= {f"{name}_image": files / f"{name}_image.nrrd" for name in ("PET", "CT")}
    pd.DataFrame([row]).to_csv(tmp_path / "one.csv", index=False)
    command("predict", model, tmp_path / "one.csv", "--out", tmp_path / "out")
    expected = pd.read_csv(tmp_path / "out/predictions.csv").iloc[0]
    file = tmp_path / "out/maps/P/decision.nrrd"

    pet, ct = (user.load(row[f"{name}_image"], name) for name in ("PET", "CT"))
    pet_roi, ct_roi = (user.load(row["mask"], name, labels=True) for name in ("own", "shared"))
    user.set_all({"row0.volume": pet, "roi": ct_roi, "model": model})
    assert user.text("modelLabel") in ("Needs CT, PET.", "Needs PET, CT.")
    user.click("applyButton")
    assert "needs the image CT" in user.told()
    user.click("ownRois")
    user.set_all({"row0.ownRoi": pet_roi.GetName(), "row1.volume": ct})
    user.click("applyButton")
    decision = shown_map(user)
    np.testing.assert_allclose(values_of(decision), array_of(file), atol=1e-4)
    summary = user.logic.summaryOf(decision)
    assert summary["probability"] == pytest.approx(expected.probability, 1e-5)
    assert summary["probability_interval"] == pytest.approx(
        [expected.probability_low, expected.probability_high], 1e-5
    )
    assert (
        user.text("card.probability").strip("<>")
        == f"{np.clip(expected.probability, 0.01, 0.99):.2f}"
    )
    assert user.text("card.caption").startswith("Probability of event: PET, CT\n95% interval")
    lines = dict(user.rows("sumTable"))
    parts = sum(lines[name] for name in ("intercept", "PET", "CT", "unmapped terms"))
    assert parts == pytest.approx(expected.decision_value, abs=0.02)

    user.views()[0].mouse(position_of(file, np.nanargmax))
    user.settle()
    *groups, (_, _, total, here) = user.rows("groupTable")
    assert float(total) == pytest.approx(expected.decision_value, abs=0.005)
    assert float(here) == pytest.approx(np.nanmax(array_of(file)), abs=0.005)
    rounding = 0.005 * (len(groups) + 1)
    assert sum(float(row[2]) for row in groups) == pytest.approx(float(total), abs=rounding)
    assert sum(float(row[3] or 0) for row in groups) == pytest.approx(float(here), abs=rounding)

    user.set("threshold", 1)
    user.click("thresholdButton")
    segmentation = slicer.util.getNode("Decision map \u2265 1")
    key = segmentation.GetSegmentation().GetNthSegmentID(0)
    voxels = slicer.util.arrayFromSegmentBinaryLabelmap(segmentation, key, decision)
    np.testing.assert_array_equal(voxels > 0, values_of(decision) >= 1)

    user.click("exportButton", str(tmp_path / "export"))
    assert len(list((tmp_path / "export").glob("*.nii.gz"))) == 2

    user.set_all({"model": DEMO_MODEL})
    assert user.text("card.warning") == "This is of another model than the one above."


def test_a_dense_model_has_groups_and_a_verdict_and_survives_a_saved_scene(user, tmp_path):
    user.click("demoButton")
    user.click("applyButton")
    stored = json.loads(DEMO_MODEL.read_text())
    assert len(stored["terms"]) > 100
    assert len(user.rows("groupTable")) < 16
    assert len(visible_volumes()) == 4
    assert len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) == 6
    assert user.text("card.verdict") == stored["verdict"]["headline"]
    legend = slicer.modules.colors.logic().GetColorLegendDisplayNode(shown_map(user))
    assert "Beats chance" in legend.GetTitleText()

    def shown():
        terms = user.logic.contributionsAt(shown_map(user), (0, 0, 0))
        return [user.text(f"card.{name}") for name in ("probability", "caption", "warning")], terms

    before = shown()
    assert len(before[1]) > 3
    user.save_and_reopen(tmp_path)
    assert shown() == before


def test_the_maps_of_a_model_that_does_not_beat_chance_say_so(user, tmp_path):
    stored = json.loads(DEMO_MODEL.read_text())
    stored["verdict"]["findings"][0]["answer"] = "no"
    (tmp_path / "noise.json").write_text(json.dumps(stored))
    images, roi, _ = user.logic.loadDemo()
    decision = user.logic.applyModel(tmp_path / "noise.json", images, roi)
    user.settle()
    assert (
        "Noise" in slicer.modules.colors.logic().GetColorLegendDisplayNode(decision).GetTitleText()
    )
    veil = slicer.util.getNode("Decision map unstable")
    key = veil.GetSegmentation().GetNthSegmentID(0)
    faded = slicer.util.arrayFromSegmentBinaryLabelmap(veil, key, decision)
    np.testing.assert_array_equal(faded > 0, np.isfinite(values_of(decision)))


def test_input_unlike_the_training_cohorts_is_refused_or_scored_with_a_warning(user):
    user.click("demoButton")
    pet = slicer.util.getNode("Demo PET")
    slicer.util.updateVolumeFromArray(pet, 2.5 * values_of(pet))
    user.click("applyButton")
    assert "tick 'Score anyway'" in user.told()
    user.click("extrapolate")
    user.click("applyButton")
    assert "in training it was" in user.text("card.warning")
    assert not user.is_greyed("card.probability")
    assert not user.find("extrapolate").checked


def test_the_self_test(user):
    from VoxelRadiomics import VoxelRadiomicsTest

    test = VoxelRadiomicsTest()
    test.delayDisplay = print
    test.runTest()
    assert slicer.util.getNode("Decision map")
