"""Checks on the values that users give as options, each refusing by name."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from VoxelRadiomicsLib.runtime.errors import InputError, suggestion

MAX_LEVELS = 2048


def number(name: str, value: Any, *, positive: bool = False) -> float:
    """Return a setting as a finite float, or refuse it by name."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(
            f"{name} must be a number, with a decimal point and no quotes, not {value!r}."
        )
    if positive and float(value) <= 0:
        raise InputError(f"{name} must be above 0, not {value}.")
    return float(value)


def whole_number(name: str, value: Any, lowest: int, highest: float = math.inf) -> int:
    """Return a setting as an integer within limits, or refuse it by name."""
    if not number(name, value).is_integer() or not lowest <= value <= highest:
        limits = f"from {lowest} to {highest}" if highest < math.inf else f"of {lowest} or more"
        raise InputError(f"{name} must be a whole number {limits}, not {value}.")
    return int(value)


def one_of(name: str, value: Any, allowed: Sequence[Any]) -> Any:
    """Return a setting that is among the allowed values, in any letter case, or refuse it."""
    value = value.strip().lower() if isinstance(value, str) else value
    if True in allowed and value in ("yes", "no"):
        return value == "yes"
    if value not in allowed:
        words = [str(option).lower() for option in allowed if option is not None]
        raise InputError(
            f"{name} must be one of {', '.join(words)}, not "
            f"'{value}'.{suggestion(str(value), words)}"
        )
    return value


def names_in(name: str, value: Any) -> tuple[str, ...]:
    """Return the names in a list or in comma-separated text."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise InputError(f"{name} must be a list of names, not {value!r}.")
    return tuple(part.strip() for item in items for part in item.split(",") if part.strip())


def refuse_unknown(options: Mapping[str, Any], known: Sequence[str], what: str = "setting") -> None:
    """Refuse a key that would otherwise be ignored."""
    for key in options:
        if key not in known:
            raise InputError(f"There is no {what} called '{key}'.{suggestion(str(key), known)}")
