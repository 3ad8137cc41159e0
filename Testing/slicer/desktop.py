"""Runs the module's tests in desktop Slicer: `python -m Testing.slicer.desktop PATH_TO_SLICER`.

Further arguments go to pytest. Slicer's Python gets the packages that the tests need in a folder
of their own, and neither its packages nor the user's settings are changed.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
REQUIREMENTS = ROOT / "VoxelRadiomics/Resources/requirements.txt"


def python_of(slicer):
    """PythonSlicer is in bin, beside the launcher or, on a Mac, beside its folder."""
    for folder in (slicer.parent / "bin", slicer.parents[1] / "bin"):
        for python in (folder / "PythonSlicer", folder / "PythonSlicer.exe"):
            if python.is_file():
                return python
    sys.exit(f"There is no bin/PythonSlicer near '{slicer}'. Give the path of Slicer's launcher.")


def packages_for(slicer):
    key = hashlib.sha256(os.fsencode(slicer) + REQUIREMENTS.read_bytes()).hexdigest()[:8]
    folder = ROOT / ".pytest_cache" / f"desktop-{key}"
    if not (folder / "installed").exists():
        pip = [python_of(slicer), "-m", "pip", "install", "--quiet", "--upgrade"]
        wanted = ["--only-binary", ":all:", "-r", REQUIREMENTS, "pytest"]
        subprocess.run([*pip, "--target", folder, *wanted], check=True)
        (folder / "installed").touch()
    return folder


def environment_for(slicer, arguments, folder):
    return os.environ | {
        "DESKTOP_SLICER": str(slicer),
        "DESKTOP_PYTEST": json.dumps(arguments),
        "DESKTOP_STATUS": str(folder / "status"),
        "VOXELRADIOMICS_PACKAGES": str(packages_for(slicer)),
    }


def command_for(slicer, script):
    module = ["--additional-module-paths", str(ROOT / "VoxelRadiomics")]
    options = ["--no-splash", "--disable-settings", "--ignore-slicerrc"]
    return [str(slicer), *options, *module, "--python-script", str(script)]


def main(slicer, *arguments):
    slicer = Path(slicer).resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        environment = environment_for(slicer, list(arguments), folder)
        subprocess.run(command_for(slicer, HERE / "desktop_main.py"), cwd=ROOT, env=environment)
        # The launcher's own exit status also tells of warnings at shutdown.
        status = folder / "status"
        return int(status.read_text()) if status.exists() else "Slicer ended before its tests did."


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
