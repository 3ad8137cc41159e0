"""Matching the names that users type, and making file names of them."""

import hashlib
import re
import unicodedata
from pathlib import Path

_LONGEST_FILE_NAME = 60
_RESERVED_ON_WINDOWS = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def plain(header: str) -> str:
    """Return a header without its letter case, spaces and punctuation, for matching."""
    return re.sub(r"[\s_.\u2013\u2014-]+", "", header).casefold()


def folded(text: str) -> str:
    """Return what the ways of typing one category have in common: "Male." is "male"."""
    return unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".")


def unused_path(folder: Path, stem: str, ending: str = "") -> Path:
    """Return a path that nothing has yet, with a number after the stem if need be."""
    path = folder / f"{stem}{ending}"
    number = 1
    while path.exists():
        number += 1
        path = folder / f"{stem}{number}{ending}"
    return path


def safe_name(text: str) -> str:
    """Return text as a file name. If it has to change, a hash keeps it apart from others."""
    name = re.sub(r"[^\w+.-]", "_", text)[:_LONGEST_FILE_NAME].strip(".")
    if name == text and not _RESERVED_ON_WINDOWS.fullmatch(name):
        return name
    return f"{name.replace('.', '_')}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
