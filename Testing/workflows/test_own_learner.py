"""A learner from outside the library gets all that a study gives."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import VoxelRadiomicsLib as vr
from Testing import cohorts
from Testing.support import array_of
from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.learning.learners import learner_for
from VoxelRadiomicsLib.learning.outcomes import Binary
from VoxelRadiomicsLib.learning.validation import cache_key

SETTINGS = {"radius": 1, "features": cohorts.QUICK["features"], "outer_repeats": 2, "refits": 10}


def gaps_between_classes(x, labels):
    z = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-9)
    return z[labels == 1].mean(axis=0) - z[labels == 0].mean(axis=0)


@dataclass
class BestColumn:
    """Takes the one column whose class means lie furthest apart."""

    slope: float = 1.0

    def fit(self, x, outcome):
        gaps = gaps_between_classes(x, outcome.labels)
        best = np.abs(gaps).argmax(keepdims=True)
        return vr.LinearFit(
            columns=best,
            centres=x.mean(axis=0)[best],
            scales=x.std(axis=0)[best],
            coefficients=self.slope * gaps[best],
        )

    def fit_final(self, x, outcome, names):
        gaps = gaps_between_classes(x, outcome.labels)
        bars = vr.Drawing("gaps", "Each gap.", lambda figure: figure.add_subplot().bar(names, gaps))
        return self.fit(x, outcome), vr.Diagnostics(
            methods="The widest gap won.",
            tables={"gaps.csv": pd.DataFrame({"column": names, "gap": gaps})},
            drawings=[bars],
        )


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return cohorts.pet_ct_cohort(tmp_path_factory.mktemp("cohort"))


@pytest.fixture(scope="module")
def study(cohort):
    out = cohort.parent / "out"
    return vr.run_study(cohort, "event", out, learner=BestColumn(), settings=SETTINGS)


def test_it_gets_nested_scores(study):
    x = study.features.drop(columns="patient_id").to_numpy()
    labels = study.predictions.outcome.to_numpy()
    areas = []
    for test in study.analysis.held_out["nested"]["radiomics"].masks:
        gaps = gaps_between_classes(x[~test], labels[~test])
        best = np.abs(gaps).argmax()
        areas.append(roc_auc_score(labels[test], gaps[best] * x[test, best]))
    expected = ["radiomics", "nested", "auc", pytest.approx(np.mean(areas))]
    assert pd.read_csv(study.folder / "metrics.csv").iloc[0, :4].tolist() == expected


def test_it_gets_a_model_file_and_maps(study, cohort):
    model = vr.load_model(study.folder / "model.json")
    (term,) = model.terms
    channel = term.column.channel
    image = cohort.parent / f"P03/{channel}_image.nrrd"
    mask = cohort.parent / "P03/mask.nrrd"
    feature = array_of(vr.feature_maps(image, mask, model.images[channel])[term.column.feature])
    np.testing.assert_allclose(
        array_of(study.folder / f"maps/P03/partial_{channel}.nrrd"),
        term.coefficient * (feature - term.centre) / term.scale,
        atol=1e-4,
    )
    score = model.predict({channel: image}, mask).decision_value
    assert score == pytest.approx(study.predictions.decision_value[3])


def test_its_own_text_table_and_figure_are_in_the_results(study):
    report = (study.folder / "report.html").read_text("utf-8")
    assert "The widest gap won." in report
    assert "Each gap." in report
    assert pd.read_csv(study.folder / "gaps.csv").column.tolist() == list(study.features)[1:]
    assert (study.folder / "figures/gaps.svg").is_file()


def test_its_folds_are_not_taken_from_an_earlier_learners(study, cohort, tmp_path):
    opposite = vr.run_study(cohort, "event", tmp_path, learner=BestColumn(-1), settings=SETTINGS)
    assert opposite.metrics.value[0] == pytest.approx(1 - study.metrics.value[0])


def test_two_of_our_learners_with_the_same_options_are_cached_apart():
    outcome = Binary(labels=np.arange(10) % 2, groups=np.arange(10))
    ours = learner_for(StudyOptions(), outcome, is_saved=True)
    namesake = type(type(ours).__name__, (type(ours),), {"__module__": "VoxelRadiomicsLib.other"})
    twin = namesake(**{field.name: getattr(ours, field.name) for field in fields(ours)})
    assert repr(twin) == repr(ours)
    assert cache_key(twin, outcome.labels) != cache_key(ours, outcome.labels)
