import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import VoxelRadiomicsLib as vr
from Testing.support import ROOT, array_of, cli
from VoxelRadiomicsLib.cohort.demo import CORE, RIM


def test_the_planted_regions_carry_the_highest_decision_values(tmp_path):
    assert "nested" in cli("demo", "--out", tmp_path)
    assert pd.read_csv(tmp_path / "metrics.csv").value[0] > 0.85
    checked = 0
    for folder in (tmp_path / "maps").iterdir():
        decision = sitk.ReadImage(folder / "decision.nrrd")
        planted = sitk.Resample(
            sitk.ReadImage(tmp_path / "cohort" / folder.name / "planted.nrrd"),
            decision,
            interpolator=sitk.sitkNearestNeighbor,
        )
        labels, values = array_of(planted), array_of(decision)
        for label in {CORE, RIM} & set(np.unique(labels)):
            assert np.nanmean(values[labels == label]) > max(np.nanmean(values[labels == 1]), 0), (
                folder.name,
                label,
            )
            checked += 1
    assert checked == 32
    shipped, fresh = (
        vr.load_model(folder / "model.json")
        for folder in (ROOT / "VoxelRadiomics/Resources/Demo", tmp_path)
    )
    assert [t.column for t in shipped.terms] == [t.column for t in fresh.terms]
    assert [t.coefficient for t in shipped.terms] == pytest.approx(
        [t.coefficient for t in fresh.terms], abs=0.01
    )
