"""Reading what the user has typed."""

from typing import Any

from VoxelRadiomicsLib.runtime.errors import InputError


def valuesIn(text: str) -> dict[str, str]:
    """Read "age=59; sex=Male"."""
    values = {}
    for part in filter(str.strip, text.split(";")):
        name, sign, value = part.partition("=")
        if not (name.strip() and sign) or "=" in value:
            raise InputError(f"Cannot read '{text}'. Write values as in: age=59; sex=Male")
        values[name.strip()] = value.strip()
    return values


def numbersIn(text: str) -> list[float]:
    """Read "365, 730"."""
    try:
        return [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"Cannot read '{text}'. Write numbers as in: 365, 730") from None


def pathIn(edit: Any, what: str) -> str:
    """Return a path that has to be given."""
    if not edit.currentPath:
        raise InputError(f"Choose {what} first.")
    return str(edit.currentPath)
