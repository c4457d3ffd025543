"""The queue of confirmed failures. Each enters once, whether a callback or a poll brings it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.airflow.model import Run, TaskInstance
from bot.incidents.sightings import key_of
from bot.incidents.tables import occurrences
from bot.incidents.watch_tables import failures
from bot.runtime import Runtime
from bot.store.database import Transaction, upsert

TRIAGE_JOB = "triage"
_KEYS_PER_QUERY = 500

stored_failure: TypeAdapter[TaskInstance | Run] = TypeAdapter(TaskInstance | Run)


@dataclass(frozen=True)
class Failure:
    """A failed task, or a run that failed with no failed task."""

    failed: TaskInstance | Run
    happened_at: datetime
    inherited: bool = False

    @property
    def key(self) -> str:
        return failure_key(self.failed)

    @property
    def task(self) -> TaskInstance | None:
        return self.failed if isinstance(self.failed, TaskInstance) else None


def task_key(dag_id: str, run_id: str, task_id: str, map_index: int, try_number: int) -> str:
    return key_of("task", dag_id, run_id, task_id, map_index, try_number)


def failure_key(failed: TaskInstance | Run) -> str:
    if isinstance(failed, TaskInstance):
        return task_key(failed.dag_id, failed.run_id, failed.task_id, failed.map_index, failed.try_number)
    return key_of("run", failed.dag_id, failed.run_id, failed.end and failed.end.timestamp())


async def known_keys(transaction: Transaction, deployment: str, keys: Sequence[str]) -> set[str]:
    known: set[str] = set()
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        some = keys[start : start + _KEYS_PER_QUERY]
        for table in (failures, occurrences):
            query = sa.select(table.c.key).where(table.c.deployment == deployment, table.c.key.in_(some))
            known.update(await transaction.scalars(query))
    return known


async def last_failure_of_runs(
    transaction: Transaction, deployment: str, runs: Collection[Run]
) -> dict[tuple[str, str], datetime]:
    """When each of these runs last had a failure that is already known."""
    if not runs:
        return {}
    since = min(run.start or run.run_after for run in runs)
    latest: dict[tuple[str, str], datetime] = {}
    for table, is_failure in ((failures, sa.true()), (occurrences, occurrences.c.kind == "failure")):
        rows = await transaction.execute(
            sa.select(table.c.dag_id, table.c.run_id, sa.func.max(table.c.happened_at))
            .where(table.c.deployment == deployment, table.c.happened_at >= since, is_failure)
            .group_by(table.c.dag_id, table.c.run_id)
        )
        for dag_id, run_id, when in rows:
            latest[dag_id, run_id] = max(when, latest.get((dag_id, run_id), when))
    return latest


async def notice(
    runtime: Runtime, transaction: Transaction, deployment: str, found: Sequence[Failure]
) -> None:
    known = await known_keys(transaction, deployment, [failure.key for failure in found])
    rows = [
        {
            "deployment": deployment,
            "key": failure.key,
            "dag_id": failure.failed.dag_id,
            "run_id": failure.failed.run_id,
            "failed": stored_failure.dump_python(failure.failed, mode="json"),
            "happened_at": failure.happened_at,
            "inherited": failure.inherited,
        }
        for failure in sorted(
            found, key=lambda failure: failure.key
        )  # one order, so replicas cannot deadlock
        if failure.key not in known
    ]
    if rows:
        await transaction.execute(upsert(transaction, failures).on_conflict_do_nothing(), rows)
        await runtime.jobs.schedule(transaction, TRIAGE_JOB, deployment)


async def waiting(transaction: Transaction, deployment: str, most: int) -> list[Failure]:
    """The oldest that wait. What was wrong before the first start comes only once no news is left."""
    rows = await transaction.execute(
        failures.select()
        .where(failures.c.deployment == deployment)
        .order_by(failures.c.inherited, failures.c.happened_at, failures.c.key)
        .limit(most)
    )
    found = [
        Failure(stored_failure.validate_python(row.failed), row.happened_at, row.inherited) for row in rows
    ]
    return [failure for failure in found if failure.inherited == found[0].inherited]
