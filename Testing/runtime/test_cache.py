"""A cached result must not outlive anything that it depends on."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from Testing.support import ROOT
from VoxelRadiomicsLib.compiled.jit import kernel
from VoxelRadiomicsLib.runtime import cache
from VoxelRadiomicsLib.runtime.progress import silent
from VoxelRadiomicsLib.runtime.workers import Workers

FEATURES_KEY = """
from VoxelRadiomicsLib import Settings
from VoxelRadiomicsLib.measuring.channels import Channel, Channels
from VoxelRadiomicsLib.measuring.measurements import StoredMeasurements

channels = Channels((Channel("CT", Settings(modality="ct")),), "CT")
print(StoredMeasurements(channels, {"CT": "files"}).voxel_file.name)
"""


def test_features_depend_on_the_settings_code_and_not_on_the_reports(tmp_path):
    library = shutil.copytree(ROOT / "VoxelRadiomicsLib", tmp_path / "VoxelRadiomicsLib")

    def key_after_editing(*files):
        for file in files:
            (library / file).write_bytes((library / file).read_bytes() + b"\n# Edited.\n")
        return subprocess.check_output([sys.executable, "-c", FEATURES_KEY], cwd=tmp_path)

    before = key_after_editing()
    assert key_after_editing("report/page.py") == before
    assert key_after_editing("config/settings.py") != before


@pytest.mark.parametrize("library", ["numpy", "SimpleITK", "numba", "pydicom"])
def test_results_depend_on_the_libraries_versions(monkeypatch, library):
    before = cache.Entry("features", "key", "measuring").path
    upgraded = cache.library_versions() | {library: "99"}
    monkeypatch.setattr(cache, "library_versions", lambda: upgraded)
    assert cache.Entry("features", "key", "measuring").path != before


def test_the_caches_layers_are_those_that_the_linter_enforces():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    from_the_bottom = project["tool"]["importlinter"]["contracts"][0]["layers"][::-1]
    assert from_the_bottom[: len(cache.LAYERS)] == list(cache.LAYERS)


def test_the_least_recently_used_results_go_first_and_nothing_else_does(tmp_path, monkeypatch):
    monkeypatch.setenv("VOXELRADIOMICS_CACHE", str(tmp_path))
    monkeypatch.setenv("VOXELRADIOMICS_CACHE_GB", "0.000035")
    entries = [cache.Entry("folds", number, "runtime") for number in range(5)]
    for age, entry in enumerate(entries):
        entry.write("x" * 10_000)
        os.utime(entry.path, (1e9 + age, 1e9 + age))
    (tmp_path / "folds/thesis.json").write_text("x" * 100_000)
    entries[0].read()
    with Workers(1, None, silent):
        pass
    assert [entry.path.exists() for entry in entries] == [True, False, False, True, True]
    assert (tmp_path / "folds/thesis.json").exists()


def test_a_cache_that_cannot_be_written_stops_no_work(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VOXELRADIOMICS_CACHE", str(tmp_path / "file"))
    assert cache.Entry("folds", "key", "runtime").get(lambda: 7) == 7


def doubled(number):
    return 2 * number


@pytest.mark.parametrize("ending", ["nbc", "nbi"])
def test_a_truncated_kernel_is_compiled_and_stored_again(tmp_path, monkeypatch, ending):
    monkeypatch.setenv("VOXELRADIOMICS_CACHE", str(tmp_path))
    assert kernel(doubled)(2) == 4
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert kernel(doubled)(3) == 6
    loaded = kernel(doubled)
    assert (loaded(4), sum(loaded.stats.cache_hits.values())) == (8, 1)
