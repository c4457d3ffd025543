"""Which deadlines have passed: a time of day, or a time after each run falls due."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bot.airflow.model import Dag, Run
from bot.core.daily import latest_passing
from bot.diagnosis.history import due_time, is_finished, is_overdue
from bot.settings.alerts import AlertSettings, Deadline
from bot.settings.fields import matches_any
from bot.settings.time_intervals import WEEK

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Due:
    dag_id: str
    at: datetime
    run_due: datetime | None = None  # when its run fell due, if the deadline follows the schedule
    is_named: bool = False  # by its id, and not only matched


def deadlines_in(settings: AlertSettings, deployment: str) -> list[Deadline]:
    return [e for e in settings.deadlines if not e.deployments or matches_any(deployment, e.deployments)]


def due_of_dags(
    settings: AlertSettings, deployment: str, dags: Sequence[Dag], now: datetime
) -> Iterator[Due]:
    """The times of the last day, and the runs that these DAGs should have had by now."""
    active = [dag for dag in dags if not (dag.is_paused or dag.is_stale or dag.schedule.kind == "none")]
    for deadline in deadlines_in(settings, deployment):
        covered = [dag for dag in active if deadline.covers(dag.dag_id, dag.tags, dag.owners)]
        if deadline.by is not None:
            due = latest_passing(deadline.by, _zone(settings, deadline), now)
            for dag_id in [deadline.dag] if deadline.dag else [dag.dag_id for dag in covered]:
                if _holds_on(settings, deadline, due):
                    yield Due(dag_id, due, is_named=bool(deadline.dag))
        elif deadline.within:
            for dag in covered:
                run_due = due_time(dag) if is_overdue(dag, now, deadline.within) else None
                if run_due and _holds_on(settings, deadline, run_due):
                    yield Due(dag.dag_id, run_due + deadline.within, run_due, bool(deadline.dag))


def due_of_run(
    settings: AlertSettings,
    deployment: str,
    run: Run,
    tags: Sequence[str],
    owners: Sequence[str],
    now: datetime,
) -> Iterator[Due]:
    """For a run that has ended, this includes a deadline that is still to come."""
    for deadline in deadlines_in(settings, deployment):
        if deadline.within and deadline.covers(run.dag_id, tags, owners):
            due = run.run_after + deadline.within
            # One that was queued after its deadline is a catch-up or a rerun.
            is_first_go = run.run_type not in ("manual", "backfill") and (run.queued_at or due) <= due
            is_late = now - _DAY < due and (due <= now or is_finished(run))
            if is_first_go and is_late and _holds_on(settings, deadline, run.run_after):
                yield Due(run.dag_id, due, run.run_after, bool(deadline.dag))


def _zone(settings: AlertSettings, deadline: Deadline) -> ZoneInfo:
    return ZoneInfo(deadline.timezone or settings.timezone)


def _holds_on(settings: AlertSettings, deadline: Deadline, day: datetime) -> bool:
    return WEEK[day.astimezone(_zone(settings, deadline)).weekday()] in deadline.days
