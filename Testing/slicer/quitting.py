"""Run in a Slicer of its own: quits during a console call, with a contour's edits unsaved."""

import os
from pathlib import Path

import qt
import slicer

from VoxelRadiomicsLib import Cancelled


def quit_during_a_call(user):
    table = Path(os.environ["QUITTING_TABLE"])
    patient = user.logic.loadPatient(table, "P00")
    user.erase_half(patient.rois["CT"])
    user.dialogs.answers.append(qt.QMessageBox.Save)
    qt.QTimer.singleShot(500, lambda: slicer.app.exit(0))
    try:
        user.logic.computeMaps(
            patient.images["CT"], patient.rois["CT"], {"spacing": 0.15, "radius": 12}
        )
    except Cancelled:
        table.with_name("cancelled").touch()
