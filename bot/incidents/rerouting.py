"""Routes alerts again that were filed while their DAG's tags could not be read."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from bot.core.clock import Clock
from bot.deployments.fleet import Fleet
from bot.incidents.dag_metadata import DagCache
from bot.incidents.lifecycle import Lifecycle
from bot.incidents.receivers import Receivers, Routed
from bot.incidents.routing import Occasion, Routing
from bot.incidents.tables import locked, occurrences, receivers
from bot.store.database import Database
from bot.store.jobs import Job
from bot.store.schema import fetch

SHORTEST_WAIT = timedelta(seconds=15)
LONGEST_WAIT = timedelta(minutes=15)


@dataclass(frozen=True)
class _Unrouted:
    incident_id: int
    subject: str
    dag_id: str
    task_id: str | None
    cause: str
    is_quiet: bool  # no receiver of it is to get an alert


@dataclass(frozen=True)
class Rerouting:
    clock: Clock
    database: Database
    fleet: Fleet
    routing: Routing
    dags: DagCache
    receivers: Receivers
    lifecycle: Lifecycle

    async def run(self, job: Job) -> datetime | None:
        name, _, dag_id = job.key.partition("/")
        if (deployment := self.fleet.find(name)) is None:
            return None
        dag, column = (await self.dags.get(deployment, [dag_id]))[dag_id], occurrences.c
        is_alerted = sa.exists().where(
            receivers.c.incident_id == column.incident_id,
            receivers.c.subject == column.subject,
            ~receivers.c.inherited,
        )
        still_open = (
            sa.select(column.incident_id, column.subject, column.dag_id, column.task_id, column.cause)
            .filter_by(deployment=name, dag_id=dag_id, state="open")
            .add_columns((~is_alerted).label("is_quiet"))
            .distinct()
        )
        await self.receivers.identify_channels()
        async with locked(self.database, name) as transaction:
            rows = await fetch(transaction, _Unrouted, still_open)
            if rows and not dag.is_known:
                return self.clock() + min(
                    max((self.clock() - job.created_at) / 4, SHORTEST_WAIT), LONGEST_WAIT
                )
            routed = [
                (row, to)
                for row in rows
                for to in self.routing.active_destinations(
                    name, dag, row.cause, Occasion(self.clock(), row.task_id)
                )
            ]
            if self.routing.settings.alerts.is_critical(dag_id, dag.tags, dag.owners):
                its = occurrences.update().filter_by(deployment=name, dag_id=dag_id, state="open")
                await transaction.execute(its.values(severity="critical"))
            # A channel that was right after all gets its log text back, unless its route says otherwise.
            for row, to in routed:
                channel = await self.receivers.spelling(transaction, row.incident_id, to)
                same = {"incident_id": row.incident_id, "subject": row.subject, "channel": channel}
                await transaction.execute(receivers.update().filter_by(**same).values(log_text=None))
            await self.receivers.add(
                transaction, [Routed(row.incident_id, row, to, row.is_quiet) for row, to in routed]
            )
            await self.lifecycle.refresh(transaction, (row.incident_id for row in rows))
        return None
