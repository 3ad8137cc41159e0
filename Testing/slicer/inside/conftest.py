import os
from pathlib import Path

import pytest

IS_ON_THE_DESKTOP = "DESKTOP_SLICER" in os.environ
if IS_ON_THE_DESKTOP:
    from Testing.slicer.application import running

    collect_ignore = ["test_host.py"]
else:
    from Testing.slicer.host.start import running


def install_on_first_use(user):
    """Decline, fail for want of wheels, and then succeed."""
    from qt import QMessageBox

    packages = Path(os.environ["VOXELRADIOMICS_PACKAGES"])
    user.click("demoButton")
    assert not user.find("computeButton").enabled
    user.click("installButton", QMessageBox.Cancel)
    assert str(packages) in user.told()
    user.set("wheels", packages.parent)
    user.click("installButton", QMessageBox.Ok)
    assert "pip download --only-binary" in user.dialogs.messages[-1]
    assert not packages.exists()
    user.set("wheels", "")
    user.click("installButton", QMessageBox.Ok)
    assert (packages / "numba").is_dir(), user.dialogs.messages[-1]
    assert user.find("computeButton").enabled


@pytest.fixture(scope="session")
def session():
    bare = os.environ.get("HOST_BARE_PYTHON")
    with running(bare) if bare else running() as user:
        if bare:
            install_on_first_use(user)
        user.settle()
        yield user
        user.start_afresh()


@pytest.fixture
def user(session):
    session.start_afresh()
    yield session
    left = [*session.application.problems, *session.dialogs.messages, *session.dialogs.answers]
    assert not left, left[0]


@pytest.fixture(scope="session")
def study(session, tmp_path_factory):
    """The table and the results folder of a small study. A test that edits takes a copy."""
    from Testing import cohorts

    folder = tmp_path_factory.mktemp("study")
    table = cohorts.pet_ct_cohort(folder)
    session.logic.runStudy(table, folder / "results", outcome="event", **cohorts.QUICK)
    return table, folder / "results"
