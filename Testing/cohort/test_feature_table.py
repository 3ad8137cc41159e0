"""Feature tables and clinical sheets give the study that was meant, or a refusal that says why."""

import numpy as np
import pandas as pd
import pytest

import VoxelRadiomicsLib as vr
from Testing.support import DATA, needs_data
from VoxelRadiomicsLib.cohort.feature_table import read_feature_table
from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.config.values import names_in

ROWS = 24
EVENT = np.arange(ROWS) // 2 % 2
OURS = ["CT_glcm_Contrast", "CT_glcm_Idm", "CT_firstorder_Mean"]
IDS = [f"P{row}" for row in range(ROWS)]
AGES = np.arange(40, 40 + ROWS)


def features(names=OURS, ids=IDS, **columns):
    values = np.random.default_rng(0).normal(size=(ROWS, len(names)))
    table = pd.DataFrame(values, columns=names).assign(event=EVENT, **columns)
    return table if ids is None else table.assign(patient_id=ids)


def read(table, columns="", sheet=None, **options):
    options = StudyOptions(outcome="event", **options)
    return read_feature_table(table, sheet, names_in("columns", columns), options)


def names(found):
    return [column.name for column in found.values]


def clinical(table, header):
    found = read(table, clinical=header).data.clinical
    return {column.name: values.tolist() for column, values in found.items()}


@pytest.mark.parametrize("header", ["MRN", "PatID", "Pt. No", "INFO_PatientName", "sample_name"])
def test_lesions_under_a_known_id_header_are_one_patient(header):
    table = features(ids=None, **{header: 500 + np.arange(ROWS) // 2})
    assert read(table).data.outcome.patients == ROWS / 2


@pytest.mark.parametrize("header", ["Hospital number", "dossier", "AnonID"])
@pytest.mark.parametrize("spelling", ["{}", "K{}"])
@pytest.mark.parametrize("lesion_ids", [{}, {"ID": IDS}])
def test_lesions_under_an_unknown_id_header_are_refused_until_named(header, spelling, lesion_ids):
    patients = [spelling.format(500 + row // 2) for row in range(ROWS)]
    table = features(ids=None, **{header: patients}, **lesion_ids)
    with pytest.raises(vr.InputError, match=f"--group '{header}'"):
        read(table)
    assert read(table, group=header).data.outcome.patients == ROWS / 2
    assert read(table, group="none").data.outcome.patients == ROWS


def test_a_table_with_no_ids_has_a_patient_in_each_row():
    assert (
        read(features(ids=None, age=AGES // 2, sex=["m", "f"] * 12)).data.outcome.patients == ROWS
    )


def test_the_same_features_under_two_ids_are_refused():
    table = features()
    table.loc[5, OURS] = table.loc[0, OURS]
    with pytest.raises(vr.InputError, match="P0 and P5 have the same features"):
        read(table)


@pytest.mark.parametrize(
    ("headers", "metadata"),
    [
        (
            [
                "MORPHOLOGICAL_Volume(IBSI:RNU0)[mm3]",
                "INTENSITY-BASED_Mean(IBSI:Q4LE)[HU]",
                "CONVENTIONAL_SUVmean",
                "GLZLM_SZE",
                "GLCM_Contrast(IBSI:ACUI)",
            ],
            ["INFO_ActualFrameDuration", "PARAMS_BinSize", "CHECK_Cluster(s)ToSmall"],
        ),
        (
            [
                "morph_volume",
                "stat_mean",
                "loc_peak_glob",
                "log_s_2.0_cm_contrast_d1_3d_avg_fbn_n32",
            ],
            ["image_voxel_size_x", "image_noise_level"],
        ),
        (
            ["original_shape_Sphericity", "wavelet-LLH_glcm_Idm"],
            ["diagnostics_Image-original_Mean"],
        ),
    ],
    ids=["LIFEx", "MIRP", "PyRadiomics"],
)
def test_other_tools_features_are_all_used_and_their_metadata_is_not(headers, metadata):
    table = features([*metadata, *headers], age=AGES, os_months=AGES / 7)
    assert names(read(table)) == headers


def test_features_with_unknown_names_are_never_dropped_unasked():
    table = features([*OURS, "wobble", "blur"], site=["a", "b"] * 12)
    with pytest.raises(vr.InputError, match=r"wobble, blur.*--columns"):
        read(table)
    assert names(read(table, "*")) == [*OURS, "wobble", "blur"]
    assert names(read(table, "*,!blur")) == [*OURS, "wobble"]
    assert names(read(table, "recognised")) == OURS


def test_a_few_other_measurements_beside_many_features_are_named(caplog):
    many = [f"CT_glcm_F{number}" for number in range(8)]
    found = read(features([*many, "hb", "ldh"], age=AGES))
    assert (names(found), found.unused) == (many, ["hb", "ldh", "age"])
    assert "hb, ldh, age" in caplog.text


def test_one_label_against_several_others():
    grades = ["High", "Low", "Intermediate"] * 8
    table = features().assign(event=grades)
    assert read(table, positive="high").data.outcome.labels.tolist() == [1, 0, 0] * 8
    with pytest.raises(vr.InputError, match="--positive"):
        read(table)
    with pytest.raises(vr.InputError, match="'unknown', which cannot count"):
        read(table.assign(event=["Unknown", *grades[1:]]), positive="high")


@needs_data
def test_a_public_table_whose_names_are_mostly_unknown():
    options = StudyOptions(outcome="Target")
    path = DATA / "radmlbench/Li2020.csv.gz"
    with pytest.raises(vr.InputError, match="--columns"):
        read_feature_table(path, None, (), options)
    assert len(read_feature_table(path, None, ["*"], options).values) == 396


@pytest.mark.parametrize("minus", ["-", "\u2212", "\u2013"])
def test_a_column_of_plus_and_minus_is_kept(minus):
    found = clinical(features(HPV=["+", minus, minus] * 8), "HPV")
    assert found == {"HPV=-": [0, 1, 1] * 8}


def test_a_dash_among_numbers_is_missing():
    found = clinical(features(age=["-", *AGES[1:]]), "age")
    np.testing.assert_array_equal(found["age"], [np.nan, *AGES[1:]])


@pytest.mark.parametrize("option", ["Weight, kg,age", '"Weight, kg", age', ["Weight, kg", "age"]])
def test_a_header_with_a_comma_can_be_named(option):
    table = features(age=AGES, **{"Weight, kg": AGES + 20})
    assert list(clinical(table, option)) == ["Weight, kg", "age"]


@pytest.mark.parametrize(
    ("header", "values", "cause"),
    [
        ("age", [999, *AGES[1:]], "999 for P0"),
        ("age", [-1, *AGES[1:]], "-1 for P0"),
        ("Age (y)", [530, *AGES[1:]], "530 for P0"),
        ("size", [-999, *AGES[1:]], "-999 for P0"),
        ("grade", [99, 1, 2, 3] * 6, "99 for P0"),
        ("smoker", [9, 0, 1] * 8, "9 for P0"),
        ("dead", EVENT, "gives the outcome"),
        ("alive", 2 - EVENT, "gives the outcome"),
        ("status", np.where(EVENT, "dead", ["well", "ill"] * 12), "gives the outcome"),
        ("blank", [""] * ROWS, "has no value"),
        ("sex", ["male"] * ROWS, "the same value"),
    ],
)
def test_a_clinical_column_that_cannot_be_meant(header, values, cause):
    with pytest.raises(vr.InputError, match=cause):
        clinical(features(**{header: values}), header)


@pytest.mark.parametrize(
    "values", [[99, *AGES[1:]], [-1, 0, 1] * 8, [999, *AGES[1:] ** 2 - 1500], [9, 0, 4] * 8]
)
def test_true_values_that_resemble_codes_are_kept(values):
    assert clinical(features(level=values), "level") == {"level": list(values)}


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2019-01-01", periods=ROWS),
        [f"{day + 1}/03/2020" for day in range(ROWS)],
        20200301 + np.arange(ROWS),
        43831 + 30 * np.arange(ROWS),
        2000 + np.arange(ROWS),
        [43831, *AGES[1:] * 20],
    ],
)
def test_dates_are_no_follow_up_times(times):
    with pytest.raises(vr.InputError, match="time from the start of follow-up"):
        read(features(days=times), time="days")


def test_a_feature_that_is_the_time_in_another_unit():
    with pytest.raises(vr.InputError, match="'months' gives the time"):
        read(features(days=AGES * 20, months=AGES / 1.5), "*,months", time="days")


def test_all_columns_do_not_include_another_outcome_unasked():
    table = features(relapse_days=AGES)
    with pytest.raises(vr.InputError, match="other outcomes: relapse_days"):
        read(table, "*")
    assert names(read(table, "*,!relapse*")) == OURS


def test_the_glcm_feature_called_id_is_no_patient_id():
    found = read(features(["Id", "Idm"], ids=None, ID=IDS))
    assert (found.ids, names(found)) == (IDS, ["Id", "Idm"])


def test_a_row_with_no_features_and_a_named_feature_with_no_values():
    table = features()
    table.loc[3, OURS] = np.nan
    with pytest.raises(vr.InputError, match="P3 has no value for any feature"):
        read(table)
    with pytest.raises(vr.InputError, match="'CT_glcm_Idm' has no value"):
        read(features(CT_glcm_Idm=np.nan), use="CT_glcm_Idm,CT_glcm_Contrast")


@pytest.mark.parametrize("ours", ["{:03}", "{}", "{}.0"])
@pytest.mark.parametrize("theirs", ["{:03}", "{}", "{}.0"])
def test_ids_that_differ_by_zeros_are_joined(ours, theirs):
    table = features(ids=[ours.format(row) for row in range(ROWS)]).drop(columns="event")
    sheet = pd.DataFrame({"ID": [theirs.format(row) for row in range(ROWS)], "event": EVENT})
    assert read(table, sheet=sheet[::-1]).data.outcome.labels.tolist() == EVENT.tolist()


def test_ids_that_do_not_match_are_named_as_the_cause():
    sheet = pd.DataFrame({"ID": [f"P{row:02}" for row in range(ROWS)], "event": EVENT})
    with pytest.raises(vr.InputError, match="If 'P1' is the sheet's 'P01'"):
        read(features(), sheet=sheet)
    with pytest.raises(vr.InputError, match="Spell the IDs alike"):
        read(features(), sheet=sheet.assign(ID="X" + sheet.ID))
