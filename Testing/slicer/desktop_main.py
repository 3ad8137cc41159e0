"""What desktop Slicer runs for desktop.py."""

import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

import slicer


def run_tests():
    import pytest

    arguments = ["-o", "addopts=-ra", "-o", "testpaths=Testing/slicer/inside", "--capture=sys"]
    arguments += ["--import-mode=append", "--show-capture=no", "-p", "no:faulthandler"]
    with redirect_stdout(sys.__stdout__):
        return int(pytest.main([*arguments, *json.loads(os.environ["DESKTOP_PYTEST"])]))


def run_quitting():
    from Testing.slicer.application import running
    from Testing.slicer.quitting import quit_during_a_call

    with running() as user:
        quit_during_a_call(user)


sys.path += [str(Path.cwd()), os.environ["VOXELRADIOMICS_PACKAGES"]]
try:
    if "QUITTING_TABLE" in os.environ:
        run_quitting()
    else:
        Path(os.environ["DESKTOP_STATUS"]).write_text(str(run_tests()))
finally:
    slicer.util.exit()
