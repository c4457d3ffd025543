"""Times of day by which a DAG must have succeeded."""

import asyncio
from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bot.airflow.model import Dag, Run
from bot.airflow.queries import GetDag, Unreadable
from bot.core.errors import UserError
from bot.core.text import Text, say
from bot.deployments.fleet import Deployment
from bot.detection.candidates import Candidate
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Subject
from bot.diagnosis.history import due_time
from bot.diagnosis.queries import known_runs, latest_due
from bot.diagnosis.why import why
from bot.notify.daily import latest_passing
from bot.runtime import Runtime
from bot.settings.alerts import WEEK, AlertSettings
from bot.settings.fields import matches_any

CAUSE = "deadline-missed"
DAY = timedelta(days=1)


def passed_deadlines(
    settings: AlertSettings, deployment: str, now: datetime
) -> Iterator[tuple[datetime, Candidate]]:
    """Those of the last day."""
    for deadline in settings.deadlines:
        zone = ZoneInfo(deadline.timezone or settings.timezone)
        due = latest_passing(deadline.by, zone, now)
        applies = not deadline.deployments or matches_any(deployment, deadline.deployments)
        if applies and WEEK[due.astimezone(zone).weekday()] in deadline.days:
            yield due, Candidate("deadline", deadline.dag, due.isoformat())


async def must_have(runtime: Runtime, deployment: Deployment, dag_id: str) -> bool:
    """Whether this deployment should report that the DAG of a deadline does not exist.

    A deadline for several deployments needs the DAG in only one of them. If none has it, the first says so.
    """
    settings = runtime.settings
    for deadline in (each for each in settings.alerts.deadlines if each.dag == dag_id):
        names = settings.deployments_among(deadline.deployments)
        names.sort(key=lambda name: settings.deployments[name].mode != "alert")
        if names[:1] == [deployment.name]:
            reads = (runtime.fleet.named(name).reader.read(GetDag(dag_id)) for name in names[1:])
            answers = await asyncio.gather(*reads, return_exceptions=True)
            if all(isinstance(each, Unreadable) and each.reason == "missing" for each in answers):
                return True
    return False


def explain_deadline(evidence: Evidence, dag_id: str, due: datetime, *, must_exist: bool) -> Finding | None:
    evidence.need(GetDag(dag_id), latest_due(dag_id))
    if evidence.is_missing(GetDag(dag_id)):
        return _no_such_dag(evidence, dag_id, due) if must_exist else None
    dag = evidence.get(GetDag(dag_id))
    if dag and evidence.problem(latest_due(dag_id)):
        raise UserError(f"The runs of {dag_id} cannot be read.")
    runs = [run for run in known_runs(evidence, dag_id) if run.run_type != "backfill"] if dag else []
    last = next((run for run in reversed(runs) if due - DAY < run.run_after < due), None)
    if dag and _is_met(dag, runs, last, due):
        return None
    causes = why(evidence, dag_id).findings
    return Finding(
        cause=CAUSE,
        subject=Subject(kind="dag", dag_id=dag_id, run_id=last.run_id if last else None),
        confidence="high",
        retry="unclear",
        summary=say("it had not succeeded by its deadline, {}", due),
        evidence=(_state(last), *(say("The likely reason: {}.", each.summary) for each in causes[:1])),
        fixes=causes[0].fixes if causes else (),
        since=due,
    )


def _no_such_dag(evidence: Evidence, dag_id: str, due: datetime) -> Finding:
    causes = why(evidence, dag_id).findings
    missing = next((each for each in causes if each.cause == "dag-not-found"), None)
    clues = (
        missing.evidence if missing else [say("The likely reason: {}.", each.summary) for each in causes[:1]]
    )
    return Finding(
        cause="dag-not-found",
        subject=Subject(kind="dag", dag_id=dag_id),
        confidence="high",
        retry="futile",
        summary=say("it has a deadline, but Airflow has no DAG with this id"),
        evidence=(*clues, say("If the id is mistyped, correct it under `alerts.deadlines` in the settings.")),
        since=due,
    )


def _is_met(dag: Dag, runs: list[Run], last: Run | None, due: datetime) -> bool:
    """By the last run that fell due before the deadline, or by any later one."""
    if any(run.state == "success" and run.run_after >= due for run in runs):
        return True
    missing = due_time(dag)
    is_one_missing = missing is not None and last is not None and last.run_after < missing < due
    return last is not None and last.state == "success" and not is_one_missing


def _state(last: Run | None) -> Text:
    if last is None or last.state == "success":
        return say("No run has been created for it.")
    return say(
        "Its run `{}` {}.", last.run_id, "failed" if last.state == "failed" else f"is still {last.state}"
    )
