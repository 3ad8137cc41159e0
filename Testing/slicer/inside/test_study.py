import gc
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
import slicer

from Testing import cohorts
from Testing.dicom_files import pet_series
from Testing.support import SARCOMA, array_of, ball, cli, files_in, image_of, needs_data, saved


def same_from_the_copied_command(user, tmp_path):
    user.click("copyButton")
    words = shlex.split(user.desktop.app.clipboard().text())
    words[words.index("--out") + 1] = tmp_path / "terminal"
    cli(*words[1:])
    for name in ("metrics.csv", "predictions.csv", "model.json"):
        assert (tmp_path / "panel" / name).read_text() == (tmp_path / "terminal" / name).read_text()
    return pd.read_csv(tmp_path / "terminal/metrics.csv").iloc[0], pd.read_csv(
        tmp_path / "terminal/predictions.csv"
    )


def test_from_an_empty_scene_to_a_reviewed_patient(user, tmp_path):
    source = cohorts.pet_ct_cohort(tmp_path / "scans")
    pd.read_csv(source)[["patient_id", "event", "age"]].to_csv(tmp_path / "sheet.csv", index=False)
    user.set_all({"cohort": tmp_path / "found.csv", "sheet": tmp_path / "sheet.csv"})
    user.click("buildButton", str(tmp_path / "scans"))
    assert user.text("cohortLabel") == "16 patients with PET, CT."
    user.set_all(
        {
            "outcome": "event",
            "out": tmp_path / "panel",
            "settingsFile": cohorts.quick_file(tmp_path),
        }
    )
    user.click("runButton", wait=False)
    progress = user.find("progressBar")
    user.until(lambda: progress.value() > 0)
    user.click("cancelButton")
    assert not (tmp_path / "panel/model.json").exists()
    user.click("checkButton")
    assert user.find("findings").toPlainText().startswith("No problem found.")
    user.click("runButton")
    headline, predictions = same_from_the_copied_command(user, tmp_path)
    assert f"radiomics: nested AUC {headline.value:.3f}" in user.text("studyLabel")
    user.click("reportButton")
    assert user.desktop.urls.pop() == str(tmp_path / "panel/report.html")

    user.reach("reviewTable").sortByColumn(
        2, user.find("reviewTable").horizontalHeader().sortIndicatorOrder()
    )
    assert [row[2] for row in user.rows("reviewTable")] == sorted(
        float(f"{p:.4g}") for p in predictions.held_out_probability
    )
    user.click_row("reviewTable", "P03")
    shown = user.logic.patient.decisionMap
    np.testing.assert_array_equal(
        slicer.util.arrayFromVolume(shown), array_of(tmp_path / "terminal/maps/P03/decision.nrrd")
    )
    assert user.text("decisionLabel") == f"Probability of event: {predictions.probability[3]:.3f}"
    window = shown.GetDisplayNode().GetWindow()
    user.click("reviewStability")
    user.click_row("reviewTable", "P04")
    composite = user.desktop.views.shown()[-1].mrmlSliceCompositeNode()
    assert (
        slicer.mrmlScene.GetNodeByID(composite.GetForegroundVolumeID()).GetName() == "P04 stability"
    )
    assert user.logic.patient.decisionMap.GetDisplayNode().GetWindow() == window

    user.set_all({"robustImage": "PET", "across": "radii", "robustOut": tmp_path / "robust"})
    user.click("robustButton")
    assert len(user.rows("toolTable")) == 77
    user.click("robustReportButton")
    assert Path(user.desktop.urls.pop()).is_file()


def test_survival_with_habitats(user, tmp_path):
    from VoxelRadiomicsLib.config.colours import word_colour

    table = cohorts.habitat_cohort(tmp_path, 24)
    settings = cohorts.quick_file(tmp_path, **cohorts.HABITAT_OPTIONS, pooling="words")
    user.set_all({"cohort": table})
    user.set_all(
        {"outcome": "event", "time": "days", "out": tmp_path / "panel", "settingsFile": settings}
    )
    user.click("runButton")
    headline, predictions = same_from_the_copied_command(user, tmp_path)
    assert f"nested C-index {headline.value:.3f}" in user.text("studyLabel")
    user.click_row("reviewTable", "H05")
    assert user.text("decisionLabel").endswith(f"{predictions.decision_value[5]:.3f}")
    user.click("habitatsButton")
    words = array_of(tmp_path / "terminal/maps/H05/words.nrrd")
    segmentation = slicer.util.getNode("Habitats").GetSegmentation()
    assert segmentation.GetNumberOfSegments() == len(np.unique(words)) - 1
    for place, (word, share, _) in enumerate(user.rows("habitatTable")):
        assert share == pytest.approx(np.mean(words[words > 0] == word), 1e-3)
        assert segmentation.GetNthSegment(place).GetColor() == pytest.approx(word_colour(int(word)))


def test_edits_are_never_dropped_silently_and_originals_stay(user, tmp_path):
    import qt

    table = cohorts.pet_ct_cohort(tmp_path, 3)
    originals, whole = files_in(tmp_path), array_of(tmp_path / "P00/mask.nrrd").sum()
    user.set_all({"cohort": table})
    user.click("nextButton")
    user.erase_half(user.logic.patient.rois["CT"])
    for answer, now in ((qt.QMessageBox.Cancel, "P00"), (qt.QMessageBox.Save, "P01")):
        user.click("nextButton", answer)
        assert (user.told(), user.find("patientList").currentText()) == (
            "Save the edits to P00?",
            now,
        )
    user.erase_half(user.logic.patient.rois["CT"])
    user.click("previousButton", qt.QMessageBox.Discard)
    assert "P01" in user.told()

    user.set_all({"patientId": "new/one", "patientValues": "event=1; age=50"})
    user.click("addPatientButton")
    assert originals.items() < files_in(tmp_path).items()
    edited = pd.read_csv(user.find("cohort").currentPath, index_col=0)
    assert 0 < array_of(tmp_path / edited["mask"]["P00"]).sum() < whole
    assert (edited["mask"]["P01"], edited.event["new/one"]) == ("P01/mask.nrrd", 1)
    found = user.logic.checkCohort(user.find("cohort").currentPath)
    details = pd.DataFrame(found["details"][1], columns=found["details"][0]).set_index("patient_id")
    assert found["findings"] == []
    np.testing.assert_array_equal(details.loc["new/one"].fillna(0), details.loc["P00"].fillna(0))


def resident_megabytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


@needs_data
def test_twenty_patients_leave_nothing_behind(user):
    user.set_all({"cohort": SARCOMA / "cohort.csv"})
    tree, counts, memory = slicer.mrmlScene.GetSubjectHierarchyNode(), set(), []
    for step in range(21):
        user.set_all({"patientList": f"STS_{step % 20 + 1:03}"})
        counts.add((slicer.mrmlScene.GetNumberOfNodes(), tree.GetNumberOfItems()))
        memory.append(resident_megabytes())
    assert len(counts) == 1
    assert memory[-1] - memory[0] < 60


def test_region_features_and_partial_volume(user, tmp_path):
    import VoxelRadiomicsLib as vr

    cohorts.pet_ct_cohort(tmp_path, 1)
    image, mask = tmp_path / "P00/PET_image.nrrd", tmp_path / "P00/mask.nrrd"
    user.set_all(
        {
            "0.volume": user.load(image, "PET"),
            "0.kind": "PET",
            "roi": user.load_segmentation(mask, "GTV"),
            "aggregation": "all",
        }
    )
    user.click("featuresButton")
    expected, table = (
        vr.region_features(image, mask, vr.Settings(modality="pet"), "all"),
        slicer.util.getNode("PET features"),
    )
    np.testing.assert_allclose(
        slicer.util.arrayFromTableColumn(table, "value"), expected.value, 1e-9, 1e-12
    )
    user.click("partialVolumeButton")
    corrected = slicer.util.arrayFromVolume(slicer.util.getNode("PET PVC 5 mm"))
    np.testing.assert_array_equal(corrected, array_of(vr.correct_partial_volume(image, 5)))


def test_pet_from_the_dicom_browser_is_never_taken_for_suv(user, tmp_path, monkeypatch):
    # So little activity would pass for SUV, were it not for where it came from.
    activity = np.random.default_rng(0).integers(100, 400, (8, 10, 10))
    files, factor = pet_series(tmp_path / "pet", activity)
    loaded = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / "pet")))
    mask = image_of(ball(activity.shape, 3), loaded.GetSpacing(), loaded.GetOrigin())
    volume = user.load(saved(tmp_path / "shown.nrrd", loaded), "PET")
    volume.SetAttribute("DICOM.instanceUIDs", " ".join(file.name for file in files))
    roi = user.load(saved(tmp_path / "mask.nrrd", mask), "ROI", labels=True)
    user.set_all({"0.volume": volume, "0.kind": "PET", "roi": roi})
    user.click("featuresButton")
    assert "is not in SUV" in user.told()

    database = SimpleNamespace(fileForInstance=lambda uid: str(tmp_path / "pet" / uid))
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)
    user.click("suvButton")
    np.testing.assert_allclose(
        slicer.util.arrayFromVolume(slicer.util.getNode("PET SUV")), activity * factor, 1e-6
    )
    maps = user.logic.computeMaps(
        volume, roi, {"modality": "pet", "bin_count": 8, "features": "firstorder_Maximum"}
    )
    assert np.nanmax(slicer.util.arrayFromVolume(maps["firstorder_Maximum"])) < 500 * factor
