"""Slicer's end of a worker process."""

import logging
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import slicer

import VoxelRadiomicsLib
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.worker import environment
from VoxelRadiomicsModule.worker.jobs import Job, Pause, Steps, T
from VoxelRadiomicsModule.worker.mailbox import Mailbox
from VoxelRadiomicsModule.worker.messages import Failed, Finished, Noted, Order, Progressed, Request

_SECONDS_TO_END = 0.3


class Worker:
    """A process that takes one request at a time. It starts when needed, and again if it dies."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[str] | None = None
        self._folder = Path(
            tempfile.mkdtemp(prefix="VoxelRadiomics-", dir=slicer.app.temporaryPath)
        )
        self._log = self._folder / "worker.log"
        self._isInUse = False
        self._abandoned: Mailbox | None = None
        """Of a cancelled request, which the process may still be working on."""
        self._leftovers: list[Path] = []

    def newFolder(self) -> Path:
        """Return a folder for one job's files."""
        return Path(tempfile.mkdtemp(dir=self._folder))

    def release(self, folder: Path) -> None:
        """Remove a job's files, once the process has done with them."""
        self._leftovers.append(folder)
        if not self._isWindingUp():
            while self._leftovers:
                shutil.rmtree(self._leftovers.pop(), ignore_errors=True)

    def call(self, job: Job[Any], folder: Path, request: Request[T]) -> Steps[T]:
        """Send a request once the process is free, and return its reply."""
        if not environment.isInstalled():
            raise InputError(
                "The packages that VoxelRadiomics needs are not installed. "
                "Click Install, or call logic.install()."
            )
        while self._isInUse or self._isWindingUp():
            job.stage = "Waiting for the worker, which compiles on first use"
            yield Pause.WAIT
        job.stage = "Starting"
        mailbox = Mailbox(Path(tempfile.mkdtemp(dir=folder)))
        mailbox.putOrder(Order(request, Path.cwd()))
        self._start()
        self._send(mailbox.folder.relative_to(self._folder).as_posix())
        self._isInUse = True
        try:
            return (yield from self._follow(job, mailbox))
        except GeneratorExit:
            self._abandoned = mailbox
            self._send("cancel")
            raise
        finally:
            self._isInUse = False

    def _follow(self, job: Job[Any], mailbox: Mailbox) -> Steps[Any]:
        while True:
            hasDied = not self._isAlive()
            for event in mailbox.takeEvents():
                match event:
                    case Progressed(stage, share):
                        job.stage = stage
                        job.share = share
                    case Noted(text):
                        job.notes.append(text)
                        logging.info(text)
                    case Finished(reply):
                        return reply
                    case Failed(message):
                        raise InputError(message)
            if hasDied:
                message = "The worker process stopped, perhaps for lack of memory. Try again."
                raise InputError(f"{message}\n\n{environment.logTail(self._log)}".strip())
            yield Pause.WAIT

    def _isAlive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def _isWindingUp(self) -> bool:
        if self._abandoned is None:
            return False
        hasEnded = any(isinstance(own, Finished | Failed) for own in self._abandoned.takeEvents())
        if hasEnded or not self._isAlive():
            self._abandoned = None
        return self._abandoned is not None

    def _start(self) -> None:
        if self._isAlive():
            return
        script = Path(__file__).with_name("serve.py")
        library = Path(VoxelRadiomicsLib.__file__).parents[1]
        self.process = environment.launch(
            [script, self._folder, environment.packagesFolder(), library], self._log
        )

    def _send(self, line: str) -> None:
        assert self.process is not None
        with suppress(OSError):  # A dead worker is noticed by whoever waits for its reply.
            print(line, file=self.process.stdin, flush=True)

    def close(self) -> None:
        """End the process, by closing its input, and remove all files."""
        if self.process and self.process.stdin:
            with suppress(OSError, subprocess.TimeoutExpired):
                self.process.stdin.close()
                self.process.wait(_SECONDS_TO_END)
        shutil.rmtree(self._folder, ignore_errors=True)
