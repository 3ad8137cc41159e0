"""A cached result must not outlive anything that it depends on."""

import shutil
import subprocess
import sys
import tomllib

import pytest

from Testing.support import ROOT
from VoxelRadiomicsLib.runtime import cache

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
