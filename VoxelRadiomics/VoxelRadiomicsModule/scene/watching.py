"""Calling a function soon after nodes change, once for a whole burst of events."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar
from weakref import WeakSet

import qt
import slicer


class Watcher:
    """Observes whichever nodes it was last given."""

    _instances: ClassVar[WeakSet["Watcher"]] = WeakSet()

    def __init__(self, callback: Callable[[], None], milliseconds: int = 100) -> None:
        self._instances.add(self)
        self._callback = callback
        self._observed: dict[tuple[Any, int], int] = {}
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.interval = milliseconds
        self._timer.connect("timeout()", self._call)

    @classmethod
    def isAnyDue(cls) -> bool:
        """Tell whether some change has yet to be answered."""
        return any(watcher._timer.active for watcher in cls._instances)

    def _call(self) -> None:
        # A dialog or a progress bar lets timers run while a scene is half loaded or half closed.
        if slicer.mrmlScene.IsBatchProcessing():
            self.trigger()
        else:
            self._callback()

    def trigger(self, *_: Any) -> None:
        """Schedule the call, unless it is due already, so that a long drag still updates."""
        if not self._timer.active:
            self._timer.start()

    def watch(self, nodes: Sequence[Any], events: Iterable[int]) -> None:
        """Observe these events of these nodes, and no others."""
        wanted = {(node, event) for event in events for node in nodes if node}
        for node, event in self._observed.keys() - wanted:
            node.RemoveObserver(self._observed.pop((node, event)))
        for node, event in wanted - self._observed.keys():
            self._observed[node, event] = node.AddObserver(event, self.trigger)

    def close(self) -> None:
        """Stop observing, and drop a call that is due."""
        self.watch((), ())
        self._timer.stop()
