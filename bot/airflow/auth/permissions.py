"""The permissions that the bot uses, by their names in the FAB auth manager, and what each is for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bot.airflow import queries
from bot.airflow.auth.rights import NO_SUCH_ID
from bot.airflow.changes import Right
from bot.evidence.query import Query


@dataclass(frozen=True)
class ReadNeed:
    what: str
    resources: Mapping[int, str]  # by Airflow's major version
    probe: Callable[[str], Query[object]]  # given the id of a DAG
    cost: str
    is_essential: bool = False


@dataclass(frozen=True)
class FixNeed:
    fixes: str
    permissions: str


def _on_both(resource: str) -> Mapping[int, str]:
    return {2: resource, 3: resource}


READS = (
    ReadNeed(
        "runs",
        _on_both("DAG Runs"),
        lambda dag_id: queries.ListRuns(dag_id=dag_id, limit=1),
        "no failure can be seen",
        is_essential=True,
    ),
    ReadNeed(
        "task instances",
        _on_both("Task Instances"),
        lambda dag_id: queries.GetTaskInstance(dag_id, NO_SUCH_ID, NO_SUCH_ID),
        "the task that failed cannot be named",
        is_essential=True,
    ),
    ReadNeed(
        "task logs",
        _on_both("Task Logs"),
        lambda dag_id: queries.GetLog(dag_id, NO_SUCH_ID, NO_SUCH_ID),
        "most failed tasks have an unknown cause",
    ),
    ReadNeed(
        "import errors",
        _on_both("ImportError"),
        lambda _: queries.ListBrokenFiles(limit=1),
        "a broken DAG file is not explained, and a new one is not noticed",
    ),
    ReadNeed(
        "the event log",
        _on_both("Audit Logs"),
        lambda dag_id: queries.ListEvents(dag_id=dag_id, limit=1),
        "a zombie is recognised with less confidence, and who paused a DAG or marked a task is not known",
    ),
    ReadNeed(
        "DAG code",
        _on_both("DAG Code"),
        queries.GetSource,
        "answers cannot point to a line of the DAG's file",
    ),
    ReadNeed("pools", _on_both("Pools"), lambda _: queries.ListPools(), "a full pool cannot be measured"),
    ReadNeed(
        "DAG warnings",
        _on_both("DAG Warnings"),
        queries.ListWarnings,
        "a missing pool may go unnamed if the pools cannot be read either",
    ),
    ReadNeed(
        "assets",
        {2: "Datasets", 3: "Assets and Asset Aliases"},
        lambda dag_id: queries.ListAssets(dag_id=dag_id),
        "a DAG that waits for data cannot be traced to its producer",
    ),
    ReadNeed(
        "required actions",
        {3: "HITL Detail"},
        lambda dag_id: queries.ListRequiredActions(dag_id, NO_SUCH_ID),
        "the question that a task puts to a person cannot be shown",
    ),
    ReadNeed(
        "providers",
        _on_both("Providers"),
        lambda _: queries.ListProviders(),
        "an upgraded provider is not listed among what changed",
    ),
)

_EDIT_TASKS = "can_edit on DAGs, DAG Runs and Task Instances"
FIXES: Mapping[Right, FixNeed] = {
    "clear": FixNeed("retry", _EDIT_TASKS),
    "mark": FixNeed("mark", _EDIT_TASKS),
    "pause": FixNeed("pause", "can_edit on DAGs"),
    "reparse": FixNeed("reparse", "can_edit on DAGs"),
    "note": FixNeed("run notes", "can_edit on DAGs and DAG Runs"),
    "trigger": FixNeed("trigger", "can_edit on DAGs and can_create on DAG Runs"),
    "backfill": FixNeed(
        "backfill",
        "can_edit on DAGs, can_create on DAG Runs, and before 3.2 can_read and can_create on Backfills",
    ),
    "pool": FixNeed("pool changes", "can_edit and can_create on Pools"),
}
