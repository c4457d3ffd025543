"""The moments at which a schedule fires. Every time that goes in is aware, and comes out in UTC."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from croniter import croniter

from bot.airflow.model import Schedule

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class EvenTicks:
    """A timedelta schedule, which takes no notice of daylight saving."""

    gap: timedelta
    origin: datetime = _EPOCH

    def after(self, moment: datetime) -> datetime:
        return moment.astimezone(UTC) + self.gap

    def before(self, moment: datetime) -> datetime:
        return moment.astimezone(UTC) - self.gap

    def floor(self, moment: datetime) -> datetime:
        return moment.astimezone(UTC) - (moment - self.origin) % self.gap

    def count(self, first: datetime, last: datetime) -> int:
        return max((last - first) // self.gap + 1, 0)


class CronTicks:
    """A cron schedule, with Airflow's own cron library and its rules for daylight saving."""

    def __init__(self, expression: str, zone: tzinfo, *, is_old: bool = False) -> None:
        self._expression = expression
        self._zone = zone
        self._cron = croniter(expression)
        # A schedule for every hour keeps its pace through a clock change. Before 2.8, so did any that
        # runs at several times of the day.
        minutes, hours = self._cron.expanded[:2]
        is_once_a_day = len(minutes) == len(hours) == 1 and minutes != ["*"]
        self._keeps_pace = hours == ["*"] or (is_old and not is_once_a_day)

    def after(self, moment: datetime) -> datetime:
        return self._placed(self._cron.get_next(datetime, self._wall(moment)), moment)

    def before(self, moment: datetime) -> datetime:
        return self._placed(self._cron.get_prev(datetime, self._wall(moment)), moment)

    def floor(self, moment: datetime) -> datetime:
        previous = self.before(moment)
        return moment.astimezone(UTC) if self.after(previous) == moment else previous

    def count(self, first: datetime, last: datetime) -> int:
        """The ticks from `first` to `last` on the wall clock, so a clock change can add or drop a few."""
        first, last = self._wall(first), self._wall(last)
        minute, hour, *rest = self._expression.split()
        midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
        any_day = " ".join([minute, hour, "* * *", *rest[3:]])
        times = [tick - midnight for tick in _wall_ticks(any_day, midnight, midnight + _DAY)]
        return sum(
            len(times) if first <= day <= last - _DAY else sum(first <= day + time <= last for time in times)
            for day in _wall_ticks(" ".join(["0 0", *rest[:3]]), midnight, last + _DAY)
        )

    def _wall(self, moment: datetime) -> datetime:
        return moment.astimezone(self._zone).replace(tzinfo=None, fold=0)

    def _placed(self, wall: datetime, seen_from: datetime) -> datetime:
        if self._keeps_pace:
            return seen_from.astimezone(UTC) + (wall - self._wall(seen_from))
        # A time that comes twice fires the second time, and one that is skipped fires an hour later.
        return max(wall.replace(tzinfo=self._zone, fold=fold).astimezone(UTC) for fold in (0, 1))


Ticks = EvenTicks | CronTicks


def zone_named(name: str) -> tzinfo | None:
    """The zone for `Europe/Berlin` or `+05:30`."""
    try:
        return datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def ticks_of(schedule: Schedule, zone_name: str, now: datetime, *, is_old: bool = False) -> Ticks | None:
    if schedule.kind == "interval" and schedule.interval:
        return EvenTicks(schedule.interval)
    zone = zone_named(zone_name)
    if schedule.kind != "cron" or not schedule.cron or zone is None:
        return None
    # A seventh field names years, so its ticks can run out.
    if len(schedule.cron.split()) not in (5, 6):
        return None
    try:
        ticks = CronTicks(schedule.cron, zone, is_old=is_old)
        ticks.after(now)
    except ValueError:  # not cron, or a day that never comes
        return None
    return ticks


def _wall_ticks(expression: str, first: datetime, before: datetime) -> Iterator[datetime]:
    cron = croniter(expression, first - timedelta(seconds=1))
    while (tick := cron.get_next(datetime)) < before:
        yield tick
