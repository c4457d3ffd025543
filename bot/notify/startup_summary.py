"""The one summary of what was already wrong when the bot first saw a deployment."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.access.redaction import Screen
from bot.core.blocks import Message, Note
from bot.core.ports import Place
from bot.core.text import counted, say
from bot.detection.tables import failures
from bot.incidents.silences import mutes_in_force
from bot.incidents.tables import audiences, incidents, occurrences
from bot.incidents.view import IncidentView, tallies_where
from bot.notify.lists import how_to_open, open_lines, owed_lines, section
from bot.notify.outbox.queue import outbox
from bot.runtime import Runtime
from bot.store.database import Transaction
from bot.store.jobs import Job

FIRST_LOOK = "first-look"
SETTLING = timedelta(seconds=10)  # for the checks that tell which old failures are over already


async def schedule_first_look(runtime: Runtime, transaction: Transaction, deployment: str) -> None:
    await runtime.jobs.schedule(transaction, FIRST_LOOK, deployment, due=runtime.clock() + SETTLING)


class StartupSummary:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        runtime.jobs.register(FIRST_LOOK, self._show)
        runtime.outbox.register(FIRST_LOOK, self._draw)

    async def _show(self, job: Job) -> datetime | None:
        runtime, deployment = self._runtime, job.key
        async with runtime.database.transaction() as transaction:
            if await transaction.scalar(
                sa.select(failures.c.key).filter_by(deployment=deployment, inherited=True)
            ):
                return runtime.clock() + SETTLING
            channels = (
                sa.select(audiences.c.channel).join(incidents).where(*_inherited(deployment)).distinct()
            )
            for channel in list(await transaction.scalars(channels)):
                key = f"{deployment}/{channel}"
                was_shown = await transaction.scalar(
                    sa.select(outbox.c.id).filter_by(kind=FIRST_LOOK, key=key)
                )
                if was_shown or any(tally.open for tally in await self._tallies(transaction, key)):
                    await runtime.outbox.show(transaction, FIRST_LOOK, key, Place(channel))
        return None

    async def _draw(self, key: str, channel: str) -> Message | None:
        runtime = self._runtime
        deployment = runtime.fleet.find(key.partition("/")[0])
        if deployment is None:
            return None
        async with runtime.database.transaction() as transaction:
            tallies = await self._tallies(transaction, key)
        tallies = await (await Screen.of_channel(runtime, channel)).tallies(tallies)
        name = deployment.name if deployment.qualify("") else "Airflow"
        wrong, owed = open_lines(runtime, tallies), owed_lines(runtime, tallies)
        state = counted(len(wrong), "thing was", "things were") + " already wrong"
        return Message(
            say("👋 *I now watch {}.* {}.", name, state if wrong else "What was already wrong is over"),
            (
                *section("Still open", wrong),
                *section("Recovered, but still owed", owed, most=5),
                *([Note(how_to_open(runtime, tallies))] if wrong or owed else []),
            ),
        )

    async def _tallies(self, transaction: Transaction, key: str) -> list[IncidentView]:
        deployment, _, channel = key.partition("/")
        mutes = await mutes_in_force(transaction, self._runtime.clock())
        found = await tallies_where(transaction, *_inherited(deployment), audiences.c.channel == channel)
        return [
            tally
            for tally in found
            if not all(mutes.muting(deployment, row.subject, row.dag_id) for row in tally.audience)
        ]


def _inherited(deployment: str) -> tuple[sa.ColumnElement[bool], ...]:
    """Those that have since had an alert of their own stay listed, so that the count stays true."""
    from_before = sa.exists().where(
        occurrences.c.incident_id == audiences.c.incident_id,
        occurrences.c.subject == audiences.c.subject,
        occurrences.c.inherited,
    )
    return (
        incidents.c.deployment == deployment,
        from_before,
        audiences.c.mode == "alert",
    )
