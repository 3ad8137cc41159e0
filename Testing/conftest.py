import ctypes
import os
import shutil
import sys
from pathlib import Path

import pytest

if sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"):
    # Wine aborts on this call. Without it, shutil copies by reading and writing.
    vars(sys.modules["_winapi"]).pop("CopyFile2", None)


def pytest_configure(config):
    """Keep compiled kernels between test runs, but no results, and not in the user's cache."""
    if "VOXELRADIOMICS_TEST_CACHE" not in os.environ:
        folder = config.rootpath / ".pytest_cache" / "voxelradiomics"
        os.environ["VOXELRADIOMICS_CACHE"] = os.environ["VOXELRADIOMICS_TEST_CACHE"] = str(folder)
        for kind in folder.glob("*"):
            if kind.name != "kernels":
                shutil.rmtree(kind)


@pytest.fixture
def new_cache(tmp_path, monkeypatch):
    """Return a function that switches to a cache with no results in it."""

    def switch(name="cache"):
        kernels = Path(os.environ["VOXELRADIOMICS_TEST_CACHE"], "kernels")
        if kernels.is_dir():
            shutil.copytree(
                kernels, tmp_path / name / "kernels", ignore=shutil.ignore_patterns("*.tmp.*")
            )
        monkeypatch.setenv("VOXELRADIOMICS_CACHE", str(tmp_path / name))
        return tmp_path / name

    return switch


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


def fail_if_skipped(report):
    if report.skipped and os.environ.get("VOXELRADIOMICS_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI: {report.longrepr[2]}"
    return report
