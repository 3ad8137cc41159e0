"""The terminal command that does what the panel would."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from typing import Any


def studyCommand(table: str, out: str, options: Mapping[str, Any]) -> str:
    """Return the command that runs a study, quoted for this system's shell."""
    words = ["voxelradiomics", "run", str(table), "--out", str(out)]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif value is False or value in (None, "", [], ()):
            continue
        elif isinstance(value, list | tuple):
            words += [flag, ",".join(map(str, value))]
        else:
            words += [flag, str(value)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
