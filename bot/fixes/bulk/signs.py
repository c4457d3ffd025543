"""Looks in Airflow for a sign that what a task failed on works again. Nothing else is contacted."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from bot.airflow.model import TaskInstance
from bot.airflow.queries import ListTaskInstances
from bot.diagnosis.findings import Finding
from bot.diagnosis.queries import log_of
from bot.fixes.context import FixContext

LOGS_AT_A_LOOK = 3
MOST_LOGS = 100  # for one request
_BEFORE_A_NAME = r"(?:://|@|\b(?:host|conn(?:ection)?)(?:[ _](?:id|retrieved|to))?\W{1,5})"
_TROUBLE = re.compile(r"error|fail|refused|timed? ?out|unable|could not|cannot|retrying", re.IGNORECASE)


@dataclass(frozen=True)
class Sign:
    words: str  # empty if there is none; it names no DAG, as some are restricted
    logs_read: tuple[str, ...] = ()


def task_key(task: TaskInstance) -> str:
    return f"{task.dag_id}/{task.task_id}"


async def look_for_a_sign(
    context: FixContext, failed: TaskInstance, alike: Collection[str], since: datetime, read: Collection[str]
) -> Sign:
    """`alike` are the tasks that failed in the same way, and `read` those whose log was read before."""
    green = ("success",)
    own = ListTaskInstances(dag_id=failed.dag_id, task_id=failed.task_id, states=green, started_since=since)
    if _ran(await context.items(own)):
        return Sign("The same task has succeeded in another run.")
    others = _ran(await context.items(ListTaskInstances(states=green, started_since=since)))
    if any(task_key(each) in alike for each in others):
        return Sign("Another task that failed in this way has succeeded.")
    unread = {task_key(each): each for each in others if task_key(each) not in read}
    names = _names_in(await context.cause_of(failed)) if unread and len(read) < MOST_LOGS else []
    likeliest = sorted(unread.values(), key=lambda each: each.operator != failed.operator)
    keys = []
    for task in likeliest[:LOGS_AT_A_LOOK] if names else ():
        keys.append(task_key(task))
        log = await context.try_read(log_of(task))
        if log and any(_used_without_trouble(log.text, name) for name in names):
            return Sign("Another task that uses the same host or connection has succeeded.", tuple(keys))
    return Sign("", tuple(keys))


def _ran(tasks: Collection[TaskInstance]) -> list[TaskInstance]:
    """A task that was only marked, or needs no worker, has tried nothing."""
    return [each for each in tasks if each.try_number and each.start and each.end != each.start]


def _names_in(finding: Finding | None) -> list[str]:
    if finding is None:
        return []
    thing = finding.thing.name if finding.thing and finding.thing.kind in ("host", "connection") else None
    return list(filter(None, (thing, finding.found.get("host"), finding.found.get("connection"))))


def _used_without_trouble(log: str, name: str) -> bool:
    """The name must stand as an address or a connection does, since it may also be an everyday word."""
    used = re.compile(rf"{_BEFORE_A_NAME}{re.escape(name)}(?![\w-]|\.\w)", re.IGNORECASE)
    lines = [line for line in log.splitlines() if used.search(line)]
    return bool(lines) and not any(_TROUBLE.search(line) for line in lines)
