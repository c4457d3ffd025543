"""Diagnoses queued failures and files them. One job for each deployment, so that logs are sampled once."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa
import structlog

from bot.airflow.model import UNMAPPED, TaskInstance
from bot.airflow.queries import GetRun
from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment, Fleet
from bot.detection import fallback
from bot.detection.failures import Failure, dequeue, schedule_reread, waiting
from bot.detection.fallback import SafeFiler, contained
from bot.detection.sampling import SAMPLE, plan_for
from bot.diagnosis.causes import UNKNOWN
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.rules.failed_task import explain_failure
from bot.diagnosis.rules.failure_in_run import for_an_alert
from bot.diagnosis.runner import RuleRunner
from bot.evidence.answers import Result
from bot.incidents.alert import Alert, Presumption
from bot.incidents.dag_metadata import DagCache
from bot.incidents.grouping import STALE_AFTER, group_keys_of
from bot.incidents.lifecycle import FixHistory, work_of
from bot.incidents.tables import occurrences
from bot.runbooks import Library
from bot.store.database import Database
from bot.store.jobs import Job, Jobs
from bot.store.schema import fetch

BATCH = 500
ROUNDS_BEFORE_FILING_UNREAD = 3
LONGEST_DIAGNOSIS = timedelta(minutes=2)  # less than a job may take, so that the job can still file an alert

log = structlog.get_logger()


@dataclass(frozen=True)
class Triage:
    clock: Clock
    database: Database
    jobs: Jobs
    fleet: Fleet
    library: Library
    dags: DagCache
    filer: SafeFiler
    fixes: FixHistory
    keep_copies: Callable[[Deployment, Evidence], Awaitable[None]]

    async def run(self, job: Job) -> datetime | None:
        """Takes one batch from the deployment's queue."""
        if (deployment := self.fleet.find(job.key)) is None:
            return None
        async with self.database.transaction() as transaction:
            batch = await waiting(transaction, deployment.name, BATCH)
        if not batch:
            return None
        if job.failures < ROUNDS_BEFORE_FILING_UNREAD:
            await self._triage(deployment, batch)
        else:  # something in this batch makes every round fail
            await self._read_later(deployment, batch)
            await self._file(deployment, batch, [_unread(each, fallback.OWN_FAULT) for each in batch])
        return self.clock()

    async def _triage(self, deployment: Deployment, batch: Sequence[Failure]) -> None:
        silenced = await self.dags.silenced_among(deployment, {each.failed.dag_id for each in batch})
        if alerts := [_unread(each) for each in batch if each.failed.dag_id in silenced]:
            await self._file(deployment, batch, alerts)
            return
        async with self.database.transaction() as transaction:
            plan = await plan_for(transaction, deployment.name, batch, self.clock())
            fixed = await self.fixes.fixed_among(
                transaction, deployment.name, {e.failed.dag_id for e in batch}
            )
        async with asyncio.TaskGroup() as group:
            reads = [group.create_task(self._read(deployment, failure)) for failure in plan.to_read]
        alerts = [alert for read in reads if (alert := read.result())]
        presumed = [replace(_alert_of(failure), presumption=like) for failure, like in plan.presumed]
        for alert in (*presumed, *map(_unread, plan.unread)):
            alerts.append(await self._ignored_if_ours(deployment, alert) if alert.dag_id in fixed else alert)
        await self._file(deployment, batch, alerts)

    async def _read(self, deployment: Deployment, failure: Failure) -> Alert | None:
        """Diagnoses and files it. A network error with no host is returned, to join an outage later."""
        alert = await self._ignored_if_ours(deployment, _alert_of(failure))
        if not alert.presumption:
            alert = await diagnose_failure(deployment.in_a_hurry(), failure)
        if alert.finding.log_pending:
            await self._read_later(deployment, [failure])
            alert = await self._presumed_a_repeat(deployment, alert)
        is_held = group_keys_of(self.library, alert.finding).may_follow_an_outage
        if not is_held:
            await self._file(deployment, [failure], [alert])
        with contained("keeping the file that failed"):
            if alert.evidence:
                await self.keep_copies(deployment, alert.evidence)
        return alert if is_held else None

    async def _ignored_if_ours(self, deployment: Deployment, alert: Alert) -> Alert:
        """The bot raises no alert about a task that one of its fixes stopped."""
        with contained("looking for the fix behind a failure"):
            work = replace(work_of(alert), map_index=None)
            async with self.database.transaction() as transaction:
                if await self.fixes.explains(transaction, deployment.name, work, alert.happened_at):
                    return replace(alert, presumption=Presumption(None, alert.cause))
        return alert

    async def _presumed_a_repeat(self, deployment: Deployment, alert: Alert) -> Alert:
        """Until its log arrives, a failure with no cause joins the open incident of its task."""
        if alert.cause != UNKNOWN:
            return alert
        column = occurrences.c
        same_task = (
            sa.select(column.incident_id, column.cause)
            .filter_by(deployment=deployment.name, kind="failure", state="open", basis="read")
            .filter_by(dag_id=alert.dag_id, task_id=alert.task_id)
            .where(column.cause != UNKNOWN, column.filed_at > self.clock() - STALE_AFTER)
        )
        async with self.database.transaction() as transaction:
            found = await fetch(transaction, Presumption, same_task.order_by(column.id.desc()).limit(1))
        return replace(alert, presumption=found[0]) if found else alert

    async def _file(self, deployment: Deployment, batch: Sequence[Failure], alerts: Sequence[Alert]) -> None:
        """Each leaves the queue. One that could not be filed whole is tried again later, on its own."""
        if refused := {each.key for each in await self.filer.file(deployment, alerts)}:
            await self._read_later(deployment, [each for each in batch if each.key in refused])
            async with self.database.transaction() as transaction:
                await dequeue(transaction, deployment.name, refused)

    async def _read_later(self, deployment: Deployment, some: Sequence[Failure]) -> None:
        async with self.database.transaction() as transaction:
            for failure in some[:SAMPLE]:
                await schedule_reread(self.jobs, transaction, deployment.name, failure, self.clock())


async def diagnose(
    deployment: Deployment, question: Callable[[Evidence], Result], otherwise: Callable[[str], Result]
) -> tuple[Result, Evidence | None]:
    """Asks the rules. If that fails, `otherwise` answers, and is given the reason as a clause."""
    try:
        async with asyncio.timeout(LONGEST_DIAGNOSIS.total_seconds()):
            return await deployment.examine(question)
    except (UserError, TimeoutError) as error:
        log.warning("no diagnosis", error=str(error))
        return otherwise("Airflow stopped answering while I looked"), None
    except Exception:
        log.exception("the diagnosis failed")
        return otherwise(fallback.OWN_FAULT), None


async def diagnose_failure(deployment: Deployment, failure: Failure) -> Alert:
    finding, evidence = await diagnose(
        deployment,
        lambda evidence: explain(evidence, failure),
        lambda reason: replace(fallback.failure(failure.failed, reason), log_pending=True),
    )
    if evidence and evidence.awaits_a_source:
        finding = replace(finding, log_pending=True)
    return replace(_alert_of(failure), finding=finding, evidence=evidence)


def explain(evidence: Evidence, failure: Failure) -> Finding:
    if isinstance(failure.failed, TaskInstance):
        task = failure.failed
        return _behind_a_sensor(evidence, task) or for_an_alert(
            evidence, task, explain_failure(evidence, task)
        )
    findings = RuleRunner(evidence).run(failure.failed)
    return findings[0] if findings else fallback.failure(failure.failed, "none of its tasks failed")


def _behind_a_sensor(evidence: Evidence, task: TaskInstance) -> Finding | None:
    """A sensor that gave up on another DAG is explained by what is wrong in that DAG."""
    waits_for_a_dag = task.external_dag_id or "ExternalTask" in task.operator
    run = evidence.get(GetRun(task.dag_id, task.run_id)) if waits_for_a_dag else None
    findings = RuleRunner(evidence).run(run, [task.task_id]) if run else []
    return next((each for each in findings if each.subject.task_id == task.task_id), None)


def _alert_of(failure: Failure, reason: str = fallback.NOT_READ) -> Alert:
    """An alert with no diagnosis yet. `reason` says why it names no cause."""
    failed, task = failure.failed, failure.task
    return Alert(
        key=failure.key,
        kind="failure",
        finding=fallback.failure(failed, reason),
        happened_at=failure.happened_at,
        subject=failed.dag_id,
        dag_id=failed.dag_id,
        run_id=failed.run_id,
        task_id=task.task_id if task else None,
        map_index=task.map_index if task else UNMAPPED,
        try_number=task.try_number if task else None,
        operator=task.operator if task else "",
        inherited=failure.inherited,
    )


def _unread(failure: Failure, reason: str = fallback.NOT_READ) -> Alert:
    return replace(_alert_of(failure, reason), unread=True)
