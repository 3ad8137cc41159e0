"""What a user may state in place of a PET series' own tags."""

from typing import NamedTuple


class Dose(NamedTuple):
    """Values for SUV that take the place of a PET series' own."""

    weight_kg: float | None = None
    dose_mbq: float | None = None
