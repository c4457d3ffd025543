"""Tracks the DAGs that were paused through the bot until they are unpaused, and posts reminders."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.airflow.queries import GetDag
from bot.core.blocks import Buttons, Message, Paragraph
from bot.core.ports import Place
from bot.core.text import Text, person, say
from bot.diagnosis.findings import Fix
from bot.fixes.buttons import fix_button
from bot.fixes.context import FixContexts
from bot.fixes.store import FixStore
from bot.fixes.tables import Stored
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


def pause_job(deployment: str) -> str:
    return f"{WATCH_JOB}:{deployment.lower()}"


async def paused_dags(transaction: Transaction, **key: str) -> list[PausedDag]:
    """Oldest first. One that was unpaused in Airflow stays listed for up to five minutes."""
    rows = await transaction.execute(pauses.select().filter_by(**key).order_by(pauses.c.since))
    return [PausedDag(*row) for row in rows]


async def track(store: FixStore, transaction: Transaction, pause: PausedDag) -> None:
    await forget(transaction, pause.deployment, pause.dag_id)
    await transaction.execute(pauses.insert().values(vars(pause)))
    key = json.dumps({"deployment": pause.deployment, "dag_id": pause.dag_id})
    await store.jobs.schedule(transaction, pause_job(pause.deployment), key, due=pause.since + WATCH_EVERY)


async def forget(transaction: Transaction, deployment: str, dag_id: str | None) -> None:
    await transaction.execute(pauses.delete().filter_by(deployment=deployment, dag_id=dag_id))


@dataclass(frozen=True)
class PauseWatcher:
    store: FixStore
    contexts: FixContexts

    async def check(self, job: Job) -> datetime | None:
        """A paused DAG's job: forgets it once it is unpaused, and posts its reminder when that is due."""
        key = json.loads(job.key)
        async with self.store.transaction() as transaction:
            found = await paused_dags(transaction, **key)
        if not found:
            return None
        pause, now = found[0], self.store.clock()
        context = self.contexts.new(pause.deployment)
        dag = await context.find(GetDag(pause.dag_id), "the paused DAG")
        same_pause = {**key, "since": pause.since}
        async with self.store.transaction() as transaction:
            if not (dag and dag.is_paused):
                await transaction.execute(pauses.delete().filter_by(**same_pause))
                return None
            if pause.remind_at and pause.remind_at <= now:
                reminder = _reminder(pause, context.name(pause.dag_id), now)
                entry = f"{WATCH_JOB}/{job.key}/{pause.since}"
                await self.store.outbox.say(transaction, entry, pause.place, reminder)
                await transaction.execute(pauses.update().filter_by(**same_pause).values(remind_at=None))
        return now + WATCH_EVERY


def _reminder(pause: PausedDag, name: Text, now: datetime) -> Message:
    unpause = fix_button("Unpause DAG", pause.deployment, Fix(remedy="unpause", dag_id=pause.dag_id))
    reason = (Paragraph(say("The reason was: “{}”", pause.reason)),) if pause.reason else ()
    headline = say("⏰ {}, {} is still paused, after {}.", person(pause.by), name, now - pause.since)
    return Message(headline, (*reason, Buttons((unpause,))))
