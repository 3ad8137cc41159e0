"""Work in the background: it never blocks Slicer, and ends cleanly however it is interrupted."""

import os
import signal
import socket
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer

from Testing.slicer.inside.helpers import HALF_A_SECOND, visible_volumes
from Testing.support import needs_data, sarcoma_scan
from VoxelRadiomicsLib import Cancelled

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def children_of(process_id):
    return Path(f"/proc/{process_id}/task/{process_id}/children").read_text().split()


def start_long_work(user):
    user.click("demoButton")
    user.set_all({"mapImage": "Demo CT", "spacing": 0.5, "radius": 8})
    before = slicer.mrmlScene.GetNumberOfNodes()
    user.click("computeButton", wait=False)
    user.until(lambda: 0 < user.find("progressBar").value < 100)
    assert not user.find("computeButton").enabled
    return before


@pytest.mark.parametrize(
    "interruption", ["cancel", "close", "delete", pytest.param("kill", marks=on_linux)]
)
def test_an_interrupted_run_leaves_nothing_and_the_next_works(user, interruption):
    before = start_long_work(user)
    if interruption == "cancel":
        user.click("cancelButton")
        assert user.text("statusLabel") == "Cancelled."
    elif interruption == "close":
        user.close_scene()
    elif interruption == "delete":
        slicer.mrmlScene.RemoveNode(slicer.util.getNode("Demo CT"))
        user.settle()
        assert user.told() == "'Demo CT' was deleted, so the work on it has stopped."
    else:
        (worker,) = children_of(user.logic.runner.worker.process.pid)
        os.kill(int(worker), signal.SIGKILL)
        user.settle()
        assert "worker process stopped" in user.told()
    assert slicer.mrmlScene.GetNumberOfNodes() <= before
    user.click("demoButton")
    user.set_all({"mapImage": user.text("row0.volume")})
    user.click("computeButton")
    assert len(user.rows("mapTable")) == 77


def test_cancelling_from_within_the_loading_of_a_patient(user, study):
    table, results = study
    job = user.logic.loadPatient(table, "P01", results, wait=False)
    scene = slicer.mrmlScene
    observer = scene.AddObserver(scene.NodeAddedEvent, lambda *_: job.cancel())
    user.settle()
    scene.RemoveObserver(observer)
    assert isinstance(job.error, Cancelled)
    assert user.logic.patient is None
    assert slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode") == []


@needs_data
def test_nothing_blocks_slicer_for_half_a_second(user, study, record_property):
    """The largest tumour of the sarcoma cohort, in a CT of a whole body's size."""
    image, mask = sarcoma_scan("STS_001", "CT")
    volume = user.load(image, "CT")
    roi = user.load_segmentation(mask, "GTV")
    small = slicer.util.arrayFromVolume(volume)
    padding = [
        (0, max(size - own, 0)) for size, own in zip((300, 512, 512), small.shape, strict=True)
    ]
    slicer.util.updateVolumeFromArray(volume, np.pad(small.astype(np.int16), padding))
    user.settle()
    pauses = {}

    def timed(name, action):
        user.longest_pause = 0.0
        action()
        user.settle()
        pauses[name] = round(user.longest_pause, 2)

    timed("choosing", lambda: user.set_all({"row0.volume": volume, "roi": roi, "radius": 1}))
    timed("computing", lambda: user.click("computeButton"))
    timed("flipping", lambda: user.press("mapTable", qt.Qt.Key_Down))
    timed("3D", lambda: user.set("arrangement", "3D"))
    timed("side by side", lambda: user.set("arrangement", "Side by side"))
    timed("recomputing", lambda: user.click("computeButton"))
    user.click("computeButton", wait=False)
    user.until(lambda: user.find("progressBar").value > 0)
    timed("cancelling", lambda: user.click("cancelButton"))
    timed("demo", lambda: user.click("demoButton"))
    timed("applying", lambda: user.click("applyButton"))
    timed("applying again", lambda: user.click("applyButton"))
    user.set_all({"out": study[1]})
    timed("reviewing", lambda: user.click_row("reviewTable", "P01"))
    timed("stepping", lambda: user.press("reviewTable", qt.Qt.Key_Down))
    record_property("pauses", pauses)
    assert max(pauses.values()) < HALF_A_SECOND, pauses


@on_linux
def test_cancelling_install_ends_pip_and_removes_its_files(user, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXELRADIOMICS_PACKAGES", str(tmp_path / "packages"))
    # Pip waits for a page of wheels that never comes.
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(0.01)
        job = user.logic.install(f"http://127.0.0.1:{server.getsockname()[1]}/", wait=False)
        connections = []

        def pip_has_called():
            try:
                connections.append(server.accept()[0])
            except TimeoutError:
                return job.isDone
            return True

        user.until(pip_has_called, "pip")
        assert list(tmp_path.iterdir())
        start = time.monotonic()
        job.cancel()
        assert time.monotonic() - start < HALF_A_SECOND
        with connections[0] as connection:
            connection.settimeout(10)
            while connection.recv(4096):  # It ends only when pip does.
                pass
    user.until(lambda: not list(tmp_path.iterdir()), "pip's files to go")


def test_results_that_were_all_asked_for_are_replaced_a_node_at_a_time(user):
    images, roi, _ = user.logic.loadDemo()
    maps = user.logic.computeMaps(images["PET"], roi, {"features": "firstorder"})
    assert len(list(maps.values())) == 18
    user.settle()
    user.longest_pause = 0.0
    user.logic.computeMaps(images["PET"], roi, {"features": "firstorder"}, wait=False)
    user.settle()
    assert len(visible_volumes()) == 3
    assert user.longest_pause < HALF_A_SECOND
