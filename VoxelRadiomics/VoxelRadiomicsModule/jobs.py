"""Long work, which a warm worker process does while a timer polls it.

Python threads starve while Slicer's event loop idles, so there are none on this side.
"""

import json
import logging
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

import qt
import slicer

import VoxelRadiomicsLib
from VoxelRadiomicsLib.runtime.errors import Cancelled, InputError
from VoxelRadiomicsModule import environment

_POLL_MILLISECONDS = 20
_SLICE_SECONDS = 0.04

Steps = Generator[None, None, Any]
"""Work that yields whenever Slicer may handle events, and returns its result."""


class Job:
    """Work in progress. `stage`, `share` and `notes` say how it is going."""

    def __init__(self, steps: Callable[["Job"], Steps]) -> None:
        self.stage, self.share = "Starting", 0.0
        self.notes: list[str] = []
        self.isDone = self.isWaiting = False
        self.result: Any = None
        self.error: Exception | None = None
        self.onChange: Callable[[Job], None] = lambda job: None
        self._steps = steps(self)
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._advance)
        self._timer.start(_POLL_MILLISECONDS)

    def _advance(self) -> None:
        if self.isDone or self._steps.gi_running:  # type: ignore[attr-defined]
            return
        deadline = time.monotonic() + _SLICE_SECONDS
        try:
            while True:
                self.isWaiting = False
                next(self._steps)
                if self.isWaiting or time.monotonic() > deadline:
                    break
        except StopIteration as end:
            self._end(end.value, None)
        except Exception as error:
            self._end(None, error)
        else:
            self.onChange(self)

    def _end(self, result: Any, error: Exception | None) -> None:
        self.result, self.error, self.isDone = result, error, True
        self._timer.stop()
        self.onChange(self)

    def cancel(self) -> None:
        """Stop. Nothing is left in the scene, and a study can be resumed by running it again."""
        if not self.isDone:
            self._steps.close()
            self._end(None, Cancelled())

    def wait(self) -> Any:
        """Keep Slicer responsive until the job ends, then return its result or raise its error."""
        while not self.isDone:
            slicer.app.processEvents()
            time.sleep(0.002)
        if self.error:
            raise self.error
        return self.result


class Worker:
    """The process that runs `tasks`, one at a time. It restarts if it has died."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[str] | None = None
        self._folder = tempfile.TemporaryDirectory(
            prefix="VoxelRadiomics-", dir=slicer.app.temporaryPath, ignore_cleanup_errors=True
        )
        self._log = Path(self._folder.name, "worker.log")
        self._busyWith: Path | None = None

    def newFolder(self) -> Path:
        """Return a folder for one task's files."""
        return Path(tempfile.mkdtemp(dir=self._folder.name))

    def call(self, job: Job, folder: Path, task: str, arguments: dict[str, Any]) -> Steps:
        """Run a task once the worker is free, and return its result."""
        if not environment.isInstalled():
            raise InputError(
                "The packages that VoxelRadiomics needs are not installed. "
                "Click Install, or call logic.install()."
            )
        while self._isBusy():
            job.stage, job.isWaiting = "Waiting for the worker, which compiles on first use", True
            yield
        job.stage = "Starting"
        (folder / "request.json").write_text(
            json.dumps(
                {"task": task, "arguments": arguments, "cwd": str(Path.cwd())}, default=os.fspath
            )
        )
        (folder / "replies.jsonl").write_bytes(b"")
        self._start()
        self._busyWith = folder
        self._send(folder.name)
        try:
            end = yield from self._follow(job, folder)
        except GeneratorExit:
            self._send("cancel")
            raise
        self._busyWith = None
        if "error" in end:
            raise InputError(end["error"])
        return end["result"]

    def release(self, folder: Path) -> None:
        """Remove a task's files, unless the worker has yet to notice that it was cancelled."""
        if folder != self._busyWith:
            shutil.rmtree(folder, ignore_errors=True)

    def _follow(self, job: Job, folder: Path) -> Steps:
        read = 0
        while True:
            hasDied = not self._isAlive()
            messages, read = _replies(folder, read)
            for message in messages:
                if "stage" in message:
                    job.stage, job.share = message["stage"], message["share"]
                elif "note" in message:
                    job.notes.append(message["note"])
                    logging.info(message["note"])
                else:
                    return message
            if hasDied:
                return {
                    "error": "The worker process stopped, perhaps for lack of memory. "
                    f"Try again.\n\n{environment.logTail(self._log)}".strip()
                }
            job.isWaiting = True
            yield

    def _isAlive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def _isBusy(self) -> bool:
        if self._busyWith is None or not self._isAlive():
            return False
        return not any(
            message.keys() & {"result", "error"} for message in _replies(self._busyWith)[0]
        )

    def _start(self) -> None:
        if not self._isAlive():
            library = Path(VoxelRadiomicsLib.__file__).parents[1]
            arguments = (
                Path(__file__).with_name("serve.py"),
                self._folder.name,
                environment.packagesFolder(),
                library,
            )
            self.process = environment.launch(
                list(map(str, arguments)), self._log, stdin=subprocess.PIPE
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
                self.process.wait(3)
        self._folder.cleanup()


def _replies(folder: Path, start: int = 0) -> tuple[list[dict[str, Any]], int]:
    """Return the messages from a byte on, and where they end. The last line may be half written."""
    with (folder / "replies.jsonl").open("rb") as replies:
        replies.seek(start)
        lines = [line for line in replies if line.endswith(b"\n")]
    return [json.loads(line) for line in lines], start + sum(map(len, lines))
