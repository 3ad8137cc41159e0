"""The convolutional filters of IBSI 2, as options. `images.convolution` applies them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from VoxelRadiomicsLib.config.values import MAX_LEVELS, number, one_of, refuse_unknown, whole_number
from VoxelRadiomicsLib.runtime.errors import InputError


class _Kind(NamedTuple):
    """The options that a kind of filter takes, besides those that all take."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


_IBSI = ("by_slice", "padding")
_PYRADIOMICS = ("pad_distance", "pre_crop")
_OF_ALL_KINDS = ("kind", "absolute", "bin_width", "bin_count", "energy_shift")
_KINDS = {
    "none": _Kind((), _IBSI),
    "mean": _Kind(("support",), _IBSI),
    "log": _Kind(("sigma_mm",), (*_IBSI, "cutoff_sigmas", "riesz")),
    "laws": _Kind(("kernel",), (*_IBSI, "rotation_pooling", "energy_distance")),
    "gabor": _Kind(
        ("sigma_mm", "lambda_mm"),
        (*_IBSI, "gamma", "theta_deg", "theta_step_deg", "rotation_pooling"),
    ),
    "wavelet": _Kind(("family", "band"), (*_IBSI, "level", "rotation_pooling")),
    "simoncelli": _Kind((), (*_IBSI, "level", "riesz")),
    "pyradiomics_log": _Kind(("sigma_mm",), _PYRADIOMICS),
    "pyradiomics_wavelet": _Kind(("family", "band"), (*_PYRADIOMICS, "by_slice", "level")),
    "pyradiomics_square": _Kind((), _PYRADIOMICS),
    "pyradiomics_squareroot": _Kind((), _PYRADIOMICS),
    "pyradiomics_logarithm": _Kind((), _PYRADIOMICS),
    "pyradiomics_exponential": _Kind((), _PYRADIOMICS),
    "pyradiomics_gradient": _Kind((), (*_PYRADIOMICS, "per_mm")),
}
_CHOICES: dict[str, tuple[Any, ...]] = {
    "kind": tuple(_KINDS),
    "by_slice": (True, False),
    "absolute": (True, False),
    "pre_crop": (True, False),
    "per_mm": (True, False),
    "padding": ("mirror", "nearest", "periodic", "zero"),
    "rotation_pooling": (None, "mean", "max"),
}
_POSITIVE = ("sigma_mm", "cutoff_sigmas", "lambda_mm", "gamma", "theta_step_deg", "bin_width")
_WHOLE_NUMBER_LIMITS = {
    "support": (1, 255),
    "energy_distance": (0, 127),
    "level": (1, 6),
    "pad_distance": (0, 255),
    "bin_count": (2, MAX_LEVELS),
}
_HIGHEST_RIESZ_ORDER = 8
_PATTERN_OF_AN_AXIS = {"kernel": "(L3|E3|S3|L5|E5|S5|W5|R5)", "band": "[LH]"}


@dataclass(frozen=True, kw_only=True)
class Filter:
    """One filter. Where an option lists axes, they are in the image's (x, y, z) order.

    Each kind takes only its own options, and refuses the others.

    >>> edges = Filter(kind="log", sigma_mm=1.5, absolute=True)
    >>> Settings(filters={"edges": edges}).maps[-1]
    'filter_edges'
    """

    kind: str
    """none, mean, log, laws, gabor, wavelet, simoncelli, or an image type of PyRadiomics', such as
    pyradiomics_log."""
    by_slice: bool = False
    """Filter each slice in 2D. Otherwise in 3D, which for Gabor is the mean over three planes."""
    padding: str = "mirror"
    """Beyond the image: "mirror", "nearest", "periodic" or "zero"."""
    absolute: bool = False
    """Take the absolute response, without which a zero-mean filter averages to nothing."""
    support: int | None = None
    """The mean's width, in voxels."""
    sigma_mm: float | None = None
    """The SD of a LoG's or a Gabor filter's Gaussian."""
    cutoff_sigmas: float = 4.0
    """A LoG's kernel ends this many SDs from its centre."""
    riesz: Sequence[int] | None = None
    """The order of a Riesz transform along each axis."""
    kernel: str | None = None
    """Laws' kernels along each axis, such as "E5L5L5"."""
    energy_distance: int = 0
    """Average the absolute response over this many voxels each way."""
    rotation_pooling: str | None = None
    """"mean" or "max", over all right-angle rotations, or Gabor's orientations."""
    lambda_mm: float | None = None
    """A Gabor filter's wavelength."""
    gamma: float = 1.0
    """How many times longer its Gaussian is along the wave than across it."""
    theta_deg: float = 0.0
    """Its orientation."""
    theta_step_deg: float | None = None
    """The step between its orientations, to pool over several."""
    family: str | None = None
    """A wavelet's name in PyWavelets, such as "db2"."""
    band: str | None = None
    """Low or high pass along each axis, such as "LLH"."""
    level: int = 1
    """A wavelet's level of decomposition."""
    pad_distance: int = 5
    """PyRadiomics filters only a resampled ROI's box, grown by this many voxels."""
    pre_crop: bool = False
    """Whether it filters only that box when there is no resampling, too."""
    per_mm: bool = True
    """Whether a gradient is per mm, rather than per voxel."""
    bin_width: float | None = None
    """For whole-region features of the response, in place of the image's bins."""
    bin_count: int | None = None
    """The same, as a number of bins."""
    energy_shift: float | None = None
    """For them too, in place of the image's."""

    def __post_init__(self) -> None:
        checked = {name: one_of(name, getattr(self, name), own) for name, own in _CHOICES.items()}
        for name in _POSITIVE:
            if getattr(self, name) is not None:
                checked[name] = number(name, getattr(self, name), positive=True)
        checked["theta_deg"] = number("theta_deg", self.theta_deg)
        if self.energy_shift is not None:
            checked["energy_shift"] = number("energy_shift", self.energy_shift)
        if self.bin_width and self.bin_count:
            raise InputError("Give a filter either bin_width or bin_count, not both.")
        for name, (lowest, highest) in _WHOLE_NUMBER_LIMITS.items():
            if getattr(self, name) is not None:
                checked[name] = whole_number(name, getattr(self, name), lowest, highest)
        if self.riesz is not None:
            if not isinstance(self.riesz, list | tuple):
                raise InputError(f"riesz needs an order for each axis, not {self.riesz!r}.")
            checked["riesz"] = tuple(
                whole_number("riesz", order, 0, _HIGHEST_RIESZ_ORDER) for order in self.riesz
            )
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self._check_fits_kind()
        self._check_axes()

    def _check_fits_kind(self) -> None:
        kind = _KINDS[self.kind]
        allowed = (*_OF_ALL_KINDS, *kind.required, *kind.optional)
        for option in fields(self):
            is_given = getattr(self, option.name) != option.default
            if option.name in kind.required and not is_given:
                raise InputError(f"A {self.kind} filter needs {option.name}.")
            if is_given and option.name not in allowed:
                raise InputError(f"A {self.kind} filter does not use {option.name}.")

    def _check_axes(self) -> None:
        axes = 2 if self.by_slice else 3
        for name, pattern in _PATTERN_OF_AN_AXIS.items():
            text = getattr(self, name)
            if text and not re.fullmatch(pattern * axes, str(text)):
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
