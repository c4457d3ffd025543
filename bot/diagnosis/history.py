"""What a list of runs shows by itself, with no further request."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from bot.airflow.model import Dag, Run, TaskInstance

# The scheduler closes a run that has no tasks in its first pass; starting any task takes longer.
INSTANT = timedelta(seconds=1)
OVERLAP_WINDOW = 12


@dataclass(frozen=True)
class Overlap:
    earlier: Run
    later: Run


def is_finished(run: Run) -> bool:
    return run.state in ("success", "failed")


def is_suspiciously_instant(run: Run) -> bool:
    """Whether a green run ended so fast that it may have had no tasks."""
    return run.state == "success" and (not run.start or not run.end or run.end - run.start < INSTANT)


def due_time(dag: Dag) -> datetime | None:
    """When the next run is due. At max_active_runs, Airflow 2 reports only the interval."""
    return dag.next_run.run_after or dag.next_run.interval_end


def is_overdue(dag: Dag, now: datetime, grace: timedelta) -> bool:
    """Whether the next scheduled run should exist by now."""
    due = due_time(dag)
    is_scheduled = dag.schedule.kind not in ("none", "assets", "continuous")
    return is_scheduled and not dag.is_paused and not dag.is_stale and due is not None and now - due > grace


def length(work: Run | TaskInstance, now: datetime) -> timedelta:
    return (work.end or now) - work.start if work.start else timedelta()


def lateness(run: Run) -> timedelta:
    return run.start - run.run_after if run.start else timedelta()


def typical(lengths: Iterable[timedelta]) -> timedelta | None:
    seconds = [each.total_seconds() for each in lengths]
    return timedelta(seconds=median(seconds)) if seconds else None


def green_lengths(runs: Iterable[Run]) -> list[timedelta]:
    return [run.end - run.start for run in runs if run.state == "success" and run.start and run.end]


def share_time(one: Run | TaskInstance, other: Run | TaskInstance, now: datetime) -> bool:
    if not one.start or not other.start:
        return False
    return max(one.start, other.start) < min(one.end or now, other.end or now)


def latest_scheduled(runs: Iterable[Run]) -> list[Run]:
    """The scheduled runs that overlap is judged on, oldest first."""
    started = (run for run in runs if run.run_type == "scheduled" and run.start)
    return sorted(started, key=lambda run: run.run_after)[-OVERLAP_WINDOW:]


def overlaps(runs: Iterable[Run], now: datetime) -> list[Overlap]:
    """Scheduled runs of one DAG that began before the one before had ended, oldest first.

    Only the runs' tasks can confirm it: two runs that merely wait are listed here too.
    """
    scheduled = latest_scheduled(runs)
    if _is_catching_up(scheduled):
        return []
    return [Overlap(*pair) for pair in pairwise(scheduled) if _outlasts_its_turn(*pair, now)]


def _outlasts_its_turn(earlier: Run, later: Run, now: datetime) -> bool:
    turn = later.run_after - earlier.run_after
    # An unpause, a catchup or a clear starts runs in a bunch, however quick they are.
    is_bunched = lateness(earlier) - lateness(later) > turn / 2
    return share_time(earlier, later, now) and length(earlier, now) > turn and not is_bunched


def _is_catching_up(scheduled: list[Run]) -> bool:
    turn = typical(later.run_after - earlier.run_after for earlier, later in pairwise(scheduled))
    return turn is not None and 10 * turn < lateness(scheduled[-1]) < lateness(scheduled[0])
