"""Matching the names that users type, and making file names of them."""

import hashlib
import re
import unicodedata

_LONGEST_FILE_NAME = 60
_RESERVED_ON_WINDOWS = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def plain(header: str) -> str:
    """Return a header without its letter case, spaces and punctuation, for matching."""
    return re.sub(r"[\s_.-]+", "", header).casefold()


def folded(text: str) -> str:
    """Return what the ways of typing one category have in common: "Male." is "male"."""
    return unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".")


def safe_name(text: str) -> str:
    """Return text as a file name. If it has to change, a hash keeps it apart from others."""
    name = re.sub(r"[^\w+.-]", "_", text)[:_LONGEST_FILE_NAME].strip(".")
    if name == text and not _RESERVED_ON_WINDOWS.fullmatch(name):
        return name
    return f"{name.replace('.', '_')}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
