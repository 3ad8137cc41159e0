"""The worker process: `serve.py FOLDER PACKAGES LIBRARY`.

Each line of its input is "cancel", or the path of a mailbox within FOLDER. It ends with its input.
"""

import os
import queue
import sys
import threading
from collections.abc import Iterable
from pathlib import Path

_GRACE_SECONDS = 2
"""How long cancelled work may take to notice, before the process ends itself."""


class Listener:
    """Reads Slicer's lines in a thread, from before the slow imports on."""

    def __init__(self) -> None:
        self.mailboxes: queue.Queue[str] = queue.Queue()
        self.cancelled = threading.Event()
        self.idle = threading.Event()

    def listen(self, lines: Iterable[str]) -> None:
        """PythonSlicer is only a launcher, so Slicer cannot kill this process: it ends itself."""
        for line in map(str.strip, lines):
            if line == "cancel":
                self.cancelled.set()
                if not self.idle.wait(_GRACE_SECONDS):
                    break
            else:
                self.cancelled.clear()
                self.idle.clear()
                self.mailboxes.put(line)
        os._exit(0)


def serve(folder: Path, listener: Listener) -> None:
    """Run one order after another."""
    from VoxelRadiomicsModule.worker.mailbox import Mailbox
    from VoxelRadiomicsModule.worker.session import Session

    while True:
        Session(Mailbox(folder / listener.mailboxes.get()), listener.cancelled, listener.idle).run()


def main(folder: str, packages: str, library: str) -> None:
    """Put the private packages ahead of Slicer's, for this process and its own workers."""
    first = [packages, str(Path(__file__).parents[2]), library]
    sys.path[:1] = first
    inherited = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join([*first, inherited] if inherited else first)
    # On Windows, a library that looks at standard input while it is being read hangs on loading.
    lines = os.fdopen(os.dup(0), encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    listener = Listener()
    threading.Thread(target=listener.listen, args=(lines,), daemon=True).start()
    serve(Path(folder), listener)


if __name__ == "__main__":
    main(*sys.argv[1:])
