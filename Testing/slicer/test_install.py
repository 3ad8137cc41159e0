import json
import os
import shutil
import struct
import subprocess
import sys
import tomllib

import pytest

from Testing.slicer.launching import HERE, needs_host, run_inside
from Testing.support import ROOT, files_in


@pytest.fixture
def installed(tmp_path):
    if not shutil.which("cmake") or os.name == "nt":
        pytest.skip("CMake and a Unix compiler are not installed")
    build = tmp_path / "build"
    subprocess.run(["cmake", "-S", ROOT, "-B", build, f"-DSlicer_DIR={HERE}"], check=True)
    subprocess.run(
        ["cmake", "--install", build, "--prefix", tmp_path], check=True, stdout=subprocess.DEVNULL
    )
    return tmp_path / "qt-scripted-modules"


def test_the_install_holds_every_file(installed):
    expected = files_in(ROOT / "VoxelRadiomics")
    expected |= {
        f"VoxelRadiomicsLib/{name}": content
        for name, content in files_in(ROOT / "VoxelRadiomicsLib").items()
    }
    assert set(files_in(installed)) == {
        name for name in expected if not name.endswith((".pyc", "CMakeLists.txt"))
    }


def test_the_worker_needs_what_the_library_does():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert (ROOT / "VoxelRadiomics/Resources/requirements.txt").read_text().splitlines() == wanted


def test_what_the_extensions_index_asks_for():
    assert {"$schema", "category", "scm_url"} <= json.loads(
        (ROOT / "VoxelRadiomics.json").read_text()
    ).keys()
    assert struct.unpack(">II", (ROOT / "Resources/VoxelRadiomics.png").read_bytes()[16:24]) == (
        128,
        128,
    )
    assert (ROOT / "Resources/Screenshots/review.png").is_file()


@needs_host
def test_under_qt_6_from_the_installed_tree_with_private_packages(installed, tmp_path):
    """The worker's Python has no packages, so all that it uses was installed by the panel."""
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "bare"], check=True)
    before = set(files_in(tmp_path / "bare"))
    places = {
        "HOST_MODULE_FOLDER": str(installed),
        "HOST_BARE_PYTHON": str(tmp_path / "bare/bin/python"),
    }
    run_inside(tmp_path, HERE / "inside", HOST_QT="PySide6", PYTHONPATH="", **places)
    assert {name for name in files_in(tmp_path / "bare") if not name.endswith(".pyc")} <= before
