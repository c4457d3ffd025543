"""Tells the right channels and webhooks of trouble that was filed while its DAG's tags could not be read."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.incidents.dag_metadata import profiles_of
from bot.incidents.lifecycle import lock_incidents
from bot.incidents.tables import audiences, occurrences
from bot.notify.notifier import Notifier
from bot.notify.receivers import REROUTE_JOB, add_audience
from bot.notify.routing import destinations, trouble_of
from bot.runtime import Runtime
from bot.store.jobs import Job

SHORTEST_WAIT = timedelta(seconds=15)
LONGEST_WAIT = timedelta(minutes=15)


class Rerouting:
    def __init__(self, runtime: Runtime, notifier: Notifier) -> None:
        self._runtime = runtime
        self._notifier = notifier
        runtime.jobs.register(REROUTE_JOB, self._reroute)

    async def _reroute(self, job: Job) -> datetime | None:
        runtime, settings = self._runtime, self._runtime.settings
        name, _, dag_id = job.key.partition("/")
        if (deployment := runtime.fleet.find(name)) is None:
            return None
        profile = (await profiles_of(runtime, deployment, [dag_id]))[dag_id]
        column = occurrences.c
        is_news = sa.exists().where(
            audiences.c.incident_id == column.incident_id,
            audiences.c.subject == column.subject,
            ~audiences.c.inherited,
        )
        still_open = (
            occurrences.select()
            .with_only_columns(
                column.incident_id, column.subject, column.dag_id, column.cause, (~is_news).label("inherited")
            )
            .filter_by(deployment=name, dag_id=dag_id, state="open")
            .distinct()
        )
        async with runtime.database.transaction() as transaction:
            await lock_incidents(transaction, name)
            rows = (await transaction.execute(still_open)).all()
            if rows and not profile.is_known:
                age = runtime.clock() - job.created_at
                return runtime.clock() + min(max(age / 4, SHORTEST_WAIT), LONGEST_WAIT)
            heard = [
                (row, each)
                for row in rows
                for each in destinations(
                    settings, trouble_of(settings, runtime.library, name, profile, row.cause)
                )
                if each.mode != "off" and each.channel
            ]
            # A channel that was right after all gets its log text back, unless its route says otherwise.
            for row, each in heard:
                same = {"incident_id": row.incident_id, "subject": row.subject, "channel": each.channel}
                await transaction.execute(audiences.update().filter_by(**same).values(log_text=None))
            for row, each in heard:
                await add_audience(transaction, row.incident_id, row, each)
            for incident_id in sorted({row.incident_id for row in rows}):
                await self._notifier.refresh(transaction, incident_id)
        return None
