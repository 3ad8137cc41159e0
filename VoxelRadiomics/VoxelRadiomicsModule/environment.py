"""The worker's Python packages, which live in a folder of their own and never touch Slicer's."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from VoxelRadiomicsLib.runtime.errors import InputError

RESOURCES = Path(__file__).parents[1] / "Resources"
_REQUIREMENTS = RESOURCES / "requirements.txt"


def packagesFolder() -> Path:
    """Return where the packages go. VOXELRADIOMICS_PACKAGES names another place."""
    if chosen := os.environ.get("VOXELRADIOMICS_PACKAGES"):
        return Path(chosen)
    wanted = hashlib.sha256(" ".join(_REQUIREMENTS.read_text().split()).encode()).hexdigest()[:8]
    return (
        Path.home()
        / ".voxelradiomics"
        / f"py{sys.version_info.major}{sys.version_info.minor}-{wanted}"
    )


def isInstalled() -> bool:
    """Tell whether the packages are there. An install fills the folder in one step, at its end."""
    return packagesFolder().is_dir() and any(packagesFolder().iterdir())


def launch(arguments: list[str], log: Path, **options: Any) -> "subprocess.Popen[str]":
    """Start Slicer's Python. Its output goes to a file, which unlike a pipe cannot fill up."""
    if not (python := shutil.which("PythonSlicer")):
        raise InputError("Cannot find PythonSlicer, which comes with Slicer. Reinstall Slicer.")
    hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    with log.open("wb") as output:
        return subprocess.Popen(
            [python, *arguments],
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            creationflags=hidden,
            **options,
        )


def logTail(log: Path) -> str:
    """Return the last lines of a log, for an error message."""
    return "\n".join(log.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-6:])


class Installation:
    """One run of pip, from the internet or from a folder of wheels."""

    def __init__(self, wheels: str | None) -> None:
        try:
            packagesFolder().parent.mkdir(parents=True, exist_ok=True)
            self._draft = Path(tempfile.mkdtemp(prefix=".installing-", dir=packagesFolder().parent))
        except OSError as error:
            raise InputError(
                f"Cannot write to '{packagesFolder().parent}'. Set the environment variable "
                "VOXELRADIOMICS_PACKAGES to a folder that you can write to, and restart Slicer."
            ) from error
        source = ["--no-index", "--find-links", wheels] if wheels else []
        target = ["--target", str(self._draft / "packages"), "--only-binary", ":all:"]
        self._process = launch(
            ["-m", "pip", "install", *target, *source, "-r", str(_REQUIREMENTS)],
            self._draft / "log",
        )

    def isDone(self) -> bool:
        """Tell whether it has ended. If it failed, raise an error that says what to do."""
        if self._process.poll() is None:
            return False
        try:
            if self._process.returncode:
                raise InputError(
                    f"The packages could not be installed:\n\n{logTail(self._draft / 'log')}\n\n"
                    "Check the network or proxy and try again. Without a network, run this with "
                    "Slicer's Python on a similar computer, bring the folder over, and choose it "
                    'under "Wheels":\n\nPythonSlicer -m pip download -d wheels -r '
                    f'"{_REQUIREMENTS}"'
                )
            if not isInstalled():
                if packagesFolder().is_dir():
                    packagesFolder().rmdir()
                (self._draft / "packages").rename(packagesFolder())
        finally:
            self.stop()
        return True

    def stop(self) -> None:
        """End pip if it still runs, and remove what it left."""
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._draft, ignore_errors=True)
