"""Each DAG's tags and owners. The DAG scan keeps them fresh; without it they are read when needed."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from bot.airflow.model import Dag
from bot.airflow.queries import GetDag
from bot.core.clock import Clock
from bot.deployments.fleet import Deployment
from bot.diagnosis.history import due_time
from bot.incidents.routing import DagMetadata, Routing
from bot.incidents.tables import KnownDag, known_dags
from bot.store.database import Database, Transaction, upsert
from bot.store.schema import fetch

FRESH_FOR = timedelta(minutes=15)


@dataclass(frozen=True)
class DagCache:
    database: Database
    clock: Clock
    routing: Routing

    async def store(
        self, transaction: Transaction, deployment: str, dags: Sequence[Dag], *, scanned: bool = False
    ) -> None:
        rows = [
            {"file": dag.file, "tags": dag.tags, "owners": dag.owners, "read_at": self.clock()}
            | {"deployment": deployment, "dag_id": dag.dag_id}
            | ({"was_parsed": not dag.is_stale, "due_at": due_time(dag)} if scanned else {})
            for dag in sorted(dags, key=lambda dag: dag.dag_id)
        ]
        if rows:
            insert = upsert(transaction, known_dags)
            changes = {name: insert.excluded[name] for name in rows[0]}
            await transaction.execute(
                insert.on_conflict_do_update(index_elements=["deployment", "dag_id"], set_=changes), rows
            )

    async def get(
        self, deployment: Deployment, dag_ids: Collection[str], *, any_age: bool = False
    ) -> dict[str, DagMetadata]:
        """When Airflow does not answer, stale or unknown metadata is returned: the alert must go out."""
        async with self.database.transaction() as transaction:
            stored = await stored_dags(transaction, deployment.name, dag_ids)
        fresh = {dag.dag_id for dag in stored.values() if any_age or dag.read_at > self.clock() - FRESH_FOR}
        reads = [deployment.reader.read(GetDag(dag_id)) for dag_id in dag_ids if dag_id not in fresh]
        dags = [dag for dag in await asyncio.gather(*reads, return_exceptions=True) if isinstance(dag, Dag)]
        if dags:
            async with self.database.transaction() as transaction:
                await self.store(transaction, deployment.name, dags)
        latest: dict[str, Dag | KnownDag] = {**stored, **{dag.dag_id: dag for dag in dags}}
        return {dag_id: metadata_of(dag_id, latest.get(dag_id)) for dag_id in dag_ids}

    async def silenced_among(self, deployment: Deployment, dag_ids: Collection[str]) -> set[str]:
        """Those whose alerts are off, so that no request is spent on diagnosing them."""
        if all(route.mode != "off" for route in self.routing.settings.alerts.routes):
            return set()
        dags = await self.get(deployment, dag_ids)
        return {each for each in dag_ids if self.routing.is_silenced(deployment.name, dags[each])}


def metadata_of(dag_id: str, dag: Dag | KnownDag | None) -> DagMetadata:
    if dag is None:
        return DagMetadata(dag_id, is_known=False)
    return DagMetadata(dag_id, tuple(dag.tags), tuple(dag.owners), file=dag.file)


async def stored_dags(
    transaction: Transaction, deployment: str, dag_ids: Collection[str] | None = None
) -> dict[str, KnownDag]:
    """Those of these DAGs, or of all, that have ever been read."""
    query = known_dags.select().filter_by(deployment=deployment)
    if dag_ids is not None:
        query = query.where(known_dags.c.dag_id.in_(dag_ids))
    return {dag.dag_id: dag for dag in await fetch(transaction, KnownDag, query)}


async def dags_in_files(transaction: Transaction, deployment: str, files: Collection[str]) -> list[KnownDag]:
    query = known_dags.select().filter_by(deployment=deployment).where(known_dags.c.file.in_(files))
    return await fetch(transaction, KnownDag, query.order_by(known_dags.c.dag_id))
