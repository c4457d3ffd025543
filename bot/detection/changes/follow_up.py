"""Diagnoses an open failure again after its code or connection has changed, and tells its thread."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from bot.airflow.model import Edit
from bot.airflow.queries import GetTaskInstance
from bot.core.text import say
from bot.deployments.fleet import Fleet
from bot.detection.failures import Failure
from bot.detection.reading import read_or_retry
from bot.detection.triage import diagnose_failure
from bot.diagnosis.findings import Change, Finding
from bot.incidents.alert import stored_finding
from bot.incidents.lifecycle import Lifecycle
from bot.incidents.redaction import Redactor
from bot.incidents.tables import Occurrence, get_incident, locked, occurrences
from bot.notify.notifier import Notifier
from bot.store.database import Database, Transaction
from bot.store.jobs import Job, Jobs
from bot.store.schema import fetch, update

FOLLOW_UP_JOB = "follow-up"
MOST_INCIDENTS = 20  # for one change


async def schedule_follow_ups(
    jobs: Jobs,
    transaction: Transaction,
    deployment: str,
    dag_ids: Collection[str],
    edits: Sequence[Edit] = (),
) -> None:
    """For the failures that an alert may show: each incident's first and latest among these DAGs."""
    if not dag_ids:
        return
    column = occurrences.c
    ends = await transaction.execute(
        sa.select(sa.func.min(column.id), sa.func.max(column.id))
        .filter_by(deployment=deployment, kind="failure", state="open", basis="read")
        .where(column.dag_id.in_(dag_ids), column.task_id.is_not(None))
        .group_by(column.incident_id)
        .order_by(column.incident_id.desc())
        .limit(MOST_INCIDENTS)
    )
    chosen = occurrences.select().where(column.id.in_({each for pair in ends for each in pair}))
    for row in await fetch(transaction, Occurrence, chosen.order_by(column.id)):
        if not edits or any(_may_matter(edit, row) for edit in edits):
            await jobs.schedule(transaction, FOLLOW_UP_JOB, str(row.id))


def _may_matter(edit: Edit, row: Occurrence) -> bool:
    """Scripts set variables all day, so one counts only if the failure is known to involve a variable."""
    finding = stored_finding.validate_python(row.finding)
    kinds = {
        "connection",
        finding.thing and finding.thing.kind,
        *(e.kind for e in finding.changes if e.related),
    }
    return edit.when > row.happened_at and edit.kind in kinds


@dataclass(frozen=True)
class FollowUp:
    database: Database
    fleet: Fleet
    lifecycle: Lifecycle
    notifier: Notifier
    redactor: Redactor

    async def run(self, job: Job) -> datetime | None:
        still_open = occurrences.select().filter_by(id=int(job.key), state="open")
        async with self.database.transaction() as transaction:
            row = next(iter(await fetch(transaction, Occurrence, still_open)), None)
        deployment = row and self.fleet.find(row.deployment)
        if not (row and deployment and row.dag_id and row.run_id and row.task_id):
            return None
        task = await read_or_retry(
            deployment, GetTaskInstance(row.dag_id, row.run_id, row.task_id, row.map_index)
        )
        if task is None or (task.state, task.try_number) != ("failed", row.try_number):
            return None
        alert = await diagnose_failure(deployment, Failure(task, row.happened_at))
        if alert.evidence is None or alert.cause != row.cause:  # a lost log must not take the cause away
            return None
        async with locked(self.database, row.deployment) as transaction:
            for old in await fetch(transaction, Occurrence, still_open):
                await update(transaction, old, **self.lifecycle.diagnosis_columns(alert))
                await self.lifecycle.refresh(transaction, [old.incident_id])
                told = {each.key for each in _mends(stored_finding.validate_python(old.finding))}
                for change in _mends(alert.finding):
                    if change.key not in told:
                        await self._tell(transaction, old, change)
        return None

    async def _tell(self, transaction: Transaction, row: Occurrence, change: Change) -> None:
        assert row.incident_id
        what = change.summary.without_detail()
        if await self.redactor.hidden_subjects(transaction, row.deployment, [row]):
            what = say("its code or settings changed")
        offer = "A retry on the new code may work." if change.kind == "code" else "A retry may now work."
        text = say("🔧 Since the failure, {}. {}", what, offer)
        incident = await get_incident(transaction, row.incident_id)
        await self.notifier.note(transaction, incident, f"changed/{change.key}", text, about=[row.subject])


def _mends(finding: Finding) -> list[Change]:
    return [each for each in finding.changes if each.after and each.related]
