"""Robustness studies, and the use of their ratings."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import VoxelRadiomicsLib as vr
from Testing import cohorts
from Testing.support import cli


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """The second reader's mask is the next patient's first."""
    cohort = cohorts.pet_ct_cohort(tmp_path_factory.mktemp("cohort"))
    table = pd.read_csv(cohort)
    table.assign(PET_mask2=np.roll(table["mask"], 1)).to_csv(cohort, index=False)
    return cohort


def one_way_icc(values):
    ratio = stats.f_oneway(*values).statistic
    return (ratio - 1) / (ratio + values.shape[1] - 1)


def test_the_icc_across_readers_is_that_of_each_readers_own_features(cohort, tmp_path):
    names = ["firstorder_Mean", "glcm_Contrast", "shape_VoxelVolume"]
    tables, _ = vr.run_robustness(cohort, "PET", tmp_path, across="readers", features=names)
    settings = vr.Settings(modality="pet", features=names)

    def features(image, mask):
        table = vr.region_features(cohort.parent / image, cohort.parent / mask, settings)
        return table.set_index("feature").value[names]

    by_patient_and_reader = np.array(
        [
            [features(row.PET_image, mask) for mask in (row.mask, row.PET_mask2)]
            for row in pd.read_csv(cohort).itertuples()
        ]
    )
    ratings = tables["robustness"].set_index("feature")
    for place, name in enumerate(names):
        values = by_patient_and_reader[:, :, place]
        ranks = stats.rankdata(values).reshape(values.shape)
        assert ratings.icc_raw[name] == pytest.approx(one_way_icc(values))
        assert ratings.icc[name] == pytest.approx(one_way_icc(ranks))
    # The readers draw balls of unrelated sizes in the same uptake.
    assert ratings.category[["firstorder_Mean", "shape_VoxelVolume"]].tolist() == [
        "excellent",
        "poor",
    ]


def test_ratings_across_aggregations_limit_a_models_features(cohort, tmp_path):
    cli("robustness", cohort, "--image", "PET", "--features", "glcm", "--out", tmp_path / "robust")
    ratings = pd.read_csv(tmp_path / "robust/robustness.csv")
    assert len(ratings) == 25
    assert len(pd.read_csv(tmp_path / "robust/pairwise.csv")) == 9 * 25
    steps = pd.read_csv(tmp_path / "robust/sweeps.csv").groupby("sweep").step.unique()
    assert steps["bins"].tolist() == [8, 16, 32, 64, 128]
    assert steps["psf_fwhm"].tolist() == [1, 2, 3, 4, 5]

    regions = tmp_path / "regions.csv"
    cli("features", cohort, "--images", "PET", "--features", "glcm", "--out", regions)
    cut = ratings.icc.median()
    rated = {"robust": tmp_path / "robust/robustness.csv", "min_icc": cut}
    fit = vr.fit_table(regions, "event", tmp_path / "fit", sheet=cohort, outer_repeats=1, **rated)
    expected = [f"PET_{name}_3d_averaged" for name in ratings.feature[ratings.icc >= cut]]
    assert list(fit.features)[1:] == expected


def test_a_study_keeps_only_the_rated_images_columns_and_says_so(cohort, tmp_path):
    ratings = pd.DataFrame({"feature": ["firstorder_Mean", "glcm_Contrast"], "icc": [0.99, 0.2]})
    ratings = ratings.assign(image="PET", across="radii")
    with pytest.raises(vr.InputError, match="whole-region features of PET"):
        vr.run_study(cohort, "event", tmp_path, robust=ratings.assign(across="readers"))
    table = pd.read_csv(cohort).drop(columns="PET_mask2")
    table.to_csv(cohort.with_name("one_reader.csv"), index=False)
    study = vr.run_study(
        cohort.with_name("one_reader.csv"), "event", tmp_path, robust=ratings, **cohorts.QUICK
    )
    assert list(study.features)[1:] == ["PET_firstorder_Mean_mean"]
    record = json.loads((tmp_path / "provenance.json").read_text())["robust"]
    assert (record["min_icc"], record["below"]) == (0.9, ["PET_glcm_Contrast_mean"])
    assert "CT_firstorder_Mean_mean" in record["unrated"]
    assert "across radii of at least 0.9" in (tmp_path / "report.html").read_text("utf-8")
