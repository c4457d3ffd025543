"""The DAGs that people paused through the bot, watched until they are unpaused by any means."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa

from bot.airflow.queries import GetDag
from bot.core.blocks import Buttons, Message, Paragraph
from bot.core.ports import Place
from bot.core.text import person, say
from bot.diagnosis.findings import Fix
from bot.fixes.buttons import fix_button
from bot.fixes.context import FixContexts
from bot.fixes.model import Order
from bot.fixes.store import Stored
from bot.runtime import Runtime
from bot.settings.fields import parse_duration
from bot.store.database import Transaction
from bot.store.jobs import Job
from bot.store.schema import Moment, metadata

WATCH_JOB = "paused-dag"
WATCH_EVERY = timedelta(minutes=5)

pauses = sa.Table(
    "fix_pauses",
    metadata,
    sa.Column("deployment", sa.Text, primary_key=True),
    sa.Column("dag_id", sa.Text, primary_key=True),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("since", Moment, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("place", Stored(Place), nullable=False),
    sa.Column("remind_at", Moment),
)


@dataclass(frozen=True)
class PausedDag:
    deployment: str
    dag_id: str
    by: str
    since: datetime
    reason: str
    place: Place
    remind_at: datetime | None


def install(sites: FixContexts) -> None:
    for deployment in sites.writers:
        sites.runtime.jobs.register(_job_kind(deployment), partial(_watch, sites))


def _job_kind(deployment: str) -> str:
    return f"{WATCH_JOB}:{deployment.lower()}"


async def keep_track(transaction: Transaction, runtime: Runtime, order: Order, fix: Fix) -> None:
    if fix.remedy not in ("pause", "unpause"):
        return
    key = {"deployment": order.deployment, "dag_id": fix.dag_id}
    await transaction.execute(pauses.delete().filter_by(**key))
    if fix.remedy == "pause":
        now, remind = runtime.clock(), fix.arguments.get("remind", "never")
        remind_at = None if remind == "never" else now + parse_duration(remind)
        row = {"by": order.confirmed_by, "reason": fix.arguments.get("reason", ""), "place": order.place}
        await transaction.execute(pauses.insert().values(**key, **row, since=now, remind_at=remind_at))
        await runtime.jobs.schedule(
            transaction, _job_kind(order.deployment), json.dumps(key), due=now + WATCH_EVERY
        )


async def paused_dags(transaction: Transaction, **key: str) -> list[PausedDag]:
    rows = await transaction.execute(pauses.select().filter_by(**key).order_by(pauses.c.since))
    return [PausedDag(*row) for row in rows]


async def _watch(sites: FixContexts, job: Job) -> datetime | None:
    runtime, key = sites.runtime, json.loads(job.key)
    async with runtime.database.transaction() as transaction:
        found = await paused_dags(transaction, **key)
    if not found:
        return None
    pause, now = found[0], runtime.clock()
    site = sites.look_at(pause.deployment)
    dag = await site.find(GetDag(pause.dag_id), "the paused DAG")
    same_pause = {**key, "since": pause.since}
    async with runtime.database.transaction() as transaction:
        if not (dag and dag.is_paused):
            await transaction.execute(pauses.delete().filter_by(**same_pause))
            return None
        if pause.remind_at and pause.remind_at <= now:
            unpause = fix_button("Unpause DAG", pause.deployment, Fix(remedy="unpause", dag_id=pause.dag_id))
            reason = (Paragraph(say("The reason was: “{}”", pause.reason)),) if pause.reason else ()
            headline = say(
                "⏰ {}, {} is still paused, after {}.",
                person(pause.by),
                site.name(pause.dag_id),
                now - pause.since,
            )
            message = Message(headline, (*reason, Buttons((unpause,))))
            await runtime.outbox.say(
                transaction, f"{WATCH_JOB}/{job.key}/{pause.since}", pause.place, message
            )
            await transaction.execute(pauses.update().filter_by(**same_pause).values(remind_at=None))
    return now + WATCH_EVERY
