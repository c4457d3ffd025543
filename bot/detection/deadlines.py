"""Which deadlines have passed: a time of day, or a time after each run falls due."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bot.airflow.model import Dag, Run
from bot.airflow.queries import GetDag
from bot.deployments.fleet import Deployment, Fleet
from bot.detection.candidates import Candidate
from bot.diagnosis.history import due_time, is_finished, is_overdue
from bot.evidence.query import Unreadable
from bot.incidents.routing import DagMetadata
from bot.notify.daily import latest_passing
from bot.settings.alerts import AlertSettings, Deadline
from bot.settings.fields import matches_any
from bot.settings.model import Settings
from bot.settings.time_intervals import WEEK

_DAY = timedelta(days=1)


def deadlines_in(settings: AlertSettings, deployment: str) -> list[Deadline]:
    return [e for e in settings.deadlines if not e.deployments or matches_any(deployment, e.deployments)]


def passed_deadlines(
    settings: AlertSettings, deployment: str, dags: Sequence[Dag], now: datetime
) -> Iterator[tuple[datetime, Candidate]]:
    """The times of the last day, and the runs that these DAGs should have had by now."""
    active = [dag for dag in dags if not (dag.is_paused or dag.is_stale or dag.schedule.kind == "none")]
    for deadline in deadlines_in(settings, deployment):
        covered = [dag for dag in active if deadline.covers(dag.dag_id, dag.tags, dag.owners)]
        if deadline.by is not None:
            due = latest_passing(deadline.by, _zone(settings, deadline), now)
            for dag_id in [deadline.dag] if deadline.dag else [dag.dag_id for dag in covered]:
                if _holds_on(settings, deadline, due):
                    yield due, Candidate("deadline", dag_id, due.isoformat())
        elif deadline.within:
            for dag in covered:
                run_due = due_time(dag) if is_overdue(dag, now, deadline.within) else None
                if run_due and _holds_on(settings, deadline, run_due):
                    yield run_due + deadline.within, _of_a_run(dag.dag_id, run_due, deadline.within)


def late_runs(
    settings: AlertSettings,
    deployment: str,
    runs: Sequence[Run],
    dags: Mapping[str, DagMetadata],
    now: datetime,
) -> Iterator[Candidate]:
    """Of runs that are active, failed or skipped tasks, those to check. Any other costs no request."""
    for deadline in deadlines_in(settings, deployment):
        for run in runs if deadline.within else ():
            dag, due = dags[run.dag_id], run.run_after + (deadline.within or _DAY)
            # One that was queued after its deadline is a catch-up or a rerun.
            is_first_go = run.run_type not in ("manual", "backfill") and (run.queued_at or due) <= due
            is_late = now - _DAY < due and (due <= now or is_finished(run))
            is_covered = deadline.covers(run.dag_id, dag.tags, dag.owners)
            if is_first_go and is_late and is_covered and _holds_on(settings, deadline, run.run_after):
                yield _of_a_run(run.dag_id, run.run_after, due - run.run_after, max(due - now, timedelta()))


def times_in(key: str) -> tuple[datetime, datetime | None]:
    """A candidate's deadline, and when its run fell due if the deadline follows the schedule."""
    due, _, run_due = key.partition(" ")
    return datetime.fromisoformat(due), datetime.fromisoformat(run_due) if run_due else None


def _of_a_run(dag_id: str, run_due: datetime, within: timedelta, wait: timedelta = timedelta()) -> Candidate:
    return Candidate("deadline", dag_id, f"{(run_due + within).isoformat()} {run_due.isoformat()}", wait=wait)


def _zone(settings: AlertSettings, deadline: Deadline) -> ZoneInfo:
    return ZoneInfo(deadline.timezone or settings.timezone)


def _holds_on(settings: AlertSettings, deadline: Deadline, day: datetime) -> bool:
    return WEEK[day.astimezone(_zone(settings, deadline)).weekday()] in deadline.days


async def must_have(settings: Settings, fleet: Fleet, deployment: Deployment, dag_id: str) -> bool:
    """Whether this deployment should report that the DAG of a deadline does not exist.

    A deadline for several deployments needs the DAG in only one of them. If none has it, the first says so.
    """
    for deadline in (each for each in settings.alerts.deadlines if each.dag == dag_id):
        names = settings.deployments_among(deadline.deployments)
        names.sort(key=lambda name: settings.deployments[name].mode != "alert")
        if names[:1] == [deployment.name]:
            reads = (fleet.named(name).reader.read(GetDag(dag_id)) for name in names[1:])
            answers = await asyncio.gather(*reads, return_exceptions=True)
            if all(isinstance(each, Unreadable) and each.reason == "missing" for each in answers):
                return True
    return False
