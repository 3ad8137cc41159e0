"""The worker's Python packages, which live in a folder of their own and never touch Slicer's."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from VoxelRadiomicsLib.runtime.errors import InputError

RESOURCES = Path(__file__).parents[2] / "Resources"
_REQUIREMENTS = RESOURCES / "requirements.txt"
_LOG_LINES_SHOWN = 6
_REMOVE_WHEN_FREE = """
import os, shutil, sys, time
for attempt in range(20):
    time.sleep(0.5)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    if not os.path.exists(sys.argv[1]):
        break
"""
"""Removing a gigabyte takes seconds, and Windows keeps a file until its process has ended."""


def packagesFolder() -> Path:
    """Return where the packages go. VOXELRADIOMICS_PACKAGES names another place."""
    if chosen := os.environ.get("VOXELRADIOMICS_PACKAGES"):
        return Path(chosen)
    wanted = hashlib.sha256(" ".join(_REQUIREMENTS.read_text().split()).encode()).hexdigest()[:8]
    python = f"py{sys.version_info.major}{sys.version_info.minor}"
    return Path.home() / ".voxelradiomics" / f"{python}-{wanted}"


def isInstalled() -> bool:
    """Tell whether the packages are there. An install fills the folder in one step, at its end."""
    return packagesFolder().is_dir() and any(packagesFolder().iterdir())


def launch(
    arguments: list[str | Path], log: Path, variables: Mapping[str, str] | None = None
) -> "subprocess.Popen[str]":
    """Start Slicer's Python. Its output goes to a file, which unlike a pipe cannot fill up."""
    python = shutil.which("PythonSlicer")
    if not python:
        raise InputError("Cannot find PythonSlicer, which comes with Slicer. Reinstall Slicer.")
    with log.open("wb") as output:
        return subprocess.Popen(
            [python, *arguments],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, **(variables or {})},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def logTail(log: Path) -> str:
    """Return the last lines of a log, for an error message."""
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    return "\n".join(lines[-_LOG_LINES_SHOWN:])


class Installation:
    """One run of pip, from the internet or a folder of wheels. All its files go in one draft."""

    def __init__(self, wheels: str | None) -> None:
        parent = packagesFolder().parent
        try:
            parent.mkdir(parents=True, exist_ok=True)
            self._draft = Path(tempfile.mkdtemp(prefix=".installing-", dir=parent))
        except OSError as error:
            raise InputError(
                f"Cannot write to '{parent}'. Set the environment variable "
                "VOXELRADIOMICS_PACKAGES to a folder that you can write to, and restart Slicer."
            ) from error
        self._log = self._draft / "log"
        arguments: list[str | Path] = [Path(__file__).with_name("install.py"), "install"]
        arguments += ["--target", self._draft / "packages", "-r", _REQUIREMENTS]
        arguments += ["--only-binary", ":all:", "--no-cache-dir"]
        if wheels:
            arguments += ["--no-index", "--find-links", wheels]
        self.process = launch(arguments, self._log, {"TMPDIR": str(self._draft)})

    def isRunning(self) -> bool:
        """Tell whether pip is still at work."""
        return self.process.poll() is None

    def finish(self) -> None:
        """Put the packages in their place or, if pip failed, say what to do."""
        if self.process.returncode:
            raise InputError(
                f"The packages could not be installed:\n\n{logTail(self._log)}\n\n"
                "Check the network or proxy and try again. Without a network, run this with "
                "Slicer's Python on a similar computer, bring the folder over, and choose it "
                'under "Wheels":\n\n'
                f'PythonSlicer -m pip download --only-binary :all: -d wheels -r "{_REQUIREMENTS}"'
            )
        if isInstalled():
            return
        if packagesFolder().is_dir():
            packagesFolder().rmdir()
        (self._draft / "packages").rename(packagesFolder())

    def close(self) -> None:
        """End pip if it still runs, and have what it left removed in the background."""
        assert self.process.stdin is not None
        self.process.stdin.close()
        self.remover = launch(["-c", _REMOVE_WHEN_FREE, self._draft], Path(os.devnull))
