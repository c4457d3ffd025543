"""When the time intervals of the settings hold, and when quiet hours end."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from bot.settings.alerts import AlertSettings, Match

OUTSIDE = "outside "  # before an interval's name, for the rest of the time
LONGEST_QUIET_DAYS = 31  # an alert is never held for longer than a mute can last


def quiet_hours_of(match: Match) -> tuple[str, ...]:
    """As they are stored with a receiver: by name, so that a change to an interval applies at once."""
    return (*match.quiet_during, *(OUTSIDE + name for name in match.quiet_outside))


def shared_quiet_hours(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    """Hours in which both are quiet. Each `outside` name is a time at which one of them is not."""
    during = [each for each in first if each in second and not each.startswith(OUTSIDE)]
    one, other = ([each for each in its if each.startswith(OUTSIDE)] for its in (first, second))
    return tuple(dict.fromkeys((*during, *(one + other if one and other else ()))))


def is_within(settings: AlertSettings, names: Iterable[str], at: datetime) -> bool:
    return any(start <= at < end for start, end in _spans(settings, names, at))


def quiet_until(settings: AlertSettings, quiet_hours: Sequence[str], now: datetime) -> datetime | None:
    """None if it is not quiet now. An interval that the settings no longer have holds nothing back."""
    known = [each for each in quiet_hours if each.removeprefix(OUTSIDE) in settings.time_intervals]
    during = [each for each in known if not each.startswith(OUTSIDE)]
    outside = [each.removeprefix(OUTSIDE) for each in known if each.startswith(OUTSIDE)]

    def is_quiet(at: datetime) -> bool:
        return is_within(settings, during, at) or bool(outside and not is_within(settings, outside, at))

    if not is_quiet(now):
        return None
    ends = (at for at in edges(settings, [*during, *outside], now, LONGEST_QUIET_DAYS) if not is_quiet(at))
    return next(ends, None)


def edges(settings: AlertSettings, names: Sequence[str], now: datetime, days: int) -> Iterator[datetime]:
    """Each start and end of these intervals in the coming days, in order."""
    for since in (now + timedelta(days=number) for number in range(days)):
        moments = {at for span in _spans(settings, names, since) for at in span}
        yield from sorted(at for at in moments if since < at <= since + timedelta(days=1))


def _spans(
    settings: AlertSettings, names: Iterable[str], around: datetime
) -> Iterator[tuple[datetime, datetime]]:
    for name in names:
        for interval in settings.time_intervals[name]:
            yield from interval.spans(around, settings.timezone)
