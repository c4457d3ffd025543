"""`[alerts.time_intervals]`: named spans of time, modelled on Alertmanager's."""

import calendar
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import partial
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AliasChoices, BeforeValidator, Field

from bot.settings.fields import Section, ZoneName

WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

_TIME_OF_DAY = re.compile(r"(\d{1,2})(?:[:.](\d\d))?(?::00)?\s*(?:([ap])\.?m\.?)?")
_TO = r"\s*(?:-|–|\.\.|\bto\b)\s*"
_DAY = timedelta(days=1)


def time_of_day(value: Any) -> time:
    if isinstance(value, time):
        return value
    found = _TIME_OF_DAY.fullmatch(str(value).strip().lower())
    if found and (found[2] or found[3]):
        hour, minute = int(found[1]), int(found[2] or 0)
        if minute < 60 and (1 <= hour <= 12 if found[3] else hour < 24):
            return time(hour % 12 + 12 * (found[3] == "p") if found[3] else hour, minute)
    raise ValueError('expected a time of day such as "07:30"')


def _as_text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _time_ranges(value: Any) -> list[tuple[time, time]]:
    ranges = []
    for each in _as_text(value).lower().split(","):
        ends = re.split(_TO, each.strip())
        if len(ends) != 2 or ends[0] == ends[1]:
            raise ValueError(f'expected a range such as "22:00-07:00", not {each.strip()!r}')
        ranges.append((time_of_day(ends[0]), time() if ends[1] == "24:00" else time_of_day(ends[1])))
    return ranges


def _named_ranges(names: Sequence[str], noun: str, value: Any) -> list[str]:
    """Names, and ranges of them such as "mon-fri" or Alertmanager's "monday:friday"."""

    def place(word: str) -> int:
        for index, name in enumerate(names):
            if len(word) >= 3 and name.startswith(word):
                return index
        raise ValueError(f'expected a {noun} such as "{names[0][:3]}", not {word!r}')

    found = []
    for each in re.sub(_TO, ":", _as_text(value).lower()).replace(",", " ").split():
        start, _, end = each.partition(":")
        first, last = place(start), place(end or start)
        found += [names[(first + step) % len(names)] for step in range((last - first) % len(names) + 1)]
    return found


def _days_of_month(value: Any) -> list[tuple[int, int]]:
    ranges = []
    for each in _as_text(value).replace(",", " ").split():
        found = re.fullmatch(r"(-?\d\d?)(?:(?:[:-]|\.\.)(-?\d\d?))?", each)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not (0 < abs(first) <= 31 and 0 < abs(last) <= 31 and first % 64 <= last % 64):
            raise ValueError(f'expected days such as "1:5", or "-3:-1" for the last three, not {each!r}')
        ranges.append((first, last))
    return ranges


TimeOfDay = Annotated[time, BeforeValidator(time_of_day)]
Weekdays = Annotated[tuple[str, ...], BeforeValidator(partial(_named_ranges, WEEK, "day"))]
Months = Annotated[tuple[str, ...], BeforeValidator(partial(_named_ranges, MONTHS, "month"))]
TimeRanges = Annotated[tuple[tuple[time, time], ...], BeforeValidator(_time_ranges)]
DaysOfMonth = Annotated[tuple[tuple[int, int], ...], BeforeValidator(_days_of_month)]


class TimeInterval(Section):
    """Every key must hold. A range that passes midnight belongs to the day on which it starts."""

    times: TimeRanges = ((time(), time()),)
    """Such as `"22:00-07:00"`."""
    days: Weekdays = Field(default=WEEK, min_length=1, validation_alias=AliasChoices("days", "weekdays"))
    """Such as `"mon-fri"`."""
    days_of_month: DaysOfMonth = Field(default=((1, 31),), min_length=1)
    """Such as `"1:5"`, or `"-1"` for the last."""
    months: Months = Field(default=MONTHS, min_length=1)
    timezone: ZoneName | None = None

    def spans(self, around: datetime, usual_zone: str) -> Iterator[tuple[datetime, datetime]]:
        """Those that start on the day of `around`, the day before or the day after."""
        zone = ZoneInfo(self.timezone or usual_zone)
        today = around.astimezone(zone).date()
        for day in filter(self._has, (today - _DAY, today, today + _DAY)):
            for start, end in self.times:
                yield _moment(day, start, zone), _moment(day if end > start else day + _DAY, end, zone)

    def _has(self, day: date) -> bool:
        after_last = calendar.monthrange(day.year, day.month)[1] + 1
        ranges = ([each + after_last if each < 0 else each for each in pair] for pair in self.days_of_month)
        is_listed = WEEK[day.weekday()] in self.days and MONTHS[day.month - 1] in self.months
        return is_listed and any(first <= day.day <= last for first, last in ranges)


def _moment(day: date, at: time, zone: tzinfo) -> datetime:
    return datetime.combine(day, at, zone).astimezone(UTC)
