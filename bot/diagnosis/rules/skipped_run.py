"""A green run that skipped all of its work."""

import re
from collections.abc import Mapping

from bot.airflow.model import Run, Task, TaskInstance
from bot.core.text import Text, counted, quoted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.graph import is_sensor, parents_of
from bot.diagnosis.naming import run_fix, run_name, run_subject, task_name
from bot.diagnosis.queries import log_of, tasks_in, tasks_of
from bot.diagnosis.rules.ids import ALL_SKIPPED

_GATES = {
    "shortcircuit": "its condition was false",
    "latestonly": "this is not the latest run",
    "branch": "it chose no branch",
}
_SKIP_REASON_LENGTH = 160
# Airflow 3 labels the reason. Airflow 2 logs it bare, just before it marks the task.
_SKIP_REASON = re.compile(
    r"Skipping task\. .*?reason=(.+?)(?: (?:try_number|run_id|dag_id|task_id|map_index)=|$)"
    r"|\{taskinstance\.py:\d+\} INFO - (?!::)(.+)\n(?:.*::group::.*\n)?.*Marking task as SKIPPED",
    re.MULTILINE,
)


def explain_skips(evidence: Evidence, run: Run) -> Finding | None:
    """Tasks that only decide or wait do not count as work. A branch that was taken does."""
    green, skipped = evidence.get(tasks_in(run, "success")), evidence.get(tasks_in(run, "skipped"))
    if green is None or green.truncated or skipped is None or not skipped.items:
        return None
    tasks = tasks_of(evidence, run.dag_id)
    passed = {each.task_id: each for each in green.items}
    origin, reason = _origin(tasks, passed, skipped.items)
    is_empty_map = origin.state == "skipped" and not origin.try_number
    deciders = parents_of(tasks).get(origin.task_id, []) if is_empty_map else []
    if any(not _is_idle(each) and each.task_id not in deciders for each in passed.values()):
        return None
    if any(child in passed for each in passed.values() if _gate(each) for child in _children(tasks, each)):
        return None
    return Finding(
        cause=ALL_SKIPPED,
        subject=run_subject(run),
        confidence="high",
        retry="unclear",
        summary=say("a green run skipped all of its work"),
        evidence=tuple(
            filter(
                None,
                (
                    say("It began with {}: {}.", task_name(origin), reason),
                    _logged_reason(evidence, origin),
                    say("{} skipped in {}.", counted(skipped.total, "task was", "tasks were"), run_name(run)),
                ),
            )
        ),
        fixes=(run_fix("clear-run", run),),
        facts={"origin": origin.task_id},
        since=run.end,
        alertable=False,  # skipping is something that the DAG's author asked for
    )


def _children(tasks: Mapping[str, Task], instance: TaskInstance) -> tuple[str, ...]:
    """Only a branch's children show that it chose a path; a passed short circuit leads to more gates."""
    is_branch = "branch" in instance.operator.lower()
    return tasks[instance.task_id].downstream if is_branch and instance.task_id in tasks else ()


def _gate(instance: TaskInstance) -> str | None:
    operator = instance.operator.lower().replace("_", "")
    return next((reason for name, reason in _GATES.items() if name in operator), None)


def _is_idle(instance: TaskInstance) -> bool:
    return bool(_gate(instance)) or is_sensor(instance) or instance.operator.startswith(("Empty", "Dummy"))


def _origin(
    tasks: Mapping[str, Task], passed: Mapping[str, TaskInstance], skipped: tuple[TaskInstance, ...]
) -> tuple[TaskInstance, str]:
    parents = parents_of(tasks)
    skipped_ids = {each.task_id for each in skipped}
    first = min(
        skipped, key=lambda each: (not skipped_ids.isdisjoint(parents.get(each.task_id, ())), each.task_id)
    )
    for parent in parents.get(first.task_id, ()):
        if parent in passed and (reason := _gate(passed[parent])) and not first.try_number:
            return passed[parent], reason
    if first.try_number:
        return first, "the sensor gave up, with soft_fail on" if is_sensor(first) else "it skipped itself"
    if first.task_id in tasks and tasks[first.task_id].is_mapped:
        return first, "it was mapped over an empty list"
    return first, "it was skipped without running"


def _logged_reason(evidence: Evidence, origin: TaskInstance) -> Text | None:
    if origin.state != "skipped" or not origin.try_number:
        return None
    log = evidence.get(log_of(origin))
    found = _SKIP_REASON.search(log.text) if log else None
    reason = (found[1] or found[2]) if found else None
    return say("Its log gives the reason: {}", quoted(reason[:_SKIP_REASON_LENGTH])) if reason else None
