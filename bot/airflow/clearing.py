"""Clears tasks of one run, and refuses what this Airflow would do differently from what was asked."""

from bot.airflow import rows
from bot.airflow.changes import Clear
from bot.airflow.client.api import Api
from bot.airflow.client.messages import Request, RequestError, Row, given
from bot.airflow.listings import TASK_INSTANCE_BATCH
from bot.airflow.model import UNMAPPED, TaskInstance
from bot.airflow.versions import Release

_FAILED = ("failed", "upstream_failed")


async def preview(api: Api, release: Release, clear: Clear) -> tuple[TaskInstance, ...]:
    dry_run = (await api.write_requests(release)).clear_tasks(clear, dry_run=True)
    listed = (await api.fetch(release, dry_run))["task_instances"]
    if any((row["dag_id"], row["dag_run_id"]) != (clear.dag_id, clear.run_id) for row in listed):
        raise RequestError("unsupported", "it would also clear tasks of other runs")
    if release.major == 2 and listed:
        listed = await _task_instance_rows(api, release, clear, listed)
    found = sorted(
        (rows.task_instance(row, release, api.mask) for row in listed), key=lambda t: (t.task_id, t.map_index)
    )
    release.require(
        release.capabilities.clear_map_index or not _has_unchosen_index(clear, found),
        "cannot clear one map index without the task's others",
    )
    release.require(
        release.capabilities.clear_running_task or all(each.state != "running" for each in found),
        "cannot stop a running task by clearing it; mark it failed first",
    )
    return tuple(found)


async def apply(api: Api, release: Release, clear: Clear) -> None:
    if not (release.capabilities.clear_map_index and release.capabilities.clear_running_task):
        await preview(api, release, clear)
    requests = await api.write_requests(release)
    await api.write(release, requests.clear_tasks(clear, dry_run=False))


async def _task_instance_rows(api: Api, release: Release, clear: Clear, references: list[Row]) -> list[Row]:
    """Airflow 2's dry run names tasks, with neither their state nor their map index."""
    filters = {
        "dag_ids": [clear.dag_id],
        "dag_run_ids": [clear.run_id],
        "task_ids": sorted({row["task_id"] for row in references}),
        "state": _FAILED if clear.only_failed else None,
        "page_limit": len(references),
    }
    reply = await api.fetch(release, Request("POST", TASK_INSTANCE_BATCH, body=given(filters)))
    if reply["total_entries"] > len(reply["task_instances"]):
        raise RequestError("conflict", "the run's tasks are changing just now; try again")
    return list(reply["task_instances"])


def _has_unchosen_index(clear: Clear, found: list[TaskInstance]) -> bool:
    chosen = {(task.task_id, task.map_index) for task in clear.tasks}
    by_index = {task_id for task_id, _ in chosen if (task_id, UNMAPPED) not in chosen}
    return any(each.task_id in by_index and (each.task_id, each.map_index) not in chosen for each in found)
