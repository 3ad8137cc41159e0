"""Bringing the content of a released model file up to the current format, a step at a time."""

from collections.abc import Callable
from typing import Any, TypeAlias

from VoxelRadiomicsLib.model.schema import FORMAT_VERSION

Content: TypeAlias = dict[str, Any]


def _from_format_1(content: Content) -> None:
    """Format 1 implied the kind of outcome by its offset, and the lead by the images' order."""
    is_survival = content["offset"] is None
    content["outcome_kind"] = "survival" if is_survival else "binary"
    content["offset"] = 0.0 if is_survival else content["offset"]
    images = list(content["images"])
    content["channels"] = [{"image": image, "region": "tumour"} for image in images]
    content["lead"] = images[0] if images else None
    for term in content["terms"]:
        term["column"]["channel"] = term["column"].pop("image")
        term["clip"] = None
    content["verdict"] = None
    content["groups"] = []
    content["refits"] = _refits_from_bag(content.pop("bag"))


def _refits_from_bag(bag: list[list[float]] | None) -> Content | None:
    """Each bagged model was its intercept, then its coefficients. Stability counted both."""
    if bag is None:
        return None
    intercepts = [row[0] for row in bag]
    return {
        "spare_terms": [],
        "coefficients": [row[1:] for row in bag],
        "intercepts": intercepts,
        "shifts": intercepts,
        "repeat_selection": False,
    }


_STEPS: dict[int, Callable[[Content], None]] = {1: _from_format_1}
"""By the format that each step starts from."""


def migrate(content: Content) -> None:
    """Change a file's content, in place, to the current format."""
    while content["format_version"] < FORMAT_VERSION:
        _STEPS[content["format_version"]](content)
        content["format_version"] += 1
