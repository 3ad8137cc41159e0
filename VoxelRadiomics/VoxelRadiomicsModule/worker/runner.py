"""Starting jobs, and keeping track of those that run."""

import enum
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsModule.worker.jobs import Job, Pause, Steps, T
from VoxelRadiomicsModule.worker.messages import Raster, Request
from VoxelRadiomicsModule.worker.process import Worker

_BYTES_AT_A_TIME = 16_000_000


class Lane(enum.Enum):
    """What a job is for, which decides what can interrupt it."""

    SCENE = "Works on nodes, so it is cancelled when the scene closes."
    FILES = "Needs no scene."
    COHORT = "May take hours, so it has a process of its own."
    SAVING = "Holds the user's edits, so Slicer waits for it before it quits."
    BACKGROUND = "Nobody asked for it, so it shows no progress."


class Exchange:
    """One job's folder, and its calls to a worker."""

    def __init__(self, job: Job[Any], worker: Worker, folder: Path) -> None:
        self.job = job
        self._worker = worker
        self._folder = folder
        self._files = 0

    def call(self, request: Request[T]) -> Steps[T]:
        """Have the worker carry out a request, and return its reply."""
        return self._worker.call(self.job, self._folder, request)

    def write(self, array: Array, grid: Grid) -> Steps[Raster]:
        """Hand an image to the worker, a part at a time."""
        self._files += 1
        path = self._folder / f"input{self._files}.npy"
        flat = array.reshape(-1)
        header = np.lib.format.header_data_from_array_1_0(flat) | {"shape": array.shape}
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for part in _parts(flat):
                file.write(flat[part].data)
                yield Pause.BREATHE
        return Raster(path, grid)


def readArray(path: Path) -> Steps[Array]:
    """Read a .npy file that the worker wrote, a part at a time."""
    stored = np.load(path, mmap_mode="r")
    array = np.empty(stored.shape, stored.dtype)
    flat = array.reshape(-1)
    for part in _parts(flat):
        flat[part] = stored.reshape(-1)[part]
        yield Pause.BREATHE
    return array


def _parts(flat: Array) -> list[slice]:
    step = _BYTES_AT_A_TIME // flat.itemsize
    return [slice(start, start + step) for start in range(0, len(flat), step)]


class Runner:
    """Holds the worker processes and their jobs."""

    def __init__(self) -> None:
        self.worker = Worker()
        self.cohortWorker = Worker()
        self.listeners: list[Callable[[Job[Any]], None]] = []
        """Called whenever any job has started, got further or ended."""
        self._lanes: dict[Job[Any], Lane] = {}

    def jobs(self, *lanes: Lane) -> list[Job[Any]]:
        """Return the unfinished jobs in some lanes, or in all, oldest first."""
        return [job for job, lane in self._lanes.items() if lane in lanes or not lanes]

    def start(self, steps: Callable[[Exchange], Steps[T]], lane: Lane) -> Job[T]:
        """Start a job. Its first step is taken when Slicer next handles events."""
        worker = self.cohortWorker if lane is Lane.COHORT else self.worker

        def inOwnFolder(job: Job[T]) -> Steps[T]:
            folder = worker.newFolder()
            try:
                return (yield from steps(Exchange(job, worker, folder)))
            finally:
                worker.release(folder)

        job = Job(inOwnFolder)
        job.listeners.append(self._onChange)
        self._lanes[job] = lane
        self._onChange(job)
        return job

    def ask(self, request: Request[T], lane: Lane) -> Job[T]:
        """Start a job that is one request."""
        return self.start(lambda exchange: exchange.call(request), lane)

    def cancel(self, *lanes: Lane) -> None:
        """Cancel the jobs in some lanes."""
        for job in self.jobs(*lanes):
            job.cancel()

    def close(self) -> None:
        """Let edits be saved, then end all other jobs and both processes."""
        self.cancel(*(lane for lane in Lane if lane is not Lane.SAVING))
        for job in self.jobs(Lane.SAVING):
            with suppress(Exception):  # Whoever started the job has been told.
                job.wait()
        self.worker.close()
        self.cohortWorker.close()

    def _onChange(self, job: Job[Any]) -> None:
        if job.isDone:
            del self._lanes[job]
        for listener in self.listeners:
            listener(job)
