"""How far a new patient lies outside what a model was trained on."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.model.scan_profile import ScanProfile
from VoxelRadiomicsLib.model.terms import Term
from VoxelRadiomicsLib.model.training_set import Span, spans_of
from VoxelRadiomicsLib.runtime.errors import InputError, first_few


class Grade(IntEnum):
    """From ordinary to what is scored only on request."""

    WITHIN = 0
    OUTSIDE = 1
    FAR = 2
    EXTREME = 3


@dataclass(frozen=True)
class Finding:
    """One way in which a patient differs from the training patients."""

    grade: Grade
    topic: str
    """The same for all patients who differ in this way."""
    text: str
    may_be_units: bool = False
    """Whether other units would explain it, if most of a cohort shares it."""


class _Limits(NamedTuple):
    """The distances beyond the training span at which each grade starts."""

    outside: float
    far: float
    extreme: float

    def grade(self, distance: float) -> Grade:
        return Grade(sum(distance > limit for limit in self))


_TITLES = {
    "finest_mm": "smallest voxel size, in mm,",
    "coarsest_mm": "largest voxel size, in mm,",
    "background": "uptake around the ROI",
    "median": "median in the ROI",
    "darkest": "lowest value",
    "spread": "spread (5th to 95th percentile) in the ROI",
}
_FACTORS = {
    "finest_mm": _Limits(1.1, 1.4, 2),
    "coarsest_mm": _Limits(1.1, 1.4, 2),
    "background": _Limits(1.2, 1.4, 2),
    # Tumours differ far more than scanners and normal tissue do.
    "median": _Limits(1.3, 2, 4),
    "spread": _Limits(1.5, 3, 10),
}
_WIDTHS = _Limits(0.25, 1, 3)
"""For a median on a scale with no true zero, in widths of the span or typical spreads."""
_FAT_HU = -60
"""A CT with no negative value, where all in training had fat or air, was windowed or shifted."""
_SDS = _Limits(0.5, 2, 10)
"""For the score's inputs, in their SDs."""
_SHARE_OF_CLIPPED = 0.25
"""Among many clipped terms, anyone sets a few records. This share of their weight is a sign."""
_MOST_TERMS_SHOWN = 3
_FEWEST_ALIKE = 3
_FEWEST_TO_COMPARE = 10
_WAY_OUT = (
    "That is too far outside what the model was trained on. Check the units and the files or, to "
    "get a score all the same, use --extrapolate."
)


def scan_findings(
    image: str,
    profile: ScanProfile,
    spans: Mapping[str, Span],
    modality: str | None,
    where: str = "in training",
) -> Iterator[Finding]:
    """Compare one scan's voxel sizes and intensities with the training patients'."""
    for name, value in profile.measures.items():
        if name not in spans:
            continue
        span = spans[name]
        if name == "darkest":
            grade = Grade.EXTREME if value >= 0 and span.high < _FAT_HU else Grade.WITHIN
        elif name == "median" and modality != "pet":
            spread = spans.get("spread", Span(0, 0))
            width = max(span.high - span.low, math.sqrt(abs(spread.low * spread.high)))
            grade = _WIDTHS.grade(_excess(value, span) / width) if width else Grade.WITHIN
        else:
            grade = _FACTORS[name].grade(_factor(value, span))
        if grade:
            topic = f"{image}'s {_TITLES[name]}"
            trained = f"{span.low:g}" if span.low == span.high else f"{span.low:g} to {span.high:g}"
            text = f"{topic} is {value:.3g}; {where} it was {trained}."
            yield Finding(grade, topic, text, may_be_units=not name.endswith("_mm"))


def odd_scans(
    image: str, profiles: Sequence[ScanProfile], modality: str | None
) -> Iterator[tuple[int, str]]:
    """Yield the place of any scan that lies extremely far from all the others, and in what."""
    for name in _TITLES:
        places = [place for place, own in enumerate(profiles) if name in own.measures]
        if len(places) < _FEWEST_TO_COMPARE:
            continue
        places.sort(key=lambda place: profiles[place].measures[name])
        for odd in (places[0], places[-1]):
            spans = spans_of([own for place, own in enumerate(profiles) if place != odd])
            alone = ScanProfile({name: profiles[odd].measures[name]}, [])
            for finding in scan_findings(image, alone, spans, modality, "in the others"):
                if finding.grade == Grade.EXTREME:
                    yield odd, finding.text


def _excess(value: float, span: Span) -> float:
    return max(span.low - value, value - span.high, 0.0)


def _factor(value: float, span: Span) -> float:
    if not _excess(value, span):
        return 1.0
    smaller, larger = (value, span.low) if value < span.low else (span.high, value)
    return larger / smaller if smaller > 0 else math.inf


def term_findings(terms: Sequence[Term], values: Mapping[Column, float]) -> Iterator[Finding]:
    """Say how far the score's inputs lie beyond their spans, and which were missing."""
    missing = [term.column.name for term in terms if math.isnan(values[term.column])]
    known = [term for term in terms if not math.isnan(values[term.column])]
    excess = {
        term: _excess(values[term.column], Span(term.lowest, term.highest)) / term.scale
        for term in known
    }
    known.sort(key=lambda term: -excess[term])
    for term in known:
        if term.clip is None and (grade := _SDS.grade(excess[term])):
            name = term.column.name
            trained = f"in training it was {term.lowest:.3g} to {term.highest:.3g}"
            yield Finding(grade, name, f"{name} is {values[term.column]:.4g}; {trained}.")
    if furthest := _heaviest_start([term for term in known if term.clip]):
        distance = excess[furthest[-1]]
        if grade := _SDS.grade(distance):
            names = first_few([term.column.name for term in furthest], _MOST_TERMS_SHOWN)
            text = (
                f"Features with {_SHARE_OF_CLIPPED:.0%} of the model's weight lie {distance:.1f} "
                f"SDs or more beyond their training ranges: {names}."
            )
            yield Finding(grade, "Features", text)
    if missing:
        grade = Grade.FAR if len(missing) > len(terms) / 2 else Grade.OUTSIDE
        names = first_few(missing, _MOST_TERMS_SHOWN)
        text = f"The training mean stands in for {len(missing)} of {len(terms)} values: {names}."
        yield Finding(grade, "Missing values", text)


def _heaviest_start(terms: Sequence[Term]) -> Sequence[Term]:
    """Return as many of the first terms as make up `_SHARE_OF_CLIPPED` of their weight."""
    lacking = _SHARE_OF_CLIPPED * sum(abs(term.coefficient) for term in terms)
    for count, term in enumerate(terms, 1):
        lacking -= abs(term.coefficient)
        if lacking <= 0:
            return terms[:count]
    return terms


def refuse_extreme_cohort(by_patient: Sequence[Sequence[Finding]]) -> None:
    """Refuse a cohort of which most differ alike, for then the rest are in the wrong units too."""
    by_topic: dict[str, list[Finding]] = {}
    for findings in by_patient:
        for own in findings:
            if own.grade >= (Grade.FAR if own.may_be_units else Grade.EXTREME):
                by_topic.setdefault(own.topic, []).append(own)
    for shared in by_topic.values():
        if len(shared) >= _FEWEST_ALIKE and len(shared) > len(by_patient) / 2:
            raise InputError(
                f"{len(shared)} of {len(by_patient)} patients differ alike from those in training. "
                f"For one, {shared[0].text} {_WAY_OUT}"
            )


def refuse_extreme(findings: Iterable[Finding]) -> None:
    """Refuse a patient for whom the model's score would mean nothing."""
    if texts := [own.text for own in findings if own.grade == Grade.EXTREME]:
        raise InputError(f"{' '.join(texts)} {_WAY_OUT}")
