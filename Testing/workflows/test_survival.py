import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import VoxelRadiomicsLib as vr
from Testing import cohorts
from Testing.support import array_of
from VoxelRadiomicsLib.files.itk_files import read_with_itk

POOLINGS = ("words", "classical", "mean_variance", "mean", "variance", "volume")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    cohort = cohorts.habitat_cohort(tmp_path_factory.mktemp("habitats"))
    options = cohorts.HABITAT_OPTIONS | {"margin": 0, "word_sweep": (3,)}
    return vr.run_study(
        cohort, "event", cohort.parent / "out", time="days", preset="visual-words", **options
    )


def test_words_see_what_mean_and_variance_cannot(study):
    c_index = study.metrics.query("metric == 'c_index'").set_index("model").value
    assert list(c_index.index) == [*POOLINGS, "words_k3", "ATV"]
    assert c_index["words"] > c_index[["mean", "variance", "mean_variance"]].max() + 0.05
    for id_ in study.ids:
        risk = read_with_itk(study.folder / f"maps/{id_}/decision.nrrd")
        planted = (
            array_of(sitk.Resample(read_with_itk(study.folder.parent / id_ / "planted.nrrd"), risk))
            > 0
        )
        assert array_of(risk)[planted].mean() > np.nanmean(array_of(risk)[~planted])


def test_a_saved_dictionary_gives_the_same_in_a_new_process(study, tmp_path):
    command = (
        "predict",
        study.folder / "model.json",
        study.folder.parent / "cohort.csv",
        "--out",
        tmp_path,
    )
    subprocess.run([sys.executable, "-m", "VoxelRadiomicsLib", *command], check=True)
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "predictions.csv").decision_value,
        study.predictions.decision_value,
        atol=1e-12,
    )
    for file in study.folder.glob("maps/*/*"):
        assert file.read_bytes() == (tmp_path / file.relative_to(study.folder)).read_bytes()


@pytest.mark.parametrize("time", ["days", None])
def test_every_poolings_map_adds_up_to_its_score(tmp_path, time):
    cohort = cohorts.pet_ct_cohort(tmp_path, 24)
    study = vr.run_study(
        cohort,
        "event",
        tmp_path / "out",
        time=time,
        pooling=POOLINGS,
        words=4,
        settings=cohorts.QUICK,
        margin=2,
    )
    images, kinds = {name: tmp_path / f"P05/{name}_image.nrrd" for name in ("PET", "CT")}, set()
    for pooling in POOLINGS:
        model = vr.load_model(
            study.folder / ("model.json" if pooling == "words" else f"models/{pooling}.json")
        )
        result, score = (
            model.predict(images, tmp_path / "P05/mask.nrrd"),
            study.analysis.fitted[pooling].values[5],
        )
        assert np.nanmean(
            array_of(result.decision_map), dtype=float
        ) + result.unmapped == pytest.approx(score, abs=1e-4)
        kinds |= {term.column.kind for term in model.terms}
    assert kinds >= {"word", "mean", "variance", "region"}


def test_the_dictionary_of_a_fold_never_sees_its_held_out_patients(tmp_path):
    from VoxelRadiomicsLib.learning.word_counts import WordCounts, count_words
    from VoxelRadiomicsLib.runtime.progress import silent
    from VoxelRadiomicsLib.runtime.workers import Workers

    files, train, means = [tmp_path / f"{n}.npy" for n in range(6)], np.arange(6) < 4, []
    with Workers(1, None, silent) as workers:
        for shift in (0, 50):
            for number, file in enumerate(files):
                np.save(
                    file,
                    np.random.default_rng(number).normal(shift * (not train[number]), 1, (200, 3)),
                )
            count_words(
                [counts := WordCounts(vr.VisualWords(n_words=3), files)], [train], 0, workers
            )
            means.append(counts[train].estimator.dictionary_.means)
    np.testing.assert_array_equal(*means)
