"""How outcomes and learners hand their figures to the report, without loading Matplotlib."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GUIDE_LINE: dict[str, Any] = {"color": "0.6", "linestyle": ":", "linewidth": 1}
"""The style of a line that marks chance or perfect agreement."""


@dataclass(frozen=True)
class Drawing:
    """A figure that has not been drawn yet."""

    name: str
    """The stem of its files."""
    caption: str
    draw: Callable[["Figure"], None]
    """Draws on an empty figure."""
    inches: tuple[float, float] = (4.4, 3.6)
    is_wide: bool = False
    """Whether it takes the page's whole width."""


def line_width(is_saved_model: bool) -> float:
    """Return the width of a model's curve. The saved model's stands out."""
    return 2.4 if is_saved_model else 1.0
