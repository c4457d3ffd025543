"""Says in an alert's thread that a fix was applied to its trouble, wherever that fix was asked for."""

from collections.abc import Sequence

import sqlalchemy as sa

from bot.core.blocks import Message
from bot.core.ports import Place
from bot.core.text import Text, person, say
from bot.detection.rechecks import schedule_recheck
from bot.fixes import store
from bot.fixes.model import Order, OrderState, Step
from bot.incidents.lifecycle import lock_incidents
from bot.incidents.tables import Row, audiences, occurrences
from bot.notify.messages import ALERT, entry_key
from bot.notify.notifier import names_in_a_reply, reply
from bot.notify.outbox.queue import outbox
from bot.runtime import Runtime
from bot.store.database import Transaction
from bot.store.jobs import Job

FIX_NEWS_JOB = "incident-fix"

_STATES: dict[OrderState, tuple[str, str]] = {
    "running": ("⏳", "under way"),
    "paused": ("⏸️", "paused"),
    "stopped": ("🛑", "stopped after a failure"),
    "cancelled": ("🚫", "cancelled"),
    "worked": ("✅", "done"),
    "failed": ("❌", "it did not work"),
    "unknown": ("❓", "outcome unknown"),
}


class FixNews:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        runtime.jobs.register(FIX_NEWS_JOB, self._tell)

    async def schedule(self, transaction: Transaction, order: Order) -> None:
        await self._runtime.jobs.schedule(transaction, FIX_NEWS_JOB, order.token)

    async def _tell(self, job: Job) -> None:
        async with self._runtime.database.transaction() as transaction:
            order = await store.get_order(transaction, job.key)
            steps = await store.steps_of(transaction, order) if order else []
        if order is None or order.state not in _STATES:
            return
        for deployment in {step.deployment for step in steps}:
            async with self._runtime.database.transaction() as transaction:
                await lock_incidents(transaction, deployment)
                its = [step for step in steps if step.deployment == deployment]
                await self._tell_in(transaction, order, await _troubles(transaction, order, its))

    async def _tell_in(self, transaction: Transaction, order: Order, troubles: Sequence[Row]) -> None:
        if order.ended_at:  # a run that stays red gives the poll no reason to look
            for deployment, dag_id in {(row.deployment, row.dag_id) for row in troubles}:
                await schedule_recheck(self._runtime, transaction, deployment, dag_id)
        concerned = {(row.incident_id, row.subject) for row in troubles}
        query = audiences.select().filter_by(mode="alert", told=True).order_by(audiences.c.id)
        by_alert: dict[tuple[int, str], list[Row]] = {}
        for row in await transaction.execute(
            query.where(audiences.c.incident_id.in_({each for each, _ in concerned}))
        ):
            if (row.incident_id, row.subject) in concerned:
                by_alert.setdefault((row.incident_id, row.channel), []).append(row)
        for rows in by_alert.values():
            if await _thread_of(transaction, rows[0]) != order.place:  # else the fix's own message is there
                names = await names_in_a_reply(self._runtime, transaction, troubles[0].deployment, rows)
                await reply(self._runtime, transaction, rows[0], f"fix/{order.id}", _message(order, names))


async def _troubles(transaction: Transaction, order: Order, steps: Sequence[Step]) -> list[Row]:
    """What was wrong, when the order was confirmed, in the runs or DAGs that its steps act on."""
    column = occurrences.c
    rows = await transaction.execute(
        sa.select(column.deployment, column.incident_id, column.subject, column.dag_id, column.run_id)
        .filter_by(deployment=steps[0].deployment)
        .where(column.dag_id.in_({step.fix.dag_id for step in steps}), column.filed_at <= order.confirmed_at)
        .where(column.state.in_(("open", "owed")) | (column.ended_at >= order.confirmed_at))
        .distinct()
    )
    # A new run has an id of its own, but is started to mend the DAG.
    aims = {(s.fix.dag_id, None if order.fix.remedy == "trigger" else s.fix.run_id) for s in steps}
    return [row for row in rows if not row.run_id or {(row.dag_id, row.run_id), (row.dag_id, None)} & aims]


async def _thread_of(transaction: Transaction, audience: Row) -> Place | None:
    key = entry_key(audience.incident_id, audience.channel)
    alert = (await transaction.execute(outbox.select().filter_by(kind=ALERT, key=key))).first()
    return Place(alert.posted_channel, alert.message_id) if alert and alert.message_id else None


def _message(order: Order, names: Text) -> Message:
    """Names only this channel's subjects, as a bulk retry may reach those of other teams too."""
    icon, state = _STATES[order.state]
    fix = order.fix.remedy.replace("-", " ").capitalize()
    who = person(order.confirmed_by or "")
    return Message(say("{} *{}* on {}, confirmed by {}: {}.", icon, fix, names, who, state))
