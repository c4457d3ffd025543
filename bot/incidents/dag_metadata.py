"""Each DAG's tags and owners. The sweep keeps them fresh; without it they are read when needed."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import timedelta

import sqlalchemy as sa

from bot.airflow.model import Dag
from bot.airflow.queries import GetDag
from bot.deployments.fleet import Deployment
from bot.diagnosis.history import due_time
from bot.incidents.tables import Row, profiles
from bot.notify.routing import DagMetadata, is_silenced
from bot.runtime import Runtime
from bot.store.database import Transaction, upsert

FRESH_FOR = timedelta(minutes=15)


def profile_of(dag: Dag) -> DagMetadata:
    return DagMetadata(dag.dag_id, dag.tags, dag.owners)


async def remember(
    runtime: Runtime, transaction: Transaction, deployment: str, dags: Sequence[Dag], *, swept: bool = False
) -> None:
    rows = [
        {"file": dag.file, "tags": dag.tags, "owners": dag.owners, "read_at": runtime.clock()}
        | {"deployment": deployment, "dag_id": dag.dag_id}
        | ({"was_parsed": not dag.is_stale, "due_at": due_time(dag)} if swept else {})
        for dag in sorted(dags, key=lambda dag: dag.dag_id)
    ]
    if rows:
        insert = upsert(transaction, profiles)
        changes = {name: insert.excluded[name] for name in rows[0]}
        await transaction.execute(
            insert.on_conflict_do_update(index_elements=["deployment", "dag_id"], set_=changes), rows
        )


async def profiles_of(
    runtime: Runtime, deployment: Deployment, dag_ids: Collection[str], *, any_age: bool = False
) -> dict[str | None, DagMetadata]:
    """When Airflow cannot say, an old profile or an unknown one will do: the alert must go out."""
    async with runtime.database.transaction() as transaction:
        query = profiles.select().filter_by(deployment=deployment.name).where(profiles.c.dag_id.in_(dag_ids))
        rows = (await transaction.execute(query)).all()
    fresh = {row.dag_id for row in rows if any_age or row.read_at > runtime.clock() - FRESH_FOR}
    reads = [deployment.reader.read(GetDag(dag_id)) for dag_id in dag_ids if dag_id not in fresh]
    dags = [dag for dag in await asyncio.gather(*reads, return_exceptions=True) if isinstance(dag, Dag)]
    if dags:
        async with runtime.database.transaction() as transaction:
            await remember(runtime, transaction, deployment.name, dags)
    found: dict[str | None, DagMetadata] = {None: DagMetadata()}
    found |= {dag_id: DagMetadata(dag_id, is_known=False) for dag_id in dag_ids}
    found |= {row.dag_id: _stored(row) for row in rows}
    return found | {dag.dag_id: profile_of(dag) for dag in dags}


async def stored_profiles(
    transaction: Transaction, deployment: str, dag_ids: Collection[str] | None = None
) -> dict[str, DagMetadata]:
    """Those of these DAGs, or of all, that have ever been read."""
    query = profiles.select().filter_by(deployment=deployment)
    rows = await transaction.execute(
        query if dag_ids is None else query.where(profiles.c.dag_id.in_(dag_ids))
    )
    return {row.dag_id: _stored(row) for row in rows}


def _stored(row: Row) -> DagMetadata:
    return DagMetadata(row.dag_id, tuple(row.tags), tuple(row.owners))


async def silenced_among(runtime: Runtime, deployment: Deployment, dag_ids: Collection[str]) -> set[str]:
    """No log or look is spent on these."""
    settings, library = runtime.settings, runtime.library
    if all(route.mode != "off" for route in settings.alerts.routes):
        return set()
    known = await profiles_of(runtime, deployment, dag_ids)
    return {each for each in dag_ids if is_silenced(settings, library, deployment.name, known[each])}


async def dags_in_files(
    transaction: Transaction, deployment: str, files: Collection[str]
) -> set[tuple[str, str]]:
    """Each file with each DAG that it has held."""
    query = sa.select(profiles.c.file, profiles.c.dag_id).filter_by(deployment=deployment)
    return {
        (file, dag_id) for file, dag_id in await transaction.execute(query.where(profiles.c.file.in_(files)))
    }


async def dag_in_file(transaction: Transaction, deployment: str, file: str) -> str | None:
    query = sa.select(sa.func.min(profiles.c.dag_id)).filter_by(deployment=deployment, file=file)
    dag_id: str | None = await transaction.scalar(query)
    return dag_id
