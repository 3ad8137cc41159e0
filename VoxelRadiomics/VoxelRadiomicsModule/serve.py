"""The worker process: `serve.py FOLDER PACKAGES LIBRARY`.

It reads a job's folder name, or "cancel", from each line of its input. The job's request.json says
what to run. Progress and the result are appended to its replies.jsonl.
"""

import json
import logging
import os
import queue
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

_GRACE_SECONDS = 2


class Server(logging.Handler):
    """Runs one job at a time, and passes the library's warnings on."""

    def __init__(self, folder: Path) -> None:
        super().__init__(logging.WARNING)
        self.folder, self.job = folder, folder
        self.names: queue.Queue[str] = queue.Queue()
        self.cancelled, self.idle = threading.Event(), threading.Event()

    def reply(self, **message: Any) -> None:
        with (self.job / "replies.jsonl").open("a", encoding="utf-8") as replies:
            replies.write(json.dumps(message) + "\n")

    def emit(self, record: logging.LogRecord) -> None:
        self.reply(note=record.getMessage())

    def listen(self, lines: Any) -> None:
        """PythonSlicer is only a launcher, so Slicer cannot kill this process: it ends itself."""
        for line in map(str.strip, lines):
            if line != "cancel":
                self.cancelled.clear()
                self.idle.clear()
                self.names.put(line)
                continue
            self.cancelled.set()
            if not self.idle.wait(_GRACE_SECONDS):
                break
        os._exit(0)

    def serve(self) -> None:
        from VoxelRadiomicsLib.runtime.errors import Cancelled, InputError
        from VoxelRadiomicsModule import tasks

        last = 0.0

        def progress(stage: str, share: float) -> None:
            nonlocal last
            if self.cancelled.is_set():
                raise Cancelled
            if share in (0, 1) or time.monotonic() - last > 0.1:
                last = time.monotonic()
                self.reply(stage=stage, share=share)

        while True:
            self.job = self.folder / self.names.get()
            request = json.loads((self.job / "request.json").read_bytes())
            try:
                os.chdir(request["cwd"])  # A path typed in the console may be relative.
                end = {
                    "result": getattr(tasks, request["task"])(
                        self.job, progress, **request["arguments"]
                    )
                }
            except (Cancelled, InputError, OSError) as error:
                end = {"error": str(error)}
            except Exception as error:
                end = {
                    "error": f"Unexpected {type(error).__name__}: "
                    f"{error}\n\n{traceback.format_exc()}"
                }
            self.idle.set()
            self.reply(**end)


def main(folder: str, packages: str, library: str) -> None:
    """Put the private packages ahead of Slicer's, for this process and its own workers."""
    sys.path[:1] = first = [packages, str(Path(__file__).parents[1]), library]
    os.environ["PYTHONPATH"] = os.pathsep.join(
        [*first, *filter(None, [os.environ.get("PYTHONPATH")])]
    )
    # On Windows, a library that looks at standard input while it is being read hangs on loading.
    lines = os.fdopen(os.dup(0), encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    server = Server(Path(folder))
    logging.getLogger("VoxelRadiomicsLib").addHandler(server)
    threading.Thread(target=server.listen, args=(lines,), daemon=True).start()
    server.serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
