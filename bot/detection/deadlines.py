"""Turns the deadlines that have passed into candidates for an alert."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from bot.airflow.model import Dag, Run
from bot.airflow.queries import GetDag
from bot.deployments.fleet import Deployment, Fleet
from bot.detection.candidates import Candidate
from bot.diagnosis.outcomes.deadlines import Due, deadlines_in, due_of_dags, due_of_run
from bot.evidence.query import Unreadable
from bot.incidents.routing import DagMetadata
from bot.settings.alerts import AlertSettings
from bot.settings.model import Settings


def passed_deadlines(
    settings: AlertSettings, deployment: str, dags: Sequence[Dag], now: datetime
) -> Iterator[tuple[datetime, Candidate]]:
    return ((due.at, _candidate(due, now)) for due in due_of_dags(settings, deployment, dags, now))


def late_runs(
    settings: AlertSettings,
    deployment: str,
    runs: Sequence[Run],
    dags: Mapping[str, DagMetadata],
    now: datetime,
) -> Iterator[Candidate]:
    """Of runs that are active, failed, marked or skipped tasks, those to check. No other costs a request."""
    for run in runs if any(each.within for each in deadlines_in(settings, deployment)) else ():
        dag = dags[run.dag_id]
        for due in due_of_run(settings, deployment, run, dag.tags, dag.owners, now):
            yield _candidate(due, now)


def times_in(key: str) -> tuple[datetime, datetime | None]:
    """A candidate's deadline, and when its run fell due if the deadline follows the schedule."""
    due, _, run_due = key.partition(" ")
    return datetime.fromisoformat(due), datetime.fromisoformat(run_due) if run_due else None


def _candidate(due: Due, now: datetime) -> Candidate:
    key = " ".join(each.isoformat() for each in (due.at, due.run_due) if each)
    return Candidate("deadline", due.dag_id, key, wait=max(due.at - now, timedelta()))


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
