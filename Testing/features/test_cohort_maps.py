"""Feature maps of a whole cohort."""

import shutil

import numpy as np
import pytest

import VoxelRadiomicsLib as vr
from Testing.support import array_of, ball, cli, image_of, saved
from VoxelRadiomicsLib.workflows import cohort_maps
from VoxelRadiomicsLib.workflows.cohort_maps import cohort_feature_maps

SHAPE = (14, 16, 18)
OPTIONS = {"features": "firstorder_Mean,glcm_Contrast", "threads": 1}


def write_cohort(folder, ids):
    saved(folder / "mask.nrrd", image_of(ball(SHAPE, 6)))
    for id_ in ids:
        saved(folder / f"{id_}.nrrd", image_of(np.random.default_rng(int(id_)).normal(size=SHAPE)))
    rows = "".join(f"{id_},{id_}.nrrd,mask.nrrd\n" for id_ in ids)
    (folder / "c.csv").write_text("patient_id,T1_image,mask\n" + rows)
    return folder / "c.csv"


def test_each_patient_gets_the_maps_of_their_own_image(tmp_path):
    table = write_cohort(tmp_path, ["001", "002"])
    said = cli("maps", table, "--out", tmp_path / "out", "--features", "glcm", "--threads", 1)
    alone = vr.feature_maps(
        tmp_path / "002.nrrd", tmp_path / "mask.nrrd", {"modality": "mr", "features": "glcm"}
    )
    found = array_of(tmp_path / "out/maps/002/T1/glcm_Contrast.nrrd")
    np.testing.assert_array_equal(found, array_of(alone["glcm_Contrast"]))
    assert "002,T1,glcm_Contrast" in (tmp_path / "out/summary.csv").read_text("utf-8-sig")
    foreseen = float(said.partition("need about ")[2].partition(" MB")[0])
    used = sum(file.stat().st_size for file in (tmp_path / "out").rglob("*.nrrd")) / 1e6
    assert used <= foreseen


def test_a_run_is_taken_up_where_it_stopped(tmp_path):
    out = tmp_path / "out"
    first, _ = cohort_feature_maps(write_cohort(tmp_path, ["1", "2"]), out=out, **OPTIONS)
    kept = out / "maps/1/T1/glcm_Contrast.nrrd"
    written = kept.stat().st_mtime_ns
    (out / "maps/2/T1/glcm_Contrast.nrrd").unlink()
    for name in ("provenance.json", "summary.csv", "status.csv", "images.csv"):
        (out / name).unlink()
    summary, _ = cohort_feature_maps(write_cohort(tmp_path, ["1", "2", "3"]), out=out, **OPTIONS)
    assert kept.stat().st_mtime_ns == written
    assert summary[:4].equals(first)
    assert len(list(out.rglob("glcm_Contrast.nrrd"))) == 3

    shutil.copy(tmp_path / "3.nrrd", tmp_path / "2.nrrd")
    with pytest.raises(vr.InputError, match=r"other inputs or settings, for 2\."):
        cohort_feature_maps(tmp_path / "c.csv", out=out, **OPTIONS)
    summary, _ = cohort_feature_maps(tmp_path / "c.csv", out=out, overwrite=True, **OPTIONS)
    assert summary["mean"][2:4].tolist() == summary["mean"][4:].tolist()
    assert kept.stat().st_mtime_ns == written


def test_too_little_disk_is_refused_before_any_map(tmp_path, monkeypatch):
    full = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(cohort_maps.shutil, "disk_usage", lambda _: full)
    with pytest.raises(vr.InputError, match=r"MB of disk, and .* has 0\.0 MB free"):
        cohort_feature_maps(write_cohort(tmp_path, ["1"]), out=tmp_path / "out", **OPTIONS)
    assert not (tmp_path / "out").exists()
