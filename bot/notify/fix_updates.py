"""Says in an alert's thread that a fix was applied to what it reports, wherever that fix was asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from bot.core.blocks import Message
from bot.core.ports import Place
from bot.core.text import Text, person, say
from bot.fixes import own_failures, store
from bot.fixes.model import FixRequest, RequestState, Step
from bot.incidents.lifecycle import recheck_job
from bot.incidents.redaction import Redactor
from bot.incidents.tables import PENDING, Receiver, locked, occurrences, receivers
from bot.notify.notifier import ALERT, entry_key, reply
from bot.store.database import Database, Transaction
from bot.store.jobs import Job, Jobs
from bot.store.outbox import Entry, Outbox, outbox
from bot.store.schema import fetch

FIX_UPDATE_JOB = "incident-fix"

_STATES: dict[RequestState, tuple[str, str]] = {
    "running": ("⏳", "under way"),
    "paused": ("⏸️", "paused"),
    "stopped": ("🛑", "stopped after a failure"),
    "cancelled": ("🚫", "cancelled"),
    "worked": ("✅", "done"),
    "failed": ("❌", "it did not work"),
    "unknown": ("❓", "outcome unknown"),
}


@dataclass(frozen=True)
class _Affected:
    incident_id: int
    subject: str
    dag_id: str
    run_id: str | None


@dataclass(frozen=True)
class FixUpdates:
    database: Database
    jobs: Jobs
    outbox: Outbox
    redactor: Redactor

    async def schedule(self, transaction: Transaction, request: FixRequest) -> None:
        await self.jobs.schedule(transaction, FIX_UPDATE_JOB, request.token)

    async def post(self, job: Job) -> None:
        async with self.database.transaction() as transaction:
            request = await store.get_request(transaction, job.key)
            steps = await store.steps_of(transaction, request) if request else []
        if request is None or request.state not in _STATES:
            return
        for deployment in {step.deployment for step in steps}:
            async with locked(self.database, deployment) as transaction:
                its = [step for step in steps if step.deployment == deployment]
                await self._post_in(
                    transaction, deployment, request, await _affected_by(transaction, request, its)
                )

    async def _post_in(
        self, transaction: Transaction, deployment: str, request: FixRequest, affected: Sequence[_Affected]
    ) -> None:
        if request.ended_at:  # a run that stays red gives the poll no reason to look
            for dag_id in {row.dag_id for row in affected}:
                await self.jobs.schedule(transaction, recheck_job(deployment), dag_id)
        concerned = {(row.incident_id, row.subject) for row in affected}
        query = receivers.select().filter_by(mode="alert", told=True).order_by(receivers.c.id)
        by_alert: dict[tuple[int, str], list[Receiver]] = {}
        for row in await fetch(
            transaction, Receiver, query.where(receivers.c.incident_id.in_({each for each, _ in concerned}))
        ):
            if (row.incident_id, row.subject) in concerned:
                by_alert.setdefault((row.incident_id, row.channel), []).append(row)
        for rows in by_alert.values():
            if await _thread_of(transaction, rows[0]) != request.place:  # else the fix's own message is there
                names = await self.redactor.names(transaction, deployment, rows)
                await reply(self.outbox, transaction, rows[0], f"fix/{request.id}", _message(request, names))


async def _affected_by(
    transaction: Transaction, request: FixRequest, steps: Sequence[Step]
) -> list[_Affected]:
    """What was wrong, when the fix was confirmed, in the runs or DAGs that its steps act on."""
    column = occurrences.c
    rows = await fetch(
        transaction,
        _Affected,
        sa.select(column.incident_id, column.subject, column.dag_id, column.run_id)
        .filter_by(deployment=steps[0].deployment)
        .where(
            column.dag_id.in_({step.fix.dag_id for step in steps}), column.filed_at <= request.confirmed_at
        )
        .where(column.state.in_(PENDING) | (column.ended_at >= request.confirmed_at))
        .distinct(),
    )
    # A new run has an id of its own, but is started to fix the DAG.
    aims = {(s.fix.dag_id, None if own_failures.starts_run(request.fix) else s.fix.run_id) for s in steps}
    return [row for row in rows if not row.run_id or {(row.dag_id, row.run_id), (row.dag_id, None)} & aims]


async def _thread_of(transaction: Transaction, receiver: Receiver) -> Place | None:
    key = entry_key(receiver.incident_id, receiver.channel)
    entries = await fetch(transaction, Entry, outbox.select().filter_by(kind=ALERT, key=key))
    return next((Place(each.posted.channel, each.posted.message_id) for each in entries if each.posted), None)


def _message(request: FixRequest, names: Text) -> Message:
    """Names only this channel's subjects, as a bulk retry may reach those of other teams too."""
    icon, state = _STATES[request.state]
    fix = request.fix.remedy.replace("-", " ").capitalize()
    who = person(request.confirmed_by or "")
    return Message(say("{} *{}* on {}, confirmed by {}: {}.", icon, fix, names, who, state))
