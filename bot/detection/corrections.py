"""Diagnoses a failure again when its log was not final, and corrects the alert."""

from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.model import UNMAPPED
from bot.airflow.queries import GetLog, Unreadable
from bot.core.text import say
from bot.deployments.fleet import Deployment
from bot.detection.exhibits import not_checked_in, recording_of
from bot.detection.explaining import diagnosed
from bot.detection.failures import REREAD_JOB, Failure, free_keys, reread_key, stored_failure
from bot.detection.safe_filing import contained
from bot.diagnosis.findings import Fix
from bot.fixes import own_failures
from bot.incidents.alert import Alert, Presumption
from bot.incidents.dag_metadata import profiles_of
from bot.incidents.filing import Filing, as_stored
from bot.incidents.fingerprint import group_keys_of
from bot.incidents.grouping import STALE_AFTER, Grouping
from bot.incidents.lifecycle import Ledger, lock_incidents
from bot.incidents.silences import mutes_in_force
from bot.incidents.tables import Row, audiences, occurrences
from bot.notify.notifier import Notifier, change_incident, incident_row
from bot.runtime import Runtime
from bot.store.database import Transaction
from bot.store.jobs import Job

FIRST_WAIT = timedelta(seconds=20)  # each further wait is as long as all those before it
GIVE_UP_AFTER = timedelta(hours=1)

_NO_KINSHIP = {"own_key": None, "run_key": None, "shared_key": None}


class Corrections:
    def __init__(self, runtime: Runtime, ledger: Ledger) -> None:
        self._runtime = runtime
        self._ledger = ledger
        self._notifier = Notifier(runtime)
        runtime.jobs.register(REREAD_JOB, self._read_again, at_once=2)

    async def schedule(self, transaction: Transaction, deployment: str, failure: Failure) -> None:
        payload = {
            "deployment": deployment,
            "key": failure.key,
            "failed": stored_failure.dump_python(failure.failed, mode="json"),
            "happened_at": failure.happened_at.isoformat(),
            "inherited": failure.inherited,
        }
        due = self._runtime.clock() + FIRST_WAIT
        await self._runtime.jobs.schedule(
            transaction, REREAD_JOB, reread_key(deployment, failure.key), payload, due
        )

    async def until_read(self, deployment: str, failure: Failure, sighting: Alert) -> Alert:
        """Schedules the next read. Meanwhile it counts as a repeat if its task has an open incident."""
        column = occurrences.c
        same_task = (
            sa.select(column.incident_id, column.cause)
            .filter_by(deployment=deployment, kind="failure", state="open", basis="read")
            .filter_by(dag_id=sighting.dag_id, task_id=sighting.task_id)
            .where(column.cause != "unknown", column.filed_at > self._runtime.clock() - STALE_AFTER)
        )
        async with self._runtime.database.transaction() as transaction:
            await self.schedule(transaction, deployment, failure)
            earlier = (await transaction.execute(same_task.order_by(column.id.desc()).limit(1))).first()
        if earlier is None or sighting.cause != "unknown":
            return sighting
        return replace(sighting, presumption=Presumption(earlier.incident_id, earlier.cause))

    async def _read_again(self, job: Job) -> datetime | None:
        runtime, payload = self._runtime, job.payload
        if (deployment := runtime.fleet.find(payload["deployment"])) is None:
            return None
        failed = stored_failure.validate_python(payload["failed"])
        happened_at = datetime.fromisoformat(payload["happened_at"])
        sighting = await diagnosed(
            deployment, Failure(failed, happened_at, payload["inherited"], payload["key"])
        )
        age = runtime.clock() - job.created_at
        is_last = age >= GIVE_UP_AFTER
        with contained("correcting"):
            await self._correct(deployment, sighting, is_final=is_last or not sighting.finding.log_pending)
            is_last = is_last or not sighting.finding.log_pending
        return None if is_last else runtime.clock() + max(age, FIRST_WAIT)

    async def _correct(self, deployment: Deployment, sighting: Alert, *, is_final: bool) -> None:
        runtime, name = self._runtime, deployment.name
        await self._ledger.file(deployment, [sighting])  # changes nothing, unless filing failed before
        profiles = await profiles_of(runtime, deployment, [sighting.subject])
        async with runtime.database.transaction() as transaction:
            await lock_incidents(transaction, name)
            stored = occurrences.select().filter_by(
                deployment=name, key=sighting.key, happened_at=sighting.happened_at
            )
            old = (await transaction.execute(stored)).first()
            if old is None or not _says_more(sighting, old, is_final=is_final):
                return
            change = _Correction(runtime, self._notifier, transaction, old)
            if old.state not in ("open", "ignored"):
                await change.reword(sighting)
                return
            mutes = await mutes_in_force(transaction, runtime.clock())
            filing = Filing(runtime, self._notifier, transaction, name, mutes)
            index = None if old.map_index == UNMAPPED else old.map_index
            work = Fix(remedy="", dag_id=old.dag_id, run_id=old.run_id, task_id=old.task_id, map_index=index)
            is_reported = await own_failures.reports(transaction, name, work, old.happened_at)
            placed = await change.make_room_for(sighting)
            await filing.add(placed, profiles[sighting.subject], 0, is_reported=is_reported)
            await change.replace_with((await transaction.execute(stored)).one())
            await filing.announce()


def _says_more(sighting: Alert, old: Row, *, is_final: bool) -> bool:
    """A log that has since become unreadable, as when its run is deleted, takes no known cause away."""
    if sighting.cause != "unknown":
        return is_final or sighting.cause != old.cause
    answers = sighting.evidence.answers.items() if sighting.evidence else ()
    has_log = any(
        isinstance(query, GetLog) and not isinstance(answer, Unreadable) for query, answer in answers
    )
    return is_final and (has_log or (old.cause == "unknown" and sighting.evidence is not None))


class _Correction:
    """Replaces one occurrence with its better diagnosis, under the deployment's lock."""

    def __init__(self, runtime: Runtime, notifier: Notifier, transaction: Transaction, old: Row) -> None:
        self._runtime = runtime
        self._notifier = notifier
        self._transaction = transaction
        self._old = old
        column = occurrences.c
        self._others = (column.incident_id == old.incident_id) & (column.id != old.id)

    async def reword(self, sighting: Alert) -> None:
        """It is over, so nobody is told: only the record changes."""
        finding, gaps = as_stored(self._runtime, sighting), not_checked_in(sighting.evidence)
        await self._change_old(cause=sighting.cause, finding=finding, not_checked=gaps, basis="read")
        if not await self._exists(self._others):
            await self._retitle(sighting)
        await self._notifier.refresh(self._transaction, self._old.incident_id)

    async def make_room_for(self, sighting: Alert) -> Alert:
        """It joins an incident with the same trouble, or else keeps its own if that holds no other."""
        old, runtime, column = self._old, self._runtime, occurrences.c
        await free_keys(self._transaction, old.deployment, [old.key])
        await self._change_old(**_NO_KINSHIP)
        sighting = replace(sighting, inherited=old.inherited)
        grouping = Grouping(self._transaction, old.deployment, runtime.settings.alerts, runtime.clock())
        if not old.incident_id or await grouping.home_for(group_keys_of(sighting.finding)):
            return sighting
        is_other_trouble = (column.subject != old.subject) | (column.cause != old.cause)
        if old.cause != "unknown":
            is_other_trouble |= column.basis == "read"
        if await self._exists(self._others & is_other_trouble):
            return sighting
        await self._retitle(sighting)
        return replace(sighting, incident_id=old.incident_id)

    async def replace_with(self, new: Row) -> None:
        old, transaction = self._old, self._transaction
        if old.incident_id and new.incident_id:
            # The map indexes for which its log stood.
            await transaction.execute(
                occurrences.update()
                .filter_by(
                    incident_id=old.incident_id, basis="presumed", dag_id=old.dag_id, run_id=old.run_id
                )
                .filter_by(task_id=old.task_id, try_number=old.try_number)
                .values(incident_id=new.incident_id, cause=new.cause, severity=new.severity)
            )
        if (
            old.incident_id
            and new.incident_id != old.incident_id
            and await self._is_all_that_an_alert_shows()
        ):
            moved_to = new.incident_id and str(new.incident_id)
            now = self._runtime.clock()
            await self._change_old(state="done", ending="corrected", ended_by=moved_to, ended_at=now)
        else:
            await transaction.execute(occurrences.delete().filter_by(id=old.id))
        if old.incident_id == new.incident_id and old.incident_id and new.cause != old.cause:
            text = say("I have now read its log, and corrected the alert above.")
            incident = await incident_row(transaction, old.incident_id)
            await self._notifier.call_out(
                transaction, incident, f"corrected/{new.cause}", text, about=[old.subject]
            )
        if old.incident_id and new.incident_id != old.incident_id:
            await self._notifier.refresh(transaction, old.incident_id)

    async def _is_all_that_an_alert_shows(self) -> bool:
        """Such an alert has to stay, to say where the failure went."""
        remaining = sa.select(occurrences.c.subject).where(self._others)
        its = sa.select(audiences.c.channel, audiences.c.mode).filter_by(incident_id=self._old.incident_id)
        emptied = sa.except_(
            its.filter_by(subject=self._old.subject), its.where(audiences.c.subject.in_(remaining))
        )
        return (await self._transaction.execute(emptied)).first() is not None

    async def _retitle(self, sighting: Alert) -> None:
        await change_incident(
            self._transaction,
            self._old.incident_id,
            cause=sighting.cause,
            kind_key=group_keys_of(sighting.finding).kind,
            evidence=recording_of(self._runtime, sighting),
        )

    async def _change_old(self, **values: object) -> None:
        await self._transaction.execute(occurrences.update().filter_by(id=self._old.id).values(values))

    async def _exists(self, which: sa.ColumnElement[bool]) -> bool:
        return bool(await self._transaction.scalar(sa.select(sa.exists().where(which))))
