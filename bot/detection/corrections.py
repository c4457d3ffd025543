"""Diagnoses a failure again when its log was not final or a source did not answer, and corrects the alert."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.queries import GetLog
from bot.core.clock import Clock
from bot.core.text import say
from bot.deployments.fleet import Deployment, Fleet
from bot.detection.failures import FIRST_REREAD_AFTER, Failure, stored_failure
from bot.detection.fallback import contained
from bot.detection.triage import diagnose_failure
from bot.diagnosis.causes import UNKNOWN
from bot.evidence.query import Unreadable
from bot.incidents.alert import Alert
from bot.incidents.dag_metadata import DagCache
from bot.incidents.lifecycle import Filing, Lifecycle, free_keys
from bot.incidents.tables import Occurrence, get_incident, incidents, occurrences, receivers
from bot.notify.notifier import Notifier
from bot.store.database import Database, Transaction
from bot.store.jobs import Job
from bot.store.schema import fetch, update

GIVE_UP_AFTER = timedelta(hours=1)


@dataclass(frozen=True)
class Corrections:
    clock: Clock
    database: Database
    fleet: Fleet
    dags: DagCache
    lifecycle: Lifecycle
    notifier: Notifier

    async def reread(self, job: Job) -> datetime | None:
        payload = job.payload
        if (deployment := self.fleet.find(payload["deployment"])) is None:
            return None
        failed = stored_failure.validate_python(payload["failed"])
        happened_at = datetime.fromisoformat(payload["happened_at"])
        alert = await diagnose_failure(
            deployment, Failure(failed, happened_at, payload["inherited"], payload["key"])
        )
        age = self.clock() - job.created_at
        is_last = age >= GIVE_UP_AFTER
        with contained("correcting"):
            await self._correct(deployment, alert, is_final=is_last or not alert.finding.log_pending)
            is_last = is_last or not alert.finding.log_pending
        return None if is_last else self.clock() + max(age, FIRST_REREAD_AFTER)

    async def _correct(self, deployment: Deployment, alert: Alert, *, is_final: bool) -> None:
        await self.lifecycle.file(deployment, [alert])  # changes nothing, unless filing failed before
        dags = await self.dags.get(deployment, [alert.subject])
        stored = occurrences.select().filter_by(
            deployment=deployment.name, key=alert.key, happened_at=alert.happened_at
        )
        async with self.database.transaction() as transaction:
            filing = await self.lifecycle.begin_filing(transaction, deployment.name, dags)
            old = next(iter(await fetch(transaction, Occurrence, stored)), None)
            if old is None or not _says_more(alert, old, is_final=is_final):
                return
            if old.state not in ("open", "ignored"):
                await self._reword(transaction, old, alert)
                return
            await free_keys(transaction, old.deployment, [old.key])
            await update(transaction, old, own_key=None, run_key=None, shared_key=None, change_key=None)
            alert = replace(alert, inherited=old.inherited)
            if await self._keeps_its_incident(filing, old, alert):
                await self._retitle(transaction, old, alert)
                alert = replace(alert, incident_id=old.incident_id)
            await filing.add(alert)
            await filing.write()
            (new,) = await fetch(transaction, Occurrence, stored)
            await self._retire(transaction, old, new, _newly_read(alert))
            await filing.notify()

    async def _reword(self, transaction: Transaction, old: Occurrence, alert: Alert) -> None:
        """It is over, so only the record and the message change."""
        await update(transaction, old, **self.lifecycle.diagnosis_columns(alert), basis="read")
        if not await _has_others(transaction, old):
            await self._retitle(transaction, old, alert)
        await self.lifecycle.refresh(transaction, [old.incident_id])

    async def _retitle(self, transaction: Transaction, old: Occurrence, alert: Alert) -> None:
        its = incidents.update().filter_by(id=old.incident_id)
        await transaction.execute(its.values(self.lifecycle.incident_columns(alert)))

    async def _keeps_its_incident(self, filing: Filing, old: Occurrence, alert: Alert) -> bool:
        """Unless another incident has the same fault, or its own also holds a different one."""
        keys, grouping, column = self.lifecycle.group_keys(alert), filing.grouping, occurrences.c
        if not old.incident_id or await grouping.repeated_in(keys) or await grouping.related_to(keys):
            return False
        is_different = (column.subject != old.subject) | (column.cause != old.cause)
        if old.cause != UNKNOWN:
            is_different |= column.basis == "read"
        return not await _has_others(filing.transaction, old, is_different)

    async def _retire(
        self, transaction: Transaction, old: Occurrence, new: Occurrence, newly_read: str
    ) -> None:
        """Removes the old occurrence, or closes it if its message must say where the failure went."""
        has_moved = old.incident_id and new.incident_id != old.incident_id
        if old.incident_id and new.incident_id:
            # The map indexes that were presumed from its log follow it.
            await transaction.execute(
                occurrences.update()
                .filter_by(incident_id=old.incident_id, basis="presumed", dag_id=old.dag_id)
                .filter_by(run_id=old.run_id, task_id=old.task_id, try_number=old.try_number)
                .values(incident_id=new.incident_id, cause=new.cause, severity=new.severity)
            )
        if has_moved and await _is_alone_in_a_message(transaction, old):
            moved_to = new.incident_id and str(new.incident_id)
            await update(
                transaction, old, state="done", ending="corrected", ended_by=moved_to, ended_at=self.clock()
            )
        else:
            await transaction.execute(occurrences.delete().filter_by(id=old.id))
        if has_moved:
            await self.lifecycle.refresh(transaction, [old.incident_id])
        elif old.incident_id and new.cause != old.cause:
            text = say("I have now read {}, and corrected the alert above.", newly_read)
            incident = await get_incident(transaction, old.incident_id)
            await self.notifier.call_out(
                transaction, incident, f"corrected/{new.cause}", text, about=[old.subject]
            )


def _newly_read(alert: Alert) -> str:
    sources = alert.evidence.rule_config.sources if alert.evidence else ()
    is_from_a_source = alert.evidence and any(query.source in sources for query in alert.evidence.answers)
    return "more about it" if is_from_a_source else "its log"


def _says_more(alert: Alert, old: Occurrence, *, is_final: bool) -> bool:
    """A log that has since become unreadable, as when its run is deleted, takes no known cause away."""
    if alert.cause != UNKNOWN:
        return is_final or alert.cause != old.cause
    answers = alert.evidence.answers.items() if alert.evidence else ()
    has_log = any(
        isinstance(query, GetLog) and not isinstance(answer, Unreadable) for query, answer in answers
    )
    return is_final and (has_log or (old.cause == UNKNOWN and alert.evidence is not None))


def _others(old: Occurrence) -> sa.ColumnElement[bool]:
    return (occurrences.c.incident_id == old.incident_id) & (occurrences.c.id != old.id)


async def _has_others(transaction: Transaction, old: Occurrence, *which: sa.ColumnElement[bool]) -> bool:
    return bool(await transaction.scalar(sa.select(sa.exists().where(_others(old), *which))))


async def _is_alone_in_a_message(transaction: Transaction, old: Occurrence) -> bool:
    remaining = sa.select(occurrences.c.subject).where(_others(old))
    its = sa.select(receivers.c.channel, receivers.c.mode).filter_by(incident_id=old.incident_id)
    emptied = sa.except_(its.filter_by(subject=old.subject), its.where(receivers.c.subject.in_(remaining)))
    return (await transaction.execute(emptied)).first() is not None
