"""Reads from Airflow for jobs, which run again after an error and so wait out an outage."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import ListRuns, ListTaskInstances
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment
from bot.evidence.query import Answer, Query, Unreadable

OVERLAP = timedelta(minutes=1)  # a change is stamped before it is committed, and by another host's clock
SLICE = 1000  # rows in one list; Airflow 2 sends them in one reply, which must not time out
_LEAST_PROGRESS = 2 * OVERLAP  # for the cursor to move on, since each poll starts an overlap before it
_FAILED_A_TRY = ("failed", "up_for_retry")
_NARROWEST = timedelta(milliseconds=50)


async def read_or_retry(deployment: Deployment, query: Query[Answer]) -> Answer | None:
    """None when it is not there or not allowed. A fault that may pass is raised."""
    answer = await deployment.reader.read(query)
    if not isinstance(answer, Unreadable):
        return answer
    if answer.reason in ("failed", "skipped"):
        raise UserError(f"Airflow gave no answer: {answer.detail or answer.reason}.")
    return None


async def read_or_fail(deployment: Deployment, query: Query[Answer], what: str) -> Answer:
    answer = await deployment.reader.read(query)
    if isinstance(answer, Unreadable):
        raise UserError(f"I cannot read the list of {what}: {answer.detail or answer.reason}.")
    return answer


async def failed_tasks(
    deployment: Deployment, since: datetime, now: datetime
) -> tuple[Sequence[TaskInstance], datetime]:
    """All whose try failed since then, and the time up to which they were read. A backlog takes longer."""
    query = ListTaskInstances(states=_FAILED_A_TRY, updated_since=since, limit=SLICE)
    page = await read_or_fail(deployment, query, "task instances")
    if not page.truncated:
        return page.items, now
    until = now
    while until - since > _LEAST_PROGRESS and await _count(deployment, since, until) > SLICE:
        until = since + max((until - since) / 4, _LEAST_PROGRESS)
    return await _between(deployment, since, until), until


async def failed_runs(deployment: Deployment, since: datetime) -> Sequence[Run]:
    query = ListRuns(states=("failed",), updated_since=since, limit=SLICE)
    page = await read_or_fail(deployment, query, "runs")
    if page.truncated:
        page = await read_or_fail(deployment, replace(query, limit=page.total + SLICE), "runs")
    return page.items


async def _between(deployment: Deployment, since: datetime, until: datetime) -> list[TaskInstance]:
    """The list has no order to resume from, so a long one is read in halves of its time."""
    count = await _count(deployment, since, until)
    if count > SLICE and until - since > _NARROWEST:
        middle = since + (until - since) / 2
        return await _between(deployment, since, middle) + await _between(deployment, middle, until)
    if not count:
        return []
    query = _updated(since, until, limit=count + SLICE)
    page = await read_or_fail(deployment, query, "task instances")
    if len(page.items) < count:  # a row that left the list between two pages makes paging skip another
        page = await read_or_fail(deployment, query, "task instances")
    return list(page.items)


async def _count(deployment: Deployment, since: datetime, until: datetime) -> int:
    return (await read_or_fail(deployment, _updated(since, until, limit=1), "task instances")).total


def _updated(since: datetime, until: datetime, limit: int) -> ListTaskInstances:
    return ListTaskInstances(states=_FAILED_A_TRY, updated_since=since, updated_before=until, limit=limit)
