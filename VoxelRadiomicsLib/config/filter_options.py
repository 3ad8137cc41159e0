"""The convolutional filters of IBSI 2, as options. `images.filtering` applies them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from VoxelRadiomicsLib.config.values import number, one_of, refuse_unknown, whole_number
from VoxelRadiomicsLib.runtime.errors import InputError

# Each kind's required options, then its optional ones.
_KINDS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "none": ((), ()),
    "mean": (("support",), ()),
    "log": (("sigma_mm",), ("cutoff_sigmas", "riesz")),
    "laws": (("kernel",), ("rotation_pooling", "energy_distance")),
    "gabor": (
        ("sigma_mm", "lambda_mm"),
        ("gamma", "theta_deg", "theta_step_deg", "rotation_pooling"),
    ),
    "wavelet": (("family", "band"), ("level", "rotation_pooling")),
    "simoncelli": ((), ("level", "riesz")),
    "pyradiomics_log": (("sigma_mm",), ("pad_distance",)),
    "pyradiomics_wavelet": (("family", "band"), ("pad_distance",)),
}


@dataclass(frozen=True, kw_only=True)
class Filter:
    """One filter. Where an option lists axes, they are in the image's (x, y, z) order."""

    kind: str
    """none, mean, log, laws, gabor, wavelet, simoncelli, pyradiomics_log or pyradiomics_wavelet."""
    by_slice: bool = False
    """Filter each slice in 2D. Otherwise in 3D, which for Gabor is the mean over three planes."""
    padding: str = "mirror"
    """Beyond the image: "mirror", "nearest", "periodic" or "zero"."""
    absolute: bool = False
    """Take the absolute response, without which a zero-mean filter averages to nothing."""
    support: int | None = None
    """The mean's width, in voxels."""
    sigma_mm: float | None = None
    cutoff_sigmas: float = 4.0
    riesz: Sequence[int] | None = None
    """The order of a Riesz transform along each axis."""
    kernel: str | None = None
    """Laws' kernels along each axis, such as "E5L5L5"."""
    energy_distance: int = 0
    """Average the absolute response over this many voxels each way."""
    rotation_pooling: str | None = None
    """"mean" or "max", over all right-angle rotations, or Gabor's orientations."""
    lambda_mm: float | None = None
    gamma: float = 1.0
    theta_deg: float = 0.0
    theta_step_deg: float | None = None
    family: str | None = None
    """A wavelet's name in PyWavelets, such as "db2"."""
    band: str | None = None
    """Low or high pass along each axis, such as "LLH"."""
    level: int = 1
    pad_distance: int = 5
    """PyRadiomics filters only a resampled ROI's box, grown by this many voxels."""

    def __post_init__(self) -> None:
        checked = {
            name: one_of(name, getattr(self, name), allowed)
            for name, allowed in (
                ("kind", tuple(_KINDS)),
                ("by_slice", (True, False)),
                ("absolute", (True, False)),
                ("padding", ("mirror", "nearest", "periodic", "zero")),
                ("rotation_pooling", (None, "mean", "max")),
            )
        }
        for name in ("sigma_mm", "cutoff_sigmas", "lambda_mm", "gamma", "theta_step_deg"):
            if getattr(self, name) is not None:
                checked[name] = number(name, getattr(self, name), positive=True)
        checked["theta_deg"] = number("theta_deg", self.theta_deg)
        for name, low, high in (
            ("support", 1, 255),
            ("energy_distance", 0, 127),
            ("level", 1, 6),
            ("pad_distance", 0, 255),
        ):
            if getattr(self, name) is not None:
                checked[name] = whole_number(name, getattr(self, name), low, high)
        if self.riesz is not None:
            checked["riesz"] = tuple(whole_number("riesz", order, 0, 8) for order in self.riesz)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self._check_fits_kind()

    def _check_fits_kind(self) -> None:
        required, optional = _KINDS[self.kind]
        shared = ("kind", "absolute") + ("by_slice", "padding") * ("pyradiomics" not in self.kind)
        for option in fields(self):
            given = getattr(self, option.name) != option.default
            if option.name in required and not given:
                raise InputError(f"A {self.kind} filter needs {option.name}.")
            if given and option.name not in required + optional + shared:
                raise InputError(f"A {self.kind} filter does not use {option.name}.")
        axes = 2 if self.by_slice else 3
        for name, pattern in (("kernel", "(L3|E3|S3|L5|E5|S5|W5|R5)"), ("band", "[LH]")):
            if (text := getattr(self, name)) and not re.fullmatch(
                f"{pattern}{{{axes}}}", str(text)
            ):
                raise InputError(
                    f"{name} needs {axes} of {pattern}, one for each axis, not '{text}'."
                )
        if self.riesz and len(self.riesz) != axes:
            raise InputError(f"riesz needs {axes} orders, one for each axis.")
        if self.support and self.support % 2 == 0:
            raise InputError(f"support must be odd, to have a centre, not {self.support}.")


BUILT_IN_FILTERS = {
    "Intensity": Filter(kind="none"),
    "LoG2": Filter(kind="log", sigma_mm=2, absolute=True),
    "LoG4": Filter(kind="log", sigma_mm=4, absolute=True),
    "Simoncelli1": Filter(kind="simoncelli", level=1, absolute=True),
    "Simoncelli2": Filter(kind="simoncelli", level=2, absolute=True),
    "Gabor": Filter(kind="gabor", sigma_mm=3, lambda_mm=5, theta_step_deg=45),
    "LawsE5L5L5": Filter(kind="laws", kernel="E5L5L5", rotation_pooling="max", absolute=True),
}


def named_filters(given: Any) -> dict[str, Filter]:
    """Check a mapping from names to filters, or to their options."""
    if not isinstance(given, Mapping):
        raise InputError("filters must give each filter a name, and then its options.")
    filters = {}
    for name, options in given.items():
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]*", str(name)) or name == "original":
            raise InputError(
                f"A filter's name has only letters, digits and dashes; '{name}' will not do."
            )
        if not isinstance(options, Filter):
            if not isinstance(options, Mapping) or "kind" not in options:
                raise InputError(f"The filter '{name}' needs a kind: {', '.join(_KINDS)}.")
            refuse_unknown(options, [option.name for option in fields(Filter)], "filter option")
            options = Filter(**options)
        filters[str(name)] = options
    return filters
