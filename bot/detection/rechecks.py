"""When to ask Airflow whether a DAG has recovered."""

from datetime import datetime, timedelta

from bot.runtime import Runtime
from bot.store.database import Transaction

RECHECK_JOB = "recheck"


def recheck_wait(runtime: Runtime, age: timedelta) -> timedelta:
    """With the poll on, this only catches what no finished run reveals, such as a deleted one."""
    if runtime.settings.poll_seconds:
        return min(max(age / 2, timedelta(minutes=5)), timedelta(hours=3))
    return min(max(age / 4, timedelta(seconds=15)), timedelta(minutes=10))


async def schedule_recheck(
    runtime: Runtime, transaction: Transaction, deployment: str, dag_id: str, due: datetime | None = None
) -> None:
    await runtime.jobs.schedule(transaction, f"{RECHECK_JOB}:{deployment}", dag_id, due=due)
