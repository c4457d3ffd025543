"""Files occurrences into incidents, and ends them. One deployment's changes take turns."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

import sqlalchemy as sa

from bot.airflow.model import UNMAPPED
from bot.deployments.fleet import Deployment
from bot.detection.rechecks import schedule_recheck
from bot.detection.tables import failures
from bot.diagnosis.findings import Fix
from bot.fixes import own_failures
from bot.incidents.alert import Alert
from bot.incidents.dag_metadata import profiles_of
from bot.incidents.filing import Filing, as_stored
from bot.incidents.silences import mutes_in_force
from bot.incidents.tables import Row, audiences, occurrences
from bot.notify.notifier import Notifier
from bot.runtime import Runtime
from bot.store.database import Transaction, lock

FILED_AT_ONCE = 25  # keeps each transaction short
_OF_THE_ENDED = ("id", "incident_id", "kind", "dag_id", "run_id", "task_id", "map_index", "happened_at")

Ending = Literal[
    "rerun",
    "later-run",
    "cleared",
    "deleted",
    "resolved",
    "expected",
    "unexpected",  # an Expected was taken back
    "superseded",
    "corrected",  # `ended_by` is then the number of the incident that it moved to
    "marked-success",
    "marked-failed",
]


async def lock_incidents(transaction: Transaction, deployment: str) -> None:
    await lock(transaction, f"incidents/{deployment}")


class Ledger:
    def __init__(self, runtime: Runtime, notifier: Notifier) -> None:
        self._runtime = runtime
        self._notifier = notifier

    async def file(self, deployment: Deployment, sightings: Sequence[Alert]) -> None:
        """A sighting whose key has been filed before changes nothing."""
        for start in range(0, len(sightings), FILED_AT_ONCE):
            some = sightings[start : start + FILED_AT_ONCE]
            profiles = await profiles_of(self._runtime, deployment, {s.dag_id for s in some if s.dag_id})
            async with self._runtime.database.transaction() as transaction:
                await lock_incidents(transaction, deployment.name)
                mutes = await mutes_in_force(transaction, self._runtime.clock())
                filing = Filing(self._runtime, self._notifier, transaction, deployment.name, mutes)
                fixed = await own_failures.fixed_among(
                    transaction, deployment.name, {s.subject for s in some}
                )
                for position, sighting in enumerate(await _new_among(transaction, deployment.name, some)):
                    to_come = 0 if sighting.kind == "failure" else len(sightings) - start - position
                    is_reported = (
                        sighting.kind == "failure"
                        and sighting.subject in fixed
                        and await own_failures.reports(
                            transaction, deployment.name, _work_of(sighting), sighting.happened_at
                        )
                    )
                    await filing.add(sighting, profiles[sighting.dag_id], to_come, is_reported=is_reported)
                await filing.announce()

    async def reconcile(
        self, deployment: Deployment, scope: str, sightings: Sequence[Alert], *, restate: bool = False
    ) -> None:
        """A check has looked again: file what it sees, and end what it no longer sees."""
        filed = await self.keys_in(deployment, scope)
        new = [each for each in sightings if each.key not in filed]
        await self.file(deployment, new)
        await self.retire(
            deployment, filed - {each.key for each in sightings}, {each.subject for each in new}
        )
        for sighting in sightings:
            if restate and sighting.key in filed:
                await self._restate(deployment, sighting)

    async def keys_in(self, deployment: Deployment, scope: str) -> set[str]:
        query = sa.select(occurrences.c.key).filter_by(deployment=deployment.name, scope=scope)
        async with self._runtime.database.transaction() as transaction:
            return set(await transaction.scalars(query))

    async def retire(self, deployment: Deployment, keys: Collection[str], replaced: Collection[str]) -> None:
        """Subjects among `replaced` have not recovered: they are in trouble of another kind."""
        if keys:
            gone, is_replaced = occurrences.c.key.in_(keys), occurrences.c.subject.in_(replaced)
            async with self._runtime.database.transaction() as transaction:
                await self.clear(transaction, deployment.name, gone & is_replaced, "superseded")
                await self.clear(transaction, deployment.name, gone)

    async def clear(
        self,
        transaction: Transaction,
        deployment: str,
        which: sa.ColumnElement[bool],
        ending: Ending = "cleared",
    ) -> None:
        """These lasting conditions are over. Their keys are freed, so that each can come back."""
        await self.end(transaction, deployment, which, ending)
        freed = occurrences.c.key + "\n#" + sa.cast(occurrences.c.id, sa.Text)
        await transaction.execute(
            occurrences.update().where(which).filter_by(deployment=deployment).values(scope=None, key=freed)
        )

    async def _restate(self, deployment: Deployment, sighting: Alert) -> None:
        """Keeps "it has waited for 20 min" true."""
        finding = as_stored(self._runtime, sighting)
        same = occurrences.update().filter_by(deployment=deployment.name, key=sighting.key, state="open")
        async with self._runtime.database.transaction() as transaction:
            await lock_incidents(transaction, deployment.name)
            changed = same.values(finding=finding).returning(occurrences.c.incident_id)
            if incident_id := await transaction.scalar(changed):
                await self._notifier.refresh(transaction, incident_id)

    async def end(
        self,
        transaction: Transaction,
        deployment: str,
        which: sa.ColumnElement[bool],
        ending: Ending,
        by: str | None = None,
    ) -> None:
        """A later run or a person ends the trouble, but only a rerun or a waiver ends the debt."""
        await lock_incidents(transaction, deployment)
        leaves_debt = ending in ("later-run", "resolved")
        changed = await transaction.execute(
            occurrences.update()
            .where(which, occurrences.c.deployment == deployment)
            .where(occurrences.c.state.in_(("open",) if leaves_debt else ("open", "owed")))
            .values(ending=ending, ended_by=by, ended_at=self._runtime.clock())
            .values(
                state=sa.case((occurrences.c.owes_a_run, "owed"), else_="done") if leaves_debt else "done"
            )
            .returning(*(occurrences.c[name] for name in _OF_THE_ENDED))
        )
        ended = changed.all()
        if ended and ending in ("rerun", "cleared", "marked-success"):
            await _credit_marks(transaction, deployment, ended)
        for incident_id in sorted({row.incident_id for row in ended}):
            await self._notifier.refresh(transaction, incident_id)

    async def take_back_expected(
        self, transaction: Transaction, deployment: str, subject: str, cause: str, by: str
    ) -> None:
        """The runs that Expected wrote off are owed again, and a condition that lasts can be filed anew."""
        column = occurrences.c
        same = (column.subject == subject) & (column.cause == cause)
        await self.clear(transaction, deployment, same & column.scope.is_not(None))
        restored = await transaction.scalars(
            occurrences.update()
            .filter_by(deployment=deployment, ending="expected", owes_a_run=True)
            .where(same)
            .values(state="owed", ending="unexpected", ended_by=by, ended_at=self._runtime.clock())
            .returning(column.incident_id)
        )
        for incident_id in sorted(set(restored)):
            await self._notifier.refresh(transaction, incident_id)
            await schedule_recheck(self._runtime, transaction, deployment, subject)  # it may have been rerun

    async def make_news(self, transaction: Transaction, deployment: str, keys: Collection[str]) -> None:
        """A failure that a callback reports gets an alert, even if the first poll met it first."""
        ours = failures.update().filter_by(deployment=deployment, inherited=True)
        await transaction.execute(ours.where(failures.c.key.in_(keys)).values(inherited=False))
        promoted = await transaction.execute(
            occurrences.update()
            .filter_by(deployment=deployment, inherited=True)
            .where(occurrences.c.key.in_(keys), occurrences.c.incident_id.is_not(None))
            .values(inherited=False)
            .returning(occurrences.c.incident_id, occurrences.c.subject)
        )
        for incident_id, subject in {tuple(row) for row in promoted}:
            await transaction.execute(
                audiences.update().filter_by(incident_id=incident_id, subject=subject).values(inherited=False)
            )
            await self._notifier.refresh(transaction, incident_id, if_over=True)


async def _credit_marks(transaction: Transaction, deployment: str, ended: Sequence[Row]) -> None:
    """Trouble that went away because someone set a state through the bot has not recovered."""
    marks = await own_failures.marks_in(transaction, deployment, {row.dag_id for row in ended if row.run_id})
    for row in ended:
        mark = next((each for each in marks if each.ends(_work_of(row), row.happened_at)), None)
        if mark and (mark.fix.remedy == "mark-success" or row.kind == "stall"):
            ending: Ending = "marked-success" if mark.fix.remedy == "mark-success" else "marked-failed"
            same = occurrences.update().filter_by(id=row.id)
            await transaction.execute(same.values(ending=ending, ended_by=mark.by))


def _work_of(trouble: Alert | Row) -> Fix:
    index = None if trouble.map_index == UNMAPPED else trouble.map_index
    return Fix(
        remedy="", dag_id=trouble.dag_id, run_id=trouble.run_id, task_id=trouble.task_id, map_index=index
    )


async def _new_among(transaction: Transaction, deployment: str, sightings: Sequence[Alert]) -> list[Alert]:
    by_key = {sighting.key: sighting for sighting in sightings}
    dequeued = await transaction.execute(
        failures.delete()
        .where(failures.c.deployment == deployment, failures.c.key.in_(by_key))
        .returning(failures.c.key, failures.c.inherited)
    )
    # A callback may have made it news while its log was being read.
    by_key |= {key: replace(by_key[key], inherited=inherited) for key, inherited in dequeued}
    filed = sa.select(occurrences.c.key).filter_by(deployment=deployment).where(occurrences.c.key.in_(by_key))
    known = set(await transaction.scalars(filed))
    return [sighting for key, sighting in by_key.items() if key not in known]
