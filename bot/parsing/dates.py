"""Dates as people type them. One that could mean two days is refused."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from bot.core.errors import UserError
from bot.diagnosis.ticks import zone_named

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?:[T _](\d{1,2}):(\d\d.*))?")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})")
_UNAMBIGUOUS = ("%Y%m%d", "%d-%b-%Y", "%d%b%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y")
_YEARS = range(1970, 2200)


def parse_span(typed: str, zone: str) -> tuple[datetime, datetime]:
    """The first and last moment meant: a whole day in `zone`, or one instant if a time is given."""
    text = typed.strip().strip(",").upper()
    try:
        moment, has_time = _parse(text)
    except ValueError:
        moment = None
    if moment is None or moment.year not in _YEARS:
        raise UserError(
            f"{typed[:40]} is not a date that I can read. Write it as 2026-03-31 or 2026-03-31T06:00."
        )
    first = moment if moment.tzinfo else moment.replace(tzinfo=zone_named(zone) or UTC)
    last = first if has_time else first + timedelta(days=1, microseconds=-1)
    return first.astimezone(UTC), last.astimezone(UTC)


def _parse(text: str) -> tuple[datetime | None, bool]:
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour, rest = found.groups()
        time = f"T{hour:0>2}:{rest}" if hour else ""
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{time}"), bool(hour)
    if found := _YEAR_LAST.fullmatch(text):
        one, other, year = map(int, found.groups())
        if one != other and max(one, other) <= 12:
            raise UserError(
                f"{text} is ambiguous. "
                f"Write {year}-{other:02}-{one:02} or {year}-{one:02}-{other:02}, year first."
            )
        return datetime(year, min(one, other), max(one, other)), False  # noqa: DTZ001 - zoned by the caller
    if text.isdecimal() and len(text) != 8:  # strptime would guess where the month of 2026111 ends
        return None, False
    for spelling in _UNAMBIGUOUS:
        with suppress(ValueError):
            return datetime.strptime(text, spelling), False  # noqa: DTZ007 - zoned by the caller
    return None, False
