"""What a model remembers of its training patients: ranges and salted hashes, but no one's row."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.model.scan_profile import ScanProfile
from VoxelRadiomicsLib.runtime.cache import digest_of

_HASH_LENGTH = 16
_MOST_WITNESSES = 8
_DIGITS_COMPARED = 6
"""Of a table's values, so that a row is still known after a spreadsheet has saved it."""
_FEWEST_DIGITS = 12
"""A row with fewer could match by chance, or be guessed from its hash."""


class Span(NamedTuple):
    """The lowest and the highest of some values."""

    low: float
    high: float


def blurred_span(values: Iterable[float]) -> Span:
    """Return a span that holds the values, rounded outwards so as to give away neither end."""
    known = list(values)
    low = min(known)
    high = max(known)
    return Span(_rounded(low, high - low, -1), _rounded(high, high - low, 1))


def _rounded(value: float, width: float, direction: int) -> float:
    """Keep two digits of the value or, if that would blur a narrow span, of its width."""
    size = min(abs(value), max(width, abs(value) / 100))
    if not size:
        return 0.0
    decimals = 1 - math.floor(math.log10(size))
    nearest = round(value, decimals)
    if (nearest - value) * direction >= 0:
        return float(nearest)
    return float(round(nearest + direction * 10.0**-decimals, decimals))


@dataclass(frozen=True)
class TrainingSet:
    """Empty for a model of format 1."""

    spans: dict[str, dict[str, Span]] = field(default_factory=dict)
    """By image, and by the measures of a `ScanProfile`."""
    salt: str = ""
    scans: frozenset[str] = frozenset()
    """The salted fingerprints of the images."""
    witnesses: tuple[str, ...] = ()
    """The feature columns by whose values a table's row is known."""
    rows: frozenset[str] = frozenset()

    def to_json(self) -> dict[str, Any]:
        """Return this as files hold it. The hashes are sorted, so their order names no one."""
        return {
            "spans": self.spans,
            "salt": self.salt,
            "scans": sorted(self.scans),
            "witnesses": list(self.witnesses),
            "rows": sorted(self.rows),
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """Return what `to_json` wrote."""
        spans = {
            image: {name: Span(*span) for name, span in own.items()}
            for image, own in content["spans"].items()
        }
        return cls(
            spans=spans,
            salt=content["salt"],
            scans=frozenset(content["scans"]),
            witnesses=tuple(content["witnesses"]),
            rows=frozenset(content["rows"]),
        )

    def has_scan(self, profile: ScanProfile) -> bool:
        """Tell whether the model was trained on this scan."""
        return any(_salted(self.salt, own) in self.scans for own in profile.fingerprints)

    def has_row(self, values: Sequence[float]) -> bool:
        """Tell whether the model was trained on a row with these values of the `witnesses`."""
        text = _row_text(values)
        return text is not None and _salted(self.salt, text) in self.rows

    def with_rows(self, features: Mapping[str, Array]) -> "TrainingSet":
        """Return this with the rows of some feature columns, the first of which are preferred."""
        fractional = (name for name, values in features.items() if np.any(values % 1 > 0))
        witnesses = tuple(islice(fractional, _MOST_WITNESSES))
        rows = zip(*(features[name] for name in witnesses), strict=True)
        texts = {text for row in rows if (text := _row_text(row))}
        salt = self.salt or _salt_of(texts)
        hashes = frozenset(_salted(salt, text) for text in texts)
        return TrainingSet(self.spans, salt, self.scans, witnesses, hashes)


def spans_of(profiles: Sequence[ScanProfile]) -> dict[str, Span]:
    """Return the span of each measure that some of these scans have."""
    names = dict.fromkeys(name for profile in profiles for name in profile.measures)
    return {
        name: blurred_span(own.measures[name] for own in profiles if name in own.measures)
        for name in names
    }


def training_set_of(profiles: Mapping[str, Sequence[ScanProfile]]) -> TrainingSet:
    """Summarise the training patients' scans, which are given by image."""
    spans = {image: spans_of(own) for image, own in profiles.items()}
    prints = {each for own in profiles.values() for profile in own for each in profile.fingerprints}
    salt = _salt_of(prints)
    return TrainingSet(spans, salt, frozenset(_salted(salt, each) for each in prints))


def _salt_of(contents: Iterable[str]) -> str:
    """The whole cohort makes the salt, so reruns agree, and two cohorts' hashes never do."""
    return digest_of(sorted(contents))[:_HASH_LENGTH]


def _salted(salt: str, content: str) -> str:
    return hashlib.sha256(f"{salt} {content}".encode()).hexdigest()[:_HASH_LENGTH]


def _row_text(values: Iterable[float]) -> str | None:
    text = " ".join(f"{value:.{_DIGITS_COMPARED}g}" for value in values)
    return text if sum(digit in "123456789" for digit in text) >= _FEWEST_DIGITS else None
