"""The files in a job's folder through which Slicer and the worker talk.

Messages are pickled. Only this user can write to the folder, and it lasts no longer than the job.
"""

import pickle
from pathlib import Path

from VoxelRadiomicsModule.worker.messages import Event, Order


class Mailbox:
    """One order, and the events that answer it, each in a numbered file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._count = 0

    def putOrder(self, order: Order) -> None:
        """Leave the order for the worker."""
        (self.folder / "order").write_bytes(pickle.dumps(order))

    def takeOrder(self) -> Order:
        """Return the order."""
        return pickle.loads((self.folder / "order").read_bytes())

    def putEvent(self, event: Event) -> None:
        """Leave an event for Slicer, which sees it only once it is whole."""
        draft = self.folder / "draft"
        draft.write_bytes(pickle.dumps(event))
        draft.replace(self.folder / f"event{self._count}")
        self._count += 1

    def takeEvents(self) -> list[Event]:
        """Return the events that have come since the last call."""
        events = []
        while (path := self.folder / f"event{self._count}").exists():
            events.append(pickle.loads(path.read_bytes()))
            path.unlink()
            self._count += 1
        return events
