"""What a user may state in place of a PET series' own tags."""

from typing import NamedTuple


class Dose(NamedTuple):
    """Values for SUV that take the place of a PET series' own."""

    weight_kg: float | None = None
    dose_mbq: float | None = None
    uptake_min: float | None = None
    """From the injection to the moment to which the series is decay-corrected."""

    @property
    def stated(self) -> list[str]:
        """The names of those that are given."""
        return [name for name, value in self._asdict().items() if value is not None]
