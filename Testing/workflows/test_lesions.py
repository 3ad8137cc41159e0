"""Several lesions of a patient give one score, and the lesion with the signal carries it."""

import numpy as np
import pandas as pd
import pytest

import VoxelRadiomicsLib as vr
from Testing import cohorts
from Testing.support import array_of, ball, image_of, saved

SHAPE = (12, 12, 40)
RADII = {"primary": 5, "node": 3.5, "far node": 4}
MASKS = {
    name: ball(SHAPE, radius, (6, 6, 6 + 13 * place))
    for place, (name, radius) in enumerate(RADII.items())
}
LABELS = sum(label * mask for label, mask in enumerate(MASKS.values(), 1)).astype(np.uint8)
OPTIONS = cohorts.QUICK | {"features": ["filter_Intensity"], "spacing": "native", "threads": 1}


def voxels(number):
    """Only the node of a patient with an event is brighter."""
    noise = np.random.default_rng([5, number]).normal(0, 15, SHAPE)
    return (np.where(LABELS, 40, -80) + noise + 60 * (number % 2) * MASKS["node"]).round()


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesions")
    masks = {name: saved(folder / f"{name}.nrrd", image_of(mask)) for name, mask in MASKS.items()}
    labels = saved(folder / "labels.nrrd", image_of(LABELS))
    rows = []
    for number in range(14):
        image = saved(folder / f"{number}.nrrd", image_of(voxels(number)))
        for name, mask in masks.items():
            # People give the outcome once for each patient.
            event = number % 2 if name == "primary" else None
            rows.append(
                (f"P{number}", name, str(image), str(mask), str(labels), event, RADII[name])
            )
    headers = ["patient_id", "lesion", "CT_image", "mask", "labels", "event", "radius"]
    return pd.DataFrame(rows, columns=headers)


@pytest.fixture(scope="module")
def study(table, tmp_path_factory):
    return vr.run_study(table[:36], "event", tmp_path_factory.mktemp("out"), **OPTIONS)


def test_the_lesion_with_the_signal_carries_the_score(study):
    predictions = study.predictions.set_index("patient_id")
    assert len(predictions) == study.analysis.outcome.patients == 12
    lesions = pd.read_csv(study.folder / "lesions.csv")
    parts = lesions.pivot(index="patient_id", columns="lesion", values="contribution")
    total = study.model.intercept + parts.sum(axis=1) + predictions.unmapped
    np.testing.assert_allclose(total[predictions.index], predictions.decision_value, atol=1e-4)
    lead = parts.groupby(predictions.outcome).mean().diff().loc[1]
    assert lead["node"] > 0.9 * lead.abs().sum()


def test_the_map_is_right_at_each_voxel_of_all_lesions(study):
    (term,) = study.model.terms
    found = array_of(study.folder / "maps/P1/partial_CT.nrrd")
    expected = term.coefficient * (voxels(1)[LABELS > 0] - term.centre) / term.scale
    np.testing.assert_allclose(found[np.isfinite(found)], expected, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("as_segments", [False, True])
@pytest.mark.parametrize(("pooling", "roi"), [("volume", LABELS > 0), ("largest", LABELS == 1)])
def test_lesions_count_by_volume_or_only_the_largest(table, tmp_path, as_segments, pooling, roi):
    rows = table[:6][::-1]
    if as_segments:
        rows = rows[::3].drop(columns="lesion").assign(mask=rows.labels, segment="3+2+1+4")
    features, _ = vr.extract_features(rows, out=tmp_path, lesions=pooling, **OPTIONS)
    expected = [voxels(number)[roi].mean() for number in (1, 0)]
    np.testing.assert_allclose(features.CT_filter_Intensity_mean, expected)


def test_a_normalisation_by_the_roi_sees_all_lesions(table, tmp_path):
    options = OPTIONS | {"normalisation": "zscore", "features": ["firstorder_Maximum"]}
    rows = table[3:6].rename(columns={"CT_image": "MR_image"})
    whole = rows[:1].assign(mask=rows.labels, segment="1+2+3").drop(columns="lesion")
    apart, united = (
        vr.extract_features(own, out=tmp_path / str(len(own)), **options)[0]
        for own in (rows, whole)
    )
    pd.testing.assert_frame_equal(apart, united)


def test_new_patients_get_one_score_and_a_figure(study, table, tmp_path):
    table[36:].to_csv(tmp_path / "new.csv", index=False)
    found = vr.predict_cohort(study.model, tmp_path / "new.csv", tmp_path / "out", threads=1)
    assert (found.ids, len(found.lesions)) == (["P12", "P13"], 6)
    assert found.predictions.decision_value[0] < 0 < found.predictions.decision_value[1]
    assert vr.patient_figure(tmp_path / "out", "P13", tmp_path / "figure.png").is_file()


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"event": [0, 1, 1] * 14}, {}, "'event' differs between the lesions"),
        ({}, {"clinical": "radius"}, "'radius' differs between the lesions"),
        ({"lesion": "same"}, {}, "needs a lesion of its own"),
    ],
)
def test_rows_of_one_patient_that_disagree_are_refused(table, tmp_path, change, options, cause):
    with pytest.raises(vr.InputError, match=cause):
        vr.run_study(table.assign(**change), "event", tmp_path, **options)
