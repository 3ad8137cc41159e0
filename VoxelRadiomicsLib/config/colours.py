"""The colours of maps, shared by the report and Slicer. All are safe for colour-blind readers."""

import colorsys

DIVERGING = (
    "#053061",
    "#2166ac",
    "#4393c3",
    "#92c5de",
    "#f7f7f7",
    "#f4a582",
    "#d6604d",
    "#b2182b",
    "#67001f",
)
"""From ColorBrewer's RdBu (Cynthia Brewer), evenly spaced."""
STABLE_AGREEMENT = 0.975
"""A voxel is stable when at least this share of the refits agree on its sign."""
FADED_OPACITY = 0.2
"""Of a decision map's unstable voxels, relative to its stable ones."""
SEQUENTIAL = (
    "#440154",
    "#472d7b",
    "#3b528b",
    "#2c728e",
    "#21918c",
    "#28ae80",
    "#5ec962",
    "#addc30",
    "#fde725",
)
"""From viridis (van der Walt and Smith), evenly spaced."""
CATEGORICAL = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#000000",
    "#999999",
)
"""Okabe and Ito's."""

_GOLDEN_RATIO = 0.618034
_WORD_LIGHTNESSES = (0.5, 0.68, 0.36)
_WORD_SATURATION = 0.7


def word_colour(word: int) -> tuple[float, float, float]:
    """Return a word's RGB colour, which depends on its number alone."""
    hue = word * _GOLDEN_RATIO % 1  # Keeps the hues of any number of words far apart.
    lightness = _WORD_LIGHTNESSES[word % len(_WORD_LIGHTNESSES)]
    return colorsys.hls_to_rgb(hue, lightness, _WORD_SATURATION)
