"""Translating a PyRadiomics parameter file. A key that cannot be honoured is refused by name."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from VoxelRadiomicsLib.runtime.errors import InputError, refuse_all, suggestion

SECTIONS = ("setting", "imagetype", "featureclass", "voxelsetting")

_RENAMED = {
    "binWidth": "bin_width",
    "binCount": "bin_count",
    "label": "segment",
    "distances": "distances",
    "voxelArrayShift": "energy_shift",
    "kernelRadius": "radius",
    "maskedKernel": "masked",
}
_TRANSLATED = (
    "resampledPixelSpacing",
    "interpolator",
    "resegmentRange",
    "resegmentMode",
    "normalize",
    "normalizeScale",
    "padDistance",
)
# Masks are always aligned in physical space, and the others change no value.
_MET_ANYWAY = (
    "correctMask",
    "geometryTolerance",
    "additionalInfo",
    "voxelBatch",
    "force2Ddimension",
    "resegmentShape",
    "preCrop",
)
_ONLY_VALUES: dict[str, tuple[Any, ...]] = {
    "force2D": (False,),
    "symmetricalGLCM": (True,),
    "weightingNorm": (),
    "gldm_a": (0,),
    "removeOutliers": (),
    "resegmentShape": (False,),
    "minimumROIDimensions": (1,),
    "minimumROISize": (1,),
    "label_channel": (0,),
    "initValue": ("nan", ".nan"),
    "interpolator": ("sitkBSpline", "sitkLinear", "sitkNearestNeighbor"),
    "resegmentMode": ("absolute", "sigma"),
}
_INTERPOLATIONS = {
    "sitkBSpline": "spline",
    "sitkLinear": "linear",
    "sitkNearestNeighbor": "nearest",
}


def translated(content: Mapping[str, Any]) -> dict[str, Any]:
    """Return the image options that give PyRadiomics' results, its own defaults included."""
    sections = {str(key).lower(): value or {} for key, value in content.items()}
    problems = [
        f"{key} is not one of its sections" for key in content if str(key).lower() not in SECTIONS
    ]
    problems += [
        f"{key} must hold keys and values"
        for key, v in sections.items()
        if not isinstance(v, Mapping)
    ]
    refuse_all("This PyRadiomics parameter file cannot be read", problems)
    given = {**sections.get("setting", {}), **sections.get("voxelsetting", {})}
    given = {key: value for key, value in given.items() if value is not None}
    known = (*_RENAMED, *_TRANSLATED, *_MET_ANYWAY, *_ONLY_VALUES)
    for key, value in given.items():
        if key not in known:
            problems.append(f"{key} is unknown.{suggestion(str(key), known)}")
        elif key in _ONLY_VALUES and not {value, str(value)} & set(_ONLY_VALUES[key]):
            problems.append(
                f"{key}: {value} is not supported" + " (use --aggregations)" * (key == "force2D")
            )
    try:
        options = _preparation(given, problems) | _inputs(
            sections.get("imagetype"), given, problems
        )
        classes = sections.get("featureclass", {})
        options["features"] = [
            name
            for family, names in classes.items()
            for name in [f"{family}_{n}" for n in names or ()] or [family]
        ] or None
    except (TypeError, AttributeError, LookupError) as error:
        raise InputError(
            f"This PyRadiomics parameter file has a value of the wrong kind: {error}"
        ) from error
    refuse_all("This PyRadiomics parameter file asks for what cannot be honoured", problems)
    return options


def _preparation(given: dict[str, Any], problems: list[str]) -> dict[str, Any]:
    options = {"conventions": "pyradiomics", "radius": 1, "segment": 1, "bin_width": 25}
    options |= {ours: given[theirs] for theirs, ours in _RENAMED.items() if theirs in given}
    if "bin_count" in options:
        del options["bin_width"]
    if options.get("distances", [1]) != [1]:
        problems.append(
            "distances other than [1] are not supported, since they also change GLDM and NGTDM "
            "there"
        )
    spacing = given.get("resampledPixelSpacing")
    options["spacing"] = [*spacing, 0][:3] if spacing else "native"
    options["interpolation"] = _INTERPOLATIONS.get(given.get("interpolator", ""), "spline")
    if given.get("normalize"):
        options |= {"normalisation": "image", "normalised_sd": given.get("normalizeScale", 1)}
    if limits := given.get("resegmentRange"):
        if given.get("resegmentMode") != "sigma":
            options["range"] = [*sorted(limits), None][:2]
        elif len(limits) == 2 and limits[0] == -limits[1]:
            options["outliers"] = abs(limits[0])
        else:
            problems.append("resegmentRange in sigmas must be symmetric, such as [-3, 3]")
    return options


def _inputs(
    types: Mapping[str, Any] | None, given: dict[str, Any], problems: list[str]
) -> dict[str, Any]:
    filters: dict[str, dict[str, Any]] = {}
    for kind, own in (types or {}).items():
        rest = dict(own or {})
        if kind == "LoG":
            for sigma in rest.pop("sigma", ()):
                name = f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D"
                filters[name] = {"kind": "pyradiomics_log", "sigma_mm": sigma}
        elif kind == "Wavelet":
            family = rest.pop("wavelet", "coif1")
            for band in map("".join, product("LH", repeat=3)):
                filters[f"wavelet-{band}"] = {
                    "kind": "pyradiomics_wavelet",
                    "family": family,
                    "band": band,
                }
        elif kind != "Original":
            problems.append(f"the imageType {kind} is not supported; Original, LoG and Wavelet are")
        usual = {"level": 1, "start_level": 0}
        problems += [
            f"{key} under {kind} is not supported" for key in rest if rest[key] != usual.get(key)
        ]
    if filters and given.get("preCrop") and not given.get("resampledPixelSpacing"):
        problems.append("preCrop is not supported with filters, whose values it changes")
    padded = {
        name: f | {"pad_distance": given.get("padDistance", 5)} for name, f in filters.items()
    }
    return {
        "filters": padded,
        "inputs": ["original"] * (not types or "Original" in types) + list(filters),
    }
