"""The one summary of what was already wrong when the bot first saw a deployment."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from bot.core.blocks import Message
from bot.core.clock import Clock
from bot.core.ports import Place
from bot.core.text import counted, say
from bot.deployments.fleet import Fleet
from bot.incidents.redaction import Redactor
from bot.incidents.silences import active_silences
from bot.incidents.tables import failures, incidents, occurrences, receivers
from bot.incidents.view import IncidentView, views_where
from bot.notify.lists import Lists, section
from bot.notify.notifier import STARTUP_SUMMARY, SUMMARY_DELAY
from bot.store.database import Database, Transaction
from bot.store.jobs import Job
from bot.store.outbox import Outbox, outbox


@dataclass(frozen=True)
class StartupSummary:
    clock: Clock
    database: Database
    outbox: Outbox
    fleet: Fleet
    lists: Lists
    redactor: Redactor

    async def post(self, job: Job) -> datetime | None:
        deployment = job.key
        async with self.database.transaction() as transaction:
            if await transaction.scalar(
                sa.select(failures.c.key).filter_by(deployment=deployment, inherited=True)
            ):
                return self.clock() + SUMMARY_DELAY
            channels = (
                sa.select(receivers.c.channel).join(incidents).where(*_inherited(deployment)).distinct()
            )
            for channel in list(await transaction.scalars(channels)):
                key = f"{deployment}/{channel}"
                was_shown = await transaction.scalar(
                    sa.select(outbox.c.id).filter_by(kind=STARTUP_SUMMARY, key=key)
                )
                if was_shown or any(view.open for view in await self._views(transaction, key)):
                    await self.outbox.show(transaction, STARTUP_SUMMARY, key, Place(channel))
        return None

    async def render(self, key: str, channel: str) -> Message | None:
        deployment = self.fleet.find(key.partition("/")[0])
        if deployment is None:
            return None
        async with self.database.transaction() as transaction:
            views = await self._views(transaction, key)
        views = await (await self.redactor.for_channel(channel)).views(views)
        name = deployment.name if deployment.qualify("") else "Airflow"
        wrong, owed = self.lists.open_lines(views), self.lists.owed_lines(views)
        state = counted(len(wrong), "thing was", "things were") + " already wrong"
        return Message(
            say("👋 *I now watch {}.* {}.", name, state if wrong else "What was already wrong is over"),
            (
                *section("Still open", wrong),
                *section("Recovered, but still owed", owed, most=5),
                *(self.lists.how_to_open(views) if wrong or owed else []),
            ),
        )

    async def _views(self, transaction: Transaction, key: str) -> list[IncidentView]:
        deployment, _, channel = key.partition("/")
        silences = await active_silences(transaction, self.clock())
        found = await views_where(transaction, *_inherited(deployment), receivers.c.channel == channel)
        return [
            view
            for view in found
            if not all(silences.is_muted(deployment, row.subject, row.dag_id) for row in view.receivers)
        ]


def _inherited(deployment: str) -> tuple[sa.ColumnElement[bool], ...]:
    """Those that have since had an alert of their own stay listed, so that the count stays true."""
    from_before = sa.exists().where(
        occurrences.c.incident_id == receivers.c.incident_id,
        occurrences.c.subject == receivers.c.subject,
        occurrences.c.inherited,
    )
    return (
        incidents.c.deployment == deployment,
        from_before,
        receivers.c.mode == "alert",
    )
