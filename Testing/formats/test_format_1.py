"""What release 0.1 stored must open whole. It wrote these files, which are never regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import VoxelRadiomicsLib as vr
from Testing.support import array_of, cli, files_in
from VoxelRadiomicsLib.files.fat_spheres import read_spheres

FOLDER = Path(__file__).with_name("format_1")
COHORT = FOLDER / "cohort/cohort.csv"
RESULTS = FOLDER / "results"


def test_an_images_settings_mean_what_they_did():
    expected = json.loads((FOLDER / "settings/resolved.json").read_text())
    found = json.loads(json.dumps(vr.load_settings(FOLDER / "settings/image.yaml").to_dict()))
    filters = expected.pop("filters")
    assert expected.items() <= found.items()
    assert filters["smooth"].items() <= found["filters"]["smooth"].items()


def test_fat_spheres_keep_their_centres_and_radii():
    assert [
        (tuple(centre), radius) for centre, radius in read_spheres(FOLDER / "fat.mrk.json")
    ] == [
        ((9, 39, 20), 3.85),
        ((69, 39, 20), 5),
        ((39, 9.5, 18), 2.5),
    ]


def assert_same_scores_and_maps(folder):
    stored, found = (pd.read_csv(own / "predictions.csv") for own in (RESULTS, folder))
    for column in ("decision_value", "probability", "unmapped"):
        np.testing.assert_allclose(found[column], stored[column], atol=1e-4)
    maps = [*RESULTS.glob("maps/*/decision.nrrd"), *RESULTS.glob("maps/*/partial_*.nrrd")]
    assert len(maps) >= 20
    for file in maps:
        found = array_of(folder / file.relative_to(RESULTS))
        np.testing.assert_allclose(found, array_of(file), rtol=1e-4, atol=1e-4)


def test_a_studys_settings_file_gives_that_study_again(tmp_path):
    """Its model chose no clinical column, so it is today's model of the images alone."""
    settings = FOLDER / "settings/study.yaml"
    study = vr.run_study(COHORT, "event", tmp_path / "study", settings=settings, refits=0)
    stored = pd.read_csv(RESULTS / "features.csv")
    pd.testing.assert_frame_equal(study.features, stored, check_dtype=False, rtol=1e-6)
    vr.predict_cohort(tmp_path / "study/models/radiomics.json", COHORT, tmp_path / "alone")
    assert_same_scores_and_maps(tmp_path / "alone")


def test_a_patient_of_a_results_folder_can_be_drawn(tmp_path):
    figure = vr.patient_figure(RESULTS, "P03", tmp_path / "figure.svg", cohort=COHORT)
    probability = pd.read_csv(RESULTS / "predictions.csv").probability[3]
    assert f"Probability {probability:.2f}" in figure.read_text("utf-8")


def test_a_results_folders_model_gives_its_predictions_and_maps_again(tmp_path):
    cli("predict", RESULTS / "model.json", COHORT, "--outcome", "event", "--out", tmp_path)
    assert_same_scores_and_maps(tmp_path)


def test_a_results_folders_features_still_give_a_model_that_maps(tmp_path):
    study = vr.fit_table(
        RESULTS / "features.csv", "event", tmp_path, sheet=COHORT, outer_repeats=1, permutations=0
    )
    assert study.model.channels.lead == "CT"
    assert study.model.images["PET"].bin_width == 0.25


def test_a_results_folder_is_known_as_ours_and_kept_until_replaced_on_request(tmp_path):
    folder = shutil.copytree(RESULTS, tmp_path / "results")
    (folder / "notes.txt").write_text("mine")
    before = files_in(folder)
    with pytest.raises(vr.InputError, match="results of other inputs or settings"):
        vr.extract_features(COHORT, out=folder, features="ngtdm")
    assert files_in(folder) == before
    vr.extract_features(COHORT, out=folder, features="ngtdm", overwrite=True)
    kept = {"features.csv", "status.csv", "images.csv", "provenance.json", "notes.txt"}
    assert set(files_in(folder)) == kept
