"""Starting the host, with a PythonSlicer for the module's worker."""

import os
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

from Testing.slicer.host.desktop import Desktop
from Testing.slicer.user import User
from Testing.support import ROOT

MODULE_FOLDER = os.environ.get("HOST_MODULE_FOLDER", str(ROOT / "VoxelRadiomics"))
sys.path.insert(0, MODULE_FOLDER)


@contextmanager
def running(bare_python=None):
    """Yield a user. A bare Python has yet to get the worker's packages."""
    with tempfile.TemporaryDirectory() as folder:
        # Like the real launcher, it starts Python as a child, which killing it does not reach.
        launcher = Path(folder, "PythonSlicer")
        launcher.write_text(f'#!/bin/sh\n"{bare_python or sys.executable}" "$@"\n')
        launcher.chmod(0o755)
        os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
        packages = f"{folder}/packages" if bare_python else sysconfig.get_path("purelib")
        os.environ["VOXELRADIOMICS_PACKAGES"] = packages
        desktop = Desktop(MODULE_FOLDER, folder)
        try:
            yield User(desktop)
        finally:
            desktop.unload()
