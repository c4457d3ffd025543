"""The queries that several rules share. Each is spelled once, so that it is read once."""

import re
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache
from typing import TypeVar

from bot.airflow.model import ACTIVE_RUN_STATES, Run, Task, TaskInstance
from bot.airflow.queries import (
    MARKS,
    MOST_ROWS,
    GetCompiledSql,
    GetDag,
    GetDetails,
    GetHealth,
    GetLog,
    GetServer,
    ListEvents,
    ListRuns,
    ListTaskInstances,
    ListTasks,
)
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.logs import LogVerdict, read_log

Listed = TypeVar("Listed", ListRuns, ListTaskInstances)

RECENT_RUNS = 25
LOG_ARRIVES_WITHIN = timedelta(minutes=5)

# How Airflow says that it read the worker's own file, which does not lag as remote storage does.
_OWN_FILE = re.compile(
    r"^\*\*\* (?:Found local files|Found logs served from host|Reading local file)"
    r"|Log message source details(?:\n| sources=\[')/",
    re.MULTILINE,
)

_read_log = lru_cache(maxsize=32)(read_log)  # many rules ask, and all run again after each wave

SLOT_HOLDING_STATES = ("running", "queued")

HEARTBEAT_TIMEOUT = "heartbeat timeout"
STATE_MISMATCH = "state mismatch"
GAVE_UP_QUEUED = "stuck in queued tries exceeded"
TASK_MARKED, RUN_MARKED = MARKS


def need_outline(evidence: Evidence, dag_id: str) -> None:
    """What nearly every rule asks about a DAG, in one wave."""
    evidence.need(
        GetServer(),
        GetHealth(),
        GetDag(dag_id),
        GetDetails(dag_id),
        ListTasks(dag_id),
        latest_due(dag_id),
        lately_failed(evidence, dag_id),
        active_runs(dag_id),
    )


def widened(evidence: Evidence, query: Listed) -> Listed:
    """The query itself if its answer is whole, or else the same for up to MOST_ROWS."""
    page, wide = evidence.get(query), replace(query, limit=MOST_ROWS)
    return wide if page and page.truncated and evidence.get(wide) else query


def latest_due(dag_id: str) -> ListRuns:
    return ListRuns(dag_id=dag_id, limit=RECENT_RUNS)


def lately_failed(evidence: Evidence, dag_id: str) -> ListRuns:
    """Finds a run of an old date that was backfilled or cleared just now."""
    return ListRuns(
        dag_id=dag_id, states=("failed",), updated_since=evidence.now - timedelta(days=1), limit=5
    )


def active_runs(dag_id: str) -> ListRuns:
    return ListRuns(dag_id=dag_id, states=ACTIVE_RUN_STATES)


def known_runs(evidence: Evidence, dag_id: str) -> list[Run]:
    """Recent and active runs, oldest first."""
    queries = (latest_due(dag_id), lately_failed(evidence, dag_id), active_runs(dag_id))
    evidence.need(*queries)
    # Behind a long queue, the running runs are not among the newest.
    lists = (*queries, widened(evidence, active_runs(dag_id)))
    runs = {run.run_id: run for query in lists for run in evidence.items(query)}
    return sorted(runs.values(), key=lambda run: run.run_after)


def tasks_of(evidence: Evidence, dag_id: str) -> dict[str, Task]:
    return {task.task_id: task for task in evidence.get(ListTasks(dag_id)) or ()}


def tasks_in(run: Run, *states: str) -> ListTaskInstances:
    return ListTaskInstances(dag_id=run.dag_id, run_id=run.run_id, states=states)


def every_task_in(evidence: Evidence, run: Run, *states: str) -> tuple[TaskInstance, ...]:
    return evidence.items(widened(evidence, tasks_in(run, *states)))


def task_history(evidence: Evidence, instance: TaskInstance) -> ListTaskInstances:
    """The task's finished instances, as far back as the recent runs go."""
    starts = [run.start for run in evidence.items(latest_due(instance.dag_id)) if run.start]
    return ListTaskInstances(
        dag_id=instance.dag_id,
        task_id=instance.task_id,
        states=("success", "failed"),
        started_since=min(starts, default=None),
    )


def endings_in(dag_id: str, run_id: str) -> ListEvents:
    """The events that tell how a task or run came to fail when its own log cannot."""
    names = (HEARTBEAT_TIMEOUT, STATE_MISMATCH, GAVE_UP_QUEUED, TASK_MARKED, RUN_MARKED)
    return ListEvents(dag_id=dag_id, run_id=run_id, names=names)


def log_of(instance: TaskInstance) -> GetLog:
    return GetLog(
        instance.dag_id,
        instance.run_id,
        instance.task_id,
        instance.map_index,
        try_number=max(instance.try_number, 1),
        finished=instance.state in ("success", "failed", "skipped", "up_for_retry"),
        ended=instance.end,
        is_green=instance.state == "success",
    )


def compiled_sql_of(instance: TaskInstance) -> GetCompiledSql | None:
    """Only Cosmos's operators that run dbt on the worker keep it."""
    if not re.fullmatch(r"Dbt\w+(Local|Virtualenv)Operator", instance.operator):
        return None
    return GetCompiledSql(instance.dag_id, instance.run_id, instance.task_id, instance.map_index)


def log_text(evidence: Evidence, instance: TaskInstance) -> str:
    log = evidence.get(log_of(instance))
    return log.text if log else ""


def verdict_on(evidence: Evidence, instance: TaskInstance) -> LogVerdict | None:
    log = evidence.get(log_of(instance))
    return _read_log(log.text, evidence.rule_config.causes.signatures) if log else None


def is_log_whole(evidence: Evidence, instance: TaskInstance) -> bool:
    log = evidence.get(log_of(instance))
    return log is not None and log.complete


def is_log_arriving(evidence: Evidence, instance: TaskInstance) -> bool:
    """Whether the try has just ended, and remote storage does not yet hold the end of its log."""
    if not is_log_whole(evidence, instance) or not is_log_pending(evidence, instance):
        return False
    has_just_ended = instance.end is not None and evidence.now - instance.end < LOG_ARRIVES_WITHIN
    return has_just_ended and instance.start is not None


def is_log_pending(evidence: Evidence, instance: TaskInstance) -> bool:
    """Whether reading the log again later may show more."""
    log, problem = evidence.get(log_of(instance)), evidence.problem(log_of(instance))
    if log is None:
        return problem is not None and problem.reason not in ("forbidden", "unsupported")
    return not log.complete or not (log.has_ending or _OWN_FILE.search(log.text[:2000]))
