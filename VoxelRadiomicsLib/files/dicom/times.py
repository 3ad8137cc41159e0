"""DICOM's dates and times, in its present spellings and in the older ones with separators."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from VoxelRadiomicsLib.files.dicom.tags import Tags

_DATE = r"(?P<year>\d{4})[.-]?(?P<month>\d\d)[.-]?(?P<day>\d\d)"
_CLOCK = r"(?P<hour>\d\d)(?::?(?P<minute>\d\d)(?::?(?P<second>\d\d(?:\.\d*)?))?)?"
_ZONE = r"(?P<sign>[+-])(?P<zone_hours>[01]\d):?(?P<zone_minutes>[0-5]\d)"
_STAMP = rf"(?:{_DATE}|\d{{4}}|\d{{6}})(?:[T ]?{_CLOCK})?(?:{_ZONE})?"
_TO_THE_HOUR = rf"\d{{10}}(?:{_ZONE})?"
_DAY = timedelta(days=1)
_YEARS = range(1000, 9000)

UNKNOWN_DAY = date(1000, 1, 1)
"""Stands in for a date that anonymising removed."""


class Stamp(NamedTuple):
    """A date and time, of which any part may be missing."""

    day: date | None = None
    clock: timedelta | None = None
    """Since midnight."""
    zone: timedelta | None = None
    """The clock's lead over UTC."""

    def moment(self, zone: timedelta | None = None) -> datetime | None:
        """Return it by the clocks of a zone or, if either zone is unknown, as it is written."""
        if self.clock is None:
            return None
        moment = datetime.combine(self.day or UNKNOWN_DAY, time()) + self.clock
        if zone is None or self.zone is None:
            return moment
        return moment + zone - self.zone


def stamp_in(tags: Tags, keyword: str | int) -> Stamp:
    """Read a tag of date and time. One that stops at the hour is too rough to have a time."""
    stamp = _parsed(tags, keyword, _STAMP)
    return stamp._replace(clock=None) if re.fullmatch(_TO_THE_HOUR, tags.text(keyword)) else stamp


def private_stamp_in(tags: Tags, tag: int) -> Stamp:
    """Read a maker's own tag, which may hold a time without its date."""
    if re.fullmatch(_CLOCK, tags.text(tag)):
        return _parsed(tags, tag, _CLOCK)
    return stamp_in(tags, tag)


def clock_in(tags: Tags, keyword: str) -> timedelta | None:
    """Read a tag of the time of day."""
    return _parsed(tags, keyword, _CLOCK).clock


def day_in(tags: Tags, keyword: str) -> date | None:
    """Read a tag of a date."""
    return _parsed(tags, keyword, _DATE).day


def zone_of(tags: Tags) -> timedelta | None:
    """Return the zone of the file's times that state none themselves."""
    return _parsed(tags, "TimezoneOffsetFromUTC", _ZONE).zone


def on_nearest_day(moment: datetime, to: datetime) -> datetime:
    """Move a moment by whole days, which midnight or anonymising may have put wrong."""
    return moment - round((moment - to) / _DAY) * _DAY


def _parsed(tags: Tags, keyword: str | int, pattern: str) -> Stamp:
    text = tags.text(keyword)
    if not text:
        return Stamp()
    match = re.fullmatch(pattern, text)
    if match is None:
        raise tags.garbled(keyword, text)
    parts = {name: part for name, part in match.groupdict().items() if part}
    try:
        return Stamp(_day(parts), _clock(parts), _zone(parts))
    except ValueError:
        raise tags.garbled(keyword, text) from None


def _day(parts: dict[str, str]) -> date | None:
    if int(parts.get("year", 0)) not in _YEARS:  # Anonymisers write 00000000, 00010101 or 9999.
        return None
    return date(int(parts["year"]), int(parts["month"]), int(parts["day"]))


def _clock(parts: dict[str, str]) -> timedelta | None:
    if "hour" not in parts:
        return None
    hours = int(parts["hour"])
    minutes = int(parts.get("minute", 0))
    seconds = float(parts.get("second", 0))
    if hours >= 24 or minutes >= 60 or seconds >= 61:  # A leap second is number 60.
        raise ValueError
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)


def _zone(parts: dict[str, str]) -> timedelta | None:
    if "sign" not in parts:
        return None
    lead = timedelta(hours=int(parts["zone_hours"]), minutes=int(parts["zone_minutes"]))
    return lead if parts["sign"] == "+" else -lead
