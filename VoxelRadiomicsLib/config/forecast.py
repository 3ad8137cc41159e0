"""A rough forecast of how long maps take, for telling users before they wait."""

from VoxelRadiomicsLib.config.catalogue import family_of
from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.runtime.progress import thread_count

# Microseconds per voxel on one core at radii 1, 2 and 4, on CT with about 20 levels to a window.
_MICROSECONDS = {
    "firstorder": (0.7, 0.9, 2.9),
    "glcm": (2.0, 3.3, 5.7),
    "glcm_MCC": (2.0, 5.5, 9.2),
    "gldm": (0.6, 0.9, 1.8),
    "glrlm": (1.0, 1.7, 3.3),
    "ngtdm": (0.7, 1.2, 2.2),
    "glszm": (1.0, 4.0, 20.0),
    "gldzm": (1.2, 4.5, 23.0),
}
_PREPARATION_MICROSECONDS = 0.8
_FILTER_MICROSECONDS = 0.4


def expected_seconds(voxels: float, settings: Settings) -> float:
    """Return the time for an ROI of so many resampled voxels, to within a factor of about three."""
    families = [family_of(name) for name in settings.maps]
    microseconds = _PREPARATION_MICROSECONDS + _FILTER_MICROSECONDS * families.count("filter")
    for part in _MICROSECONDS:
        if part in families or part in settings.maps:
            passes = len(settings.distances) if family_of(part) == "glcm" else 1
            microseconds += passes * _microseconds_at(settings.radius, *_MICROSECONDS[part])
    if settings.modality == "pet":
        microseconds *= settings.radius  # Its wider windows hold many more levels than CT's.
    return voxels * microseconds / 1e6 / thread_count(settings.threads)


def _microseconds_at(radius: int, at_one: float, at_two: float, at_four: float) -> float:
    measured = {1: at_one, 2: at_two, 3: (at_two + at_four) / 2}
    return measured.get(radius, at_four * (radius / 4) ** 2)


def in_words(seconds: float) -> str:
    """Return "about 3 min" and the like."""
    minutes = seconds / 60
    if seconds < 90:
        return f"about {max(round(seconds), 1)} s"
    if minutes < 90:
        return f"about {minutes:.0f} min"
    return f"about {minutes / 60:.1f} h"
