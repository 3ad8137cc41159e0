"""How numbers are written in a report."""

import math
from typing import Any

import numpy as np

_DASH = "\u2013"
_SMALLEST_P = 0.001
_SMALL_RATIO = 0.1


def fixed(value: Any, decimals: int = 2) -> str:
    """Format a number for a table. A missing one is a dash."""
    return _DASH if value is None or math.isnan(value) else f"{value:z.{decimals}f}"


def digits(value: float) -> str:
    """Format a measure to three significant digits, with no exponent."""
    if math.isnan(value):
        return _DASH
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def p_value(value: float) -> str:
    """Format a p-value as journals do."""
    return f"< {_SMALLEST_P}" if value < _SMALLEST_P else fixed(value, 3)


def ratio(value: float) -> str:
    """Format an odds or hazard ratio. Its zeros stay, since 1 and 1.00 read differently."""
    return digits(value) if value < _SMALL_RATIO else fixed(value)
