"""Runs pip with the given arguments, and stops it when its input ends: `install.py ARGUMENTS`.

PythonSlicer is only a launcher, so killing it would leave pip running.
"""

import os
import runpy
import sys
import threading


def _endWithInput(descriptor: int) -> None:
    os.read(descriptor, 1)
    os._exit(1)


if __name__ == "__main__":
    del sys.path[0]  # This folder's files could pass for modules that pip needs.
    # On Windows, a library that looks at standard input while it is being read hangs on loading.
    descriptor = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_endWithInput, args=(descriptor,), daemon=True).start()
    runpy.run_module("pip", run_name="__main__", alter_sys=True)
