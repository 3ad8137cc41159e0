import re

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import VoxelRadiomicsLib as vr
from Testing.support import ROOT, array_of, cli
from VoxelRadiomicsLib.cohort.demo import CORE, RIM
from VoxelRadiomicsLib.files.itk_files import read_with_itk


def test_the_planted_core_and_rim_are_the_stable_red_voxels(tmp_path):
    assert "This model beats chance." in cli("demo", "--out", tmp_path)
    assert pd.read_csv(tmp_path / "metrics.csv").value[0] > 0.85
    tissues, stable_red = [], []
    for folder in (tmp_path / "maps").iterdir():
        decision = read_with_itk(folder / "decision.nrrd")
        planted = read_with_itk(tmp_path / "cohort" / folder.name / "planted.nrrd")
        labels = array_of(sitk.Resample(planted, decision, interpolator=sitk.sitkNearestNeighbor))
        values = array_of(decision)
        inside = ~np.isnan(values) & (labels > 0)
        is_stable = array_of(folder / "stability.nrrd") >= 0.975
        tissues.append(labels[inside])
        stable_red.append((is_stable & (values > 0))[inside])
    tissues, stable_red = np.concatenate(tissues), np.concatenate(stable_red)
    # Most of each planted region is stable red, and most stable red voxels were planted.
    assert stable_red[tissues == CORE].mean() > 0.5
    assert stable_red[tissues == RIM].mean() > 0.5
    assert np.isin(tissues[stable_red], (CORE, RIM)).mean() > 0.5

    page = (tmp_path / "report.html").read_text("utf-8")
    core, rim = re.search(
        r"led by CT have (.*); stable red ones led by PET have (.*)", page
    ).groups()
    assert "lower CT HU" in core
    assert "greater depth" in core
    assert "higher PET SUV" in rim
    assert "CT HU" not in rim
    shipped, fresh = (
        vr.load_model(folder / "model.json")
        for folder in (ROOT / "VoxelRadiomics/Resources/Demo", tmp_path)
    )
    assert [t.column for t in shipped.terms] == [t.column for t in fresh.terms]
    assert [t.coefficient for t in shipped.terms] == pytest.approx(
        [t.coefficient for t in fresh.terms], abs=0.01
    )
