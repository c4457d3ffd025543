"""When a DAG runs, worked out from its schedule and from the next run that Airflow reports.

That report shows which kind of timetable the DAG has, and it is the check on our arithmetic: a schedule that
does not lead to it is treated as one that cannot be computed, for which these functions give None.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import chain, islice, pairwise, takewhile
from statistics import median_low

from bot.airflow.model import Dag, DagDetails, NextRun, Task
from bot.diagnosis.ticks import EvenTicks, Ticks, ticks_of

MOST_RUNS = 1000

_GAPS_SAMPLED = 24
_COUNTED_ONE_BY_ONE = 200
_NOT_BY_THE_CLOCK = ("none", "assets")


@dataclass(frozen=True)
class _Timetable:
    ticks: Ticks
    next_start: datetime
    next_due: datetime
    lookback: timedelta | None  # a trigger timetable's data interval; None when it reaches the tick before
    details: DagDetails

    def runs_from(self, start: datetime) -> Iterator[NextRun]:
        last = self.details.end_date
        while True:
            due = self.ticks.after(start) if self.lookback is None else start + self.lookback
            if last and (start if self.lookback is None else due) > last:
                return
            yield NextRun(logical_date=start, interval_start=start, interval_end=due, run_after=due)
            if self.lookback is not None:
                start = self.ticks.after(due) - self.lookback
            else:
                # Airflow aligns the interval's end again, which matters only when the clocks change.
                aligned = self.ticks.floor(due)
                start = aligned if self.details.has_old_timetable and aligned > start else max(aligned, due)

    def pending(self, now: datetime) -> Iterator[NextRun]:
        """Without catchup, the scheduler creates the run that it had planned, then skips to the latest."""
        if self.details.catchup or self.ticks.after(self.next_due) > now:
            return self.runs_from(self.next_start)
        if not isinstance(self.ticks, EvenTicks):
            due = self.ticks.floor(now)
        elif self.lookback is None and not self.details.has_old_timetable:
            due = EvenTicks(self.ticks.gap).floor(now)
        else:
            due = now
        latest = self.runs_from(self._tick_before(due) if self.lookback is None else due - self.lookback)
        planned = islice(self.runs_from(self.next_start), 1)
        return chain(planned, (run for run in latest if (run.logical_date or now) > self.next_start))

    def last_due(self, now: datetime) -> datetime:
        end = self.details.end_date
        if end is None or end > now:
            return now
        return min(now, self.ticks.after(self.ticks.floor(end)) if self.lookback is None else end)

    def _tick_before(self, due: datetime) -> datetime:
        start = self.ticks.before(due)
        # On the wall clock, the tick before one that a clock change moved is that tick itself.
        return start if start < due else self.ticks.before(due - timedelta(hours=1))


def reported_next(dag: Dag) -> NextRun | None:
    """The next run as Airflow reports it. Airflow 2 omits its start time at max_active_runs."""
    due = dag.next_run.run_after or dag.next_run.interval_end or dag.next_run.logical_date
    return replace(dag.next_run, run_after=due) if due else None


def is_computable(dag: Dag, details: DagDetails) -> bool:
    return _timetable(dag, details) is not None


def with_task_dates(details: DagDetails, tasks: Sequence[Task]) -> DagDetails:
    """The dates that the scheduler goes by, which `default_args` and single tasks can set too."""
    starts = [each for each in (details.start_date, *(task.start_date for task in tasks)) if each]
    ends = [each for each in (details.end_date, *(task.end_date for task in tasks)) if each]
    every_task_ends = all(task.end_date for task in tasks)
    return replace(
        details,
        start_date=min(starts, default=None),
        end_date=max(ends, default=None) if every_task_ends else details.end_date,
    )


def upcoming(dag: Dag, details: DagDetails, now: datetime, count: int) -> list[NextRun] | None:
    """The next runs, those already due first, as if the DAG were unpaused.

    A cron or timedelta schedule that disagrees with Airflow's report gives that report alone.
    """
    if timetable := _timetable(dag, details):
        return list(islice(timetable.pending(now), count))
    if dag.schedule.kind in ("other", "continuous"):
        return None
    reported = reported_next(dag)
    return [reported][:count] if reported and dag.schedule.kind not in _NOT_BY_THE_CLOCK else []


def before_a_loop(dag: Dag, details: DagDetails, runs: Sequence[NextRun]) -> list[NextRun]:
    """The runs up to the one after which Airflow 2.7's timetable goes back to a date that it has had.

    That happens at some clock changes, to a cron that runs in some hours of the day.
    """
    timetable = _timetable(dag, details)
    if timetable and details.has_old_timetable and timetable.lookback is None:
        for count, run in enumerate(runs, 1):
            if (
                run.run_after
                and run.logical_date
                and timetable.ticks.floor(run.run_after) <= run.logical_date
            ):
                return list(runs[:count])
    return list(runs)


def started_by_unpause(dag: Dag, details: DagDetails, now: datetime, most: int) -> list[NextRun] | None:
    """The first `most` of the runs that are already due, oldest first."""
    reported = reported_next(dag)
    if dag.schedule.kind in _NOT_BY_THE_CLOCK or not reported or not _is_due(reported, now):
        return []
    if timetable := _timetable(dag, details):
        runs = islice(timetable.pending(now), most)
        return list(takewhile(lambda run: _is_due(run, now), runs))
    return [reported][:most] if dag.schedule.kind == "once" else None


def missed(dag: Dag, details: DagDetails, now: datetime) -> int | None:
    """How many runs are already due: those that an unpause or a catchup would start."""
    first = started_by_unpause(dag, details, now, _COUNTED_ONE_BY_ONE)
    if first is None or len(first) < _COUNTED_ONE_BY_ONE:
        return None if first is None else len(first)
    timetable, reached = _timetable(dag, details), first[-1].run_after
    if timetable is None or reached is None:
        return None
    return len(first) + timetable.ticks.count(timetable.ticks.after(reached), timetable.last_due(now))


def runs_between(
    dag: Dag, details: DagDetails, first: datetime, last: datetime, most: int = MOST_RUNS + 1
) -> list[NextRun] | None:
    """The schedule's runs with a logical date from `first` to `last`, inside the DAG's own dates.

    It stops at `most`, so by default a list longer than MOST_RUNS means that there are too many.
    """
    timetable = _timetable(dag, details)
    if timetable is None:
        return None
    lookback = timetable.lookback or timedelta()
    earliest = max(first + lookback, details.start_date or first)
    tick = timetable.ticks.floor(earliest)
    runs = timetable.runs_from((tick if tick >= earliest else timetable.ticks.after(tick)) - lookback)
    return list(takewhile(lambda run: (run.logical_date or last) <= last, islice(runs, most)))


def has_run_at(dag: Dag, details: DagDetails, logical_date: datetime) -> bool | None:
    """Whether the schedule has this logical date. Without catchup, Airflow may still have passed it over."""
    runs = runs_between(dag, details, logical_date, logical_date, 1)
    if runs is None:
        return None
    # Without catchup, a timedelta schedule starts afresh after every pause or delay.
    drifts = dag.schedule.kind == "interval" and not details.catchup
    return None if drifts and not runs else bool(runs)


def gaps(dag: Dag, details: DagDetails, now: datetime) -> list[timedelta]:
    """The times between the next few runs; empty for a schedule that is not cron or a timedelta."""
    ticks = ticks_of(dag.schedule, details.timezone, now, is_old=details.has_old_timetable)
    if ticks is None:
        return []
    moments = [ticks.after(now)]
    for _ in range(_GAPS_SAMPLED):
        moments.append(ticks.after(moments[-1]))
    return [later - earlier for earlier, later in pairwise(moments)]


def period(dag: Dag, details: DagDetails, now: datetime) -> timedelta | None:
    """The usual time between runs: a day, for a DAG that runs on weekdays."""
    between = gaps(dag, details, now)
    return median_low(between) if between else None


def _is_due(run: NextRun, now: datetime) -> bool:
    return run.run_after is not None and run.run_after <= now


def _timetable(dag: Dag, details: DagDetails) -> _Timetable | None:
    reported = reported_next(dag)
    if reported is None or (due := reported.run_after) is None:
        return None
    ticks = ticks_of(dag.schedule, details.timezone, due, is_old=details.has_old_timetable)
    if isinstance(ticks, EvenTicks):
        ticks = replace(ticks, origin=due)
    start = reported.interval_start or reported.logical_date
    if ticks is None or start is None or ticks.floor(due) != due:
        return None
    if (reported.interval_end or due) != due or (reported.logical_date or start) != start:
        return None
    spans_a_gap = ticks.floor(start) == start and ticks.after(start) == due
    return _Timetable(ticks, start, due, None if spans_a_gap else due - start, details)
