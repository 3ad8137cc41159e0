"""The tumour's surroundings as a region of their own."""

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import VoxelRadiomicsLib as vr
from Testing import cohorts
from Testing.support import array_of, ball, cli, image_of
from VoxelRadiomicsLib.files.itk_files import read_with_itk
from VoxelRadiomicsLib.files.scans import read_scan
from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsLib.measuring.regions import Ring

SHAPE = (30, 30, 30)
IS_LEFT = np.indices(SHAPE)[2] >= 15
SETTINGS = cohorts.QUICK | {"features": ["firstorder_Mean", "firstorder_Variance"], "refits": 40}


def ring_of(values, tumour, spacing, width, modality="ct"):
    scan = read_scan(image_of(values, spacing), image_of(tumour, spacing), vr.Settings())
    return Ring(width, modality).applied_to(scan).mask.on(scan.grid)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.8, 0.8, 8), (5.5, 5.5, 3.3)])
def test_a_ring_is_the_voxels_within_its_width_of_the_rois_faces(spacing):
    tumour = np.zeros((12, 20, 20), bool)
    tumour[4:7, 8:11, 9:13] = tumour[7, 8, 9] = True
    centres = np.moveaxis(np.indices(tumour.shape), 0, -1)
    gaps = np.maximum(np.abs(centres[..., None, :] - np.argwhere(tumour)) - 0.5, 0) * spacing[::-1]
    expected = (np.linalg.norm(gaps, axis=-1).min(axis=-1) <= 5) & ~tumour
    np.testing.assert_array_equal(ring_of(np.zeros(tumour.shape), tumour, spacing, 5), expected)


@pytest.mark.parametrize(
    ("modality", "tissue", "air"), [("ct", -800, -1000), ("pet", 0.4, 0.01), ("mr", 300, 4)]
)
def test_a_ring_leaves_out_air_and_stops_at_the_scans_edge(modality, tissue, air):
    tumour = ball(SHAPE, 5, (5, 15, 13))
    values = np.where(IS_LEFT, air, tissue).astype(float)
    values[tumour] = abs(tissue)
    whole = ring_of(values, tumour, (1, 1, 1), 4, None)
    assert whole[0].any()
    np.testing.assert_array_equal(ring_of(values, tumour, (1, 1, 1), 4, modality), whole & ~IS_LEFT)


def write_cohort(folder, patients=20):
    """Only the left side of the surroundings tells the outcome.

    Each tumour occurs with both outcomes, so that not even chance ties it to them.
    """
    rows = []
    for number in range(patients):
        random = np.random.default_rng([5, number // 2])
        radius = random.uniform(6, 8)
        tumour = ball(SHAPE, radius)
        ct = random.normal(40, 5, SHAPE) + np.where(tumour, *random.normal(0, 2, 2))
        ct += np.random.default_rng(number).normal(0, 0.5, SHAPE)
        ct += 40 * (number % 2) * (IS_LEFT & ~tumour)
        images = {
            "CT_image": image_of(ct.round()),
            "CT_mask": image_of(tumour),
            "shell": image_of(ball(SHAPE, radius + 4) & ~tumour),
        }
        rows.append(cohorts.write_patient(folder, f"P{number:02}", images) | {"event": number % 2})
    return cohorts.write_table(folder, rows)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("rings"))


@pytest.fixture(scope="module")
def study(cohort):
    return vr.run_study(cohort, "event", cohort.parent / "out", settings=SETTINGS, ring=4)


def on_the_scan(study, cohort, id_, name):
    ct = read_with_itk(cohort.parent / id_ / "CT_image.nrrd")
    image = read_with_itk(study.folder / "maps" / id_ / f"{name}.nrrd")
    return Grid.of(ct).sample(image, sitk.sitkNearestNeighbor, outside=np.nan)


def test_stable_red_lies_on_the_planted_side_of_the_ring_and_not_in_the_tumour(study, cohort):
    for id_ in study.ids[1::2]:
        tumour = array_of(cohort.parent / id_ / "CT_mask.nrrd") > 0
        decision = on_the_scan(study, cohort, id_, "decision")
        red = (decision > 0) & (on_the_scan(study, cohort, id_, "stability") >= 0.975)
        planted = ~np.isnan(decision) & ~tumour & IS_LEFT
        assert red[planted].mean() > 0.9
        assert red[tumour].mean() < 0.1
        assert planted[red].mean() > 0.8


def test_each_region_has_its_own_evidence_and_the_map_adds_up(study, cohort):
    model = vr.load_model(study.folder / "model.json")
    ct, mask = (array_of(cohort.parent / f"P03/CT_{role}.nrrd") for role in ("image", "mask"))
    regions = {"CT": mask > 0, "CT_ring": ring_of(ct, mask, (1, 1, 1), 4)}
    whole = sum(region.sum() for region in regions.values())
    decision = on_the_scan(study, cohort, "P03", "decision")
    for name, region in regions.items():
        maps = vr.feature_maps(image_of(ct), image_of(region), model.images["CT"])
        expected = 0
        for term in model.terms:
            if term.column.channel == name:
                z = (array_of(maps.on_input_grid(term.column.feature)) - term.centre) / term.scale
                expected += term.coefficient * z * min(1, 2.5 / abs(np.nanmean(z)))
        partial = on_the_scan(study, cohort, "P03", f"partial_{name}")
        np.testing.assert_allclose(partial, expected, atol=1e-4)
        scaled = model.intercept + expected[region] * whole / region.sum()
        np.testing.assert_allclose(decision[region], scaled, atol=1e-3)
    row = study.predictions.iloc[3]
    assert np.nanmean(decision) + row.unmapped == pytest.approx(row.decision_value, abs=1e-4)
    result = model.predict({"CT": image_of(ct)}, image_of(mask))
    assert result.decision_value == pytest.approx(row.decision_value)


def test_shape_and_volume_stay_the_tumours(study, cohort):
    voxels = [array_of(cohort.parent / id_ / "CT_mask.nrrd").sum() for id_ in study.ids]
    np.testing.assert_allclose(study.features.shape_VoxelVolume, voxels)
    np.testing.assert_allclose(1000 * study.baselines["ATV"], voxels)
    assert not study.roster.notes


def test_a_ring_made_by_hand_is_a_region_too_and_not_the_tumour(study, cohort, tmp_path):
    table = pd.read_csv(cohort)
    table.insert(1, "CT2_image", table.CT_image)
    table.insert(2, "CT2_mask", table.shell)
    table.to_csv(cohort.with_name("by hand.csv"), index=False)
    by_hand = vr.run_study(cohort.with_name("by hand.csv"), "event", tmp_path, settings=SETTINGS)
    np.testing.assert_allclose(by_hand.baselines["ATV"], study.baselines["ATV"])
    np.testing.assert_allclose(by_hand.features.shape_Sphericity, study.features.shape_Sphericity)
    folder = cohort.parent / "P03"
    both = (array_of(folder / "CT_mask.nrrd") + array_of(folder / "shell.nrrd")) > 0
    decision = on_the_scan(by_hand, cohort, "P03", "decision")
    np.testing.assert_array_equal(~np.isnan(decision), both)
    assert np.nanmean(decision) == pytest.approx(by_hand.predictions.map_mean[3], abs=1e-4)
    images = dict.fromkeys(("CT", "CT2"), folder / "CT_image.nrrd")
    with pytest.raises(vr.InputError, match="Give each image its own mask"):
        vr.load_model(tmp_path / "model.json").predict(images, folder / "CT_mask.nrrd")


def test_extracted_rings_give_a_model_that_maps_them(study, cohort, tmp_path):
    settings = cohorts.quick_file(tmp_path, **SETTINGS)
    cli("extract", cohort, "--ring", 4, "--settings", settings, "--out", tmp_path / "features")
    options = {"outer_repeats": 1, "permutations": 0, "refits": 0}
    fitted = vr.fit_table(
        tmp_path / "features/features.csv", "event", tmp_path / "fit", sheet=cohort, **options
    )
    assert fitted.model.channels == study.model.channels
