"""Turning figures and a template into files: one page that needs nothing else, and the figures."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import jinja2
import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

from VoxelRadiomicsLib.config.colours import CATEGORICAL
from VoxelRadiomicsLib.learning.drawing import Drawing
from VoxelRadiomicsLib.report.numbers import digits, fixed, p_value, ratio
from VoxelRadiomicsLib.runtime.progress import Progress
from VoxelRadiomicsLib.runtime.version import __version__

Files: TypeAlias = Iterator[tuple[str, bytes]]

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=CATEGORICAL),
    "legend.frameon": False,
    "legend.fontsize": 8,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "VoxelRadiomics",  # Otherwise the same figure gives a new file each time.
    "text.parse_math": False,  # A "$" in a patient's ID is text.
}
_SCREEN_DPI = 150
_PRINT_DPI = 300
FIGURE_FORMATS: Mapping[str, Mapping[str, Any]] = {
    "svg": {"dpi": _SCREEN_DPI, "metadata": {"Date": None, "Creator": None}},
    "pdf": {"dpi": _PRINT_DPI, "metadata": {"CreationDate": None}},
    "png": {"dpi": _PRINT_DPI, "pil_kwargs": {"compress_level": 3}},
}
"""How each kind of file is saved."""


@dataclass(frozen=True)
class _Embedded:
    """A figure as the page shows it."""

    address: str
    caption: str
    is_wide: bool


def render(
    template: str, drawings: Mapping[str, Sequence[Drawing]], progress: Progress, **context: Any
) -> Files:
    """Yield each figure as SVG and PNG, then report.html with all of them inside it.

    The template gets the drawings of each section as `figures`, beside the context.
    """
    figures: dict[str, list[_Embedded]] = {section: [] for section in drawings}
    due = [(section, drawing) for section, own in drawings.items() for drawing in own]
    for done, (section, drawing) in enumerate(due):
        progress("Report", done / len(due))
        files = figure_bytes(drawing, ["svg", "png"])
        for kind, content in files.items():
            yield f"figures/{drawing.name}.{kind}", content
        address = "data:image/svg+xml;base64," + base64.b64encode(files["svg"]).decode()
        figures[section].append(_Embedded(address, drawing.caption, drawing.is_wide))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"fixed": fixed, "digits": digits, "p_value": p_value, "ratio": ratio}
    page = environment.get_template(template)
    yield "report.html", page.render(figures=figures, version=__version__, **context).encode()
    progress("Report", 1.0)


def figure_bytes(drawing: Drawing, formats: Sequence[str]) -> dict[str, bytes]:
    """Draw a figure once, and return its file in some of `FIGURE_FORMATS`."""
    files = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=drawing.inches)
        drawing.draw(figure)
        for kind in formats:
            file = io.BytesIO()
            figure.savefig(file, format=kind, **FIGURE_FORMATS[kind])
            figure.set_layout_engine("none")  # The layout is settled, and costs more than drawing.
            files[kind] = file.getvalue()
    return files
