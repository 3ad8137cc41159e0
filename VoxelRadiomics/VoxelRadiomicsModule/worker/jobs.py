"""Long work, cut into steps between which Slicer handles its events.

Python threads starve while Slicer's event loop idles, so there are none on this side.
"""

import enum
import time
from collections.abc import Callable, Generator
from typing import Any, Generic, TypeAlias, TypeVar

import qt

from VoxelRadiomicsLib.runtime.errors import Cancelled, InputError

T = TypeVar("T")

_POLL_MILLISECONDS = 20
_SECONDS_AT_A_STRETCH = 0.04


class Pause(enum.Enum):
    """Why steps yield."""

    BREATHE = "There is more to do, at once if Slicer can spare the time."
    WAIT = "There is nothing to do until another process has got further."


Steps: TypeAlias = Generator[Pause, None, T]
"""Work that yields whenever Slicer may handle events, and returns its result."""


class Job(Generic[T]):
    """Work in progress. `stage`, `share` and `notes` say how it is going."""

    def __init__(self, steps: Callable[["Job[T]"], Steps[T]]) -> None:
        self.stage = "Starting"
        self.share = 0.0
        self.notes: list[str] = []
        self.isDone = False
        self.result: T | None = None
        self.error: Exception | None = None
        self.listeners: list[Callable[[Job[T]], None]] = []
        """Called whenever the job has got further, and when it ends."""
        self._nodes: list[Any] = []
        self._isStepping = False
        self._isCancelled = False
        self._steps = steps(self)
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._advance)
        self._timer.start(_POLL_MILLISECONDS)

    def needs(self, *nodes: Any) -> None:
        """Stop, with an error that says why, if one of these nodes leaves the scene."""
        self._nodes += [node for node in nodes if node is not None]

    def cancel(self) -> None:
        """Stop. Nothing is left in the scene, and a study can be resumed by running it again."""
        self._isCancelled = True
        # Slicer may handle a click from within a step, which must then run to its end first.
        if not self.isDone and not self._isStepping:
            self._stop(Cancelled())

    def wait(self) -> T:
        """Keep Slicer responsive until the job ends, then return its result or raise its error."""
        if not self.isDone:
            loop = qt.QEventLoop()
            self.listeners.append(lambda job: loop.quit() if job.isDone else None)
            loop.exec_()
            self.cancel()  # The loop also ends when Slicer is asked to quit.
        if self.error:
            raise self.error
        return self.result  # type: ignore[return-value]

    def _advance(self) -> None:
        if self.isDone or self._isStepping:
            return
        try:
            self._stepForAWhile()
        except StopIteration as end:
            self.result = end.value
            self._stop(None)
        except Exception as error:
            self._stop(error)
        else:
            self._tell()

    def _stepForAWhile(self) -> None:
        deadline = time.monotonic() + _SECONDS_AT_A_STRETCH
        while True:
            self._refuseDeletedNodes()
            self._isStepping = True
            try:
                pause = next(self._steps)
            finally:
                self._isStepping = False
            if self._isCancelled:
                raise Cancelled
            if pause is Pause.WAIT or time.monotonic() > deadline:
                return

    def _refuseDeletedNodes(self) -> None:
        for node in self._nodes:
            if not node.GetScene():
                raise InputError(f"'{node.GetName()}' was deleted, so the work on it has stopped.")

    def _stop(self, error: Exception | None) -> None:
        self.isDone = True
        self.error = error
        self._timer.stop()
        self._steps.close()
        self._nodes.clear()
        self._tell()
        self.listeners.clear()

    def _tell(self) -> None:
        for listener in list(self.listeners):
            listener(self)
