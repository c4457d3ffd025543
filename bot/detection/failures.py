"""The queue of confirmed failures. Each enters once, whether a callback or a poll brings it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from bot.airflow.model import Run, TaskInstance
from bot.incidents.alert import key_of
from bot.incidents.lifecycle import free_keys
from bot.incidents.tables import QueuedFailure, failures, occurrences
from bot.store.database import Transaction, upsert
from bot.store.jobs import Jobs
from bot.store.schema import fetch

_ROWS_AT_ONCE = 500  # a whole flood as rows would take tens of megabytes

TRIAGE_JOB = "triage"
MOST_IN_ORDER = 200  # a longer queue is a storm
REREAD_JOB = "reread"
FIRST_REREAD_AFTER = timedelta(seconds=20)  # each further wait is as long as all those before it
_KEYS_PER_QUERY = 500

stored_failure: TypeAdapter[TaskInstance | Run] = TypeAdapter(TaskInstance | Run)


@dataclass(frozen=True)
class Failure:
    """A failed task, or a run that failed with no failed task."""

    failed: TaskInstance | Run
    happened_at: datetime
    inherited: bool = False
    stored_key: str | None = None

    @property
    def key(self) -> str:
        return self.stored_key or failure_key(self.failed)

    @property
    def task(self) -> TaskInstance | None:
        return self.failed if isinstance(self.failed, TaskInstance) else None

    def began_after(self, earlier: datetime) -> bool:
        """Tells a run that was deleted and made again, with the same id and tries, from a second report.

        The end alone would not do: Airflow moves it when a task that was marked failed finally dies.
        """
        starts = [each for each in (self.failed.queued_at, self.failed.start) if each]
        began = max(starts, default=self.failed.end)
        return began is not None and min(began, self.happened_at) > earlier


def task_key(dag_id: str, run_id: str, task_id: str, map_index: int, try_number: int) -> str:
    return key_of("task", dag_id, run_id, task_id, map_index, try_number)


def failure_key(failed: TaskInstance | Run) -> str:
    if isinstance(failed, TaskInstance):
        return task_key(failed.dag_id, failed.run_id, failed.task_id, failed.map_index, failed.try_number)
    return key_of("run", failed.dag_id, failed.run_id, failed.end and failed.end.timestamp())


async def known_failures(
    transaction: Transaction, deployment: str, keys: Sequence[str]
) -> dict[str, datetime]:
    """When each of those that are stored happened."""
    known: dict[str, datetime] = {}
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        some = keys[start : start + _KEYS_PER_QUERY]
        for table in (failures, occurrences):
            query = sa.select(table.c.key, table.c.happened_at).filter_by(deployment=deployment)
            for key, when in await transaction.execute(query.where(table.c.key.in_(some))):
                known[key] = when
    return known


async def dequeue(transaction: Transaction, deployment: str, keys: Collection[str]) -> None:
    await transaction.execute(
        failures.delete().filter_by(deployment=deployment).where(failures.c.key.in_(keys))
    )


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


async def enqueue(jobs: Jobs, transaction: Transaction, deployment: str, found: Sequence[Failure]) -> None:
    """Queues those that are new, and schedules triage. Needs the deployment's lock."""
    known = await known_failures(transaction, deployment, [failure.key for failure in found])
    again = {each.key for each in found if each.key in known and each.began_after(known[each.key])}
    for key in sorted(again):
        await free_keys(transaction, deployment, [key])
        await dequeue(transaction, deployment, [key])
        await jobs.cancel(transaction, REREAD_JOB, key_of(deployment, key))
    new = [each for each in found if each.key not in known or each.key in again]
    new.sort(key=lambda failure: failure.key)  # always in one order, so that replicas cannot deadlock
    for start in range(0, len(new), _ROWS_AT_ONCE):
        rows = [_row(deployment, each) for each in new[start : start + _ROWS_AT_ONCE]]
        await transaction.execute(upsert(transaction, failures).on_conflict_do_nothing(), rows)
    if new:
        await jobs.schedule(transaction, TRIAGE_JOB, deployment)


def _row(deployment: str, failure: Failure) -> dict[str, object]:
    return {
        "deployment": deployment,
        "key": failure.key,
        "dag_id": failure.failed.dag_id,
        "run_id": failure.failed.run_id,
        "failed": stored_failure.dump_python(failure.failed, mode="json"),
        "happened_at": failure.happened_at,
        "inherited": failure.inherited,
    }


async def schedule_reread(
    jobs: Jobs, transaction: Transaction, deployment: str, failure: Failure, now: datetime
) -> None:
    payload = {
        "deployment": deployment,
        "key": failure.key,
        "failed": stored_failure.dump_python(failure.failed, mode="json"),
        "happened_at": failure.happened_at.isoformat(),
        "inherited": failure.inherited,
    }
    await jobs.schedule(
        transaction, REREAD_JOB, key_of(deployment, failure.key), payload, now + FIRST_REREAD_AFTER
    )


async def waiting(transaction: Transaction, deployment: str, most: int) -> list[Failure]:
    """The next to triage. What was wrong before the first start comes after everything newer."""
    column = failures.c
    queue = failures.select().filter_by(deployment=deployment).order_by(column.inherited)
    oldest = queue.order_by(column.happened_at, column.key)
    rows = await fetch(transaction, QueuedFailure, oldest.limit(MOST_IN_ORDER + 1))
    if len(rows) > MOST_IN_ORDER:
        # A storm. What shares its DAG and its task's name with the fewest goes first, and then the newest.
        crowd = sa.func.count().over(partition_by=column.dag_id) + sa.func.count().over(
            partition_by=column.failed["task_id"].as_string()
        )
        unusual = queue.order_by(crowd, column.happened_at.desc(), column.key).limit(most)
        rows = await fetch(transaction, QueuedFailure, unusual)
    return [_from_row(row) for row in rows[:most] if row.inherited == rows[0].inherited]


def _from_row(row: QueuedFailure) -> Failure:
    try:
        failed = stored_failure.validate_python(row.failed)
    except ValidationError:  # the other columns still say which run failed
        failed = Run(
            dag_id=row.dag_id, run_id=row.run_id, state="failed", run_type="manual", run_after=row.happened_at
        )
    return Failure(failed, row.happened_at, row.inherited, row.key)
