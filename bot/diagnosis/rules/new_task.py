"""A run of an old date that fails in a task which did not exist then."""

from dataclasses import replace

from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import GetTaskInstance
from bot.core.text import Text, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.history import is_finished, is_suspiciously_instant
from bot.diagnosis.naming import run_name, task_fix, task_name
from bot.diagnosis.queries import known_runs, task_history, tasks_of
from bot.diagnosis.rules.ids import NEW_TASK_OLD_DATE

# Ways to fail that an old date can bring about. A dead worker or a refused login has nothing to do with it.
_DATE_DEPENDENT = (
    "data-missing",
    "bad-input",
    "request-rejected",
    "remote-resource",
    "data-quality",
    "sql-error",
    "sensor-timeout",
    "xcom-error",
    "code-error",
    "unknown",
)


def explain_new_task(
    evidence: Evidence, run: Run, instance: TaskInstance, failure: Finding
) -> Finding | None:
    date = run.logical_date
    if failure.cause not in _DATE_DEPENDENT or date is None:
        return None
    later = [
        each
        for each in evidence.items(task_history(evidence, instance))
        if each.logical_date and each.logical_date > date
    ]
    works_now = any(each.state == "success" for each in later)
    if not works_now and run.run_type != "backfill":
        return None
    proof = _sign_that_it_is_newer(evidence, run, instance)
    if proof is None:
        return None
    return replace(
        failure,
        cause=NEW_TASK_OLD_DATE,
        confidence="high" if works_now and failure.confidence == "high" else "medium",
        retry="futile",
        retry_reason=say("It will meet the same old date again."),
        summary=say("{} is newer than this run's date, and fails on it", task_name(instance)),
        evidence=(
            say("The run's logical date is {}. {}", date, proof),
            say("It succeeds on later dates." if works_now else "It has no recent success on a later date."),
        ),
        next_step=Text(),
        thing=None,
        fixes=(task_fix("mark-success", instance), task_fix("retry", instance)),
        alertable=not works_now,
    )


def _sign_that_it_is_newer(evidence: Evidence, run: Run, instance: TaskInstance) -> Text | None:
    date = run.logical_date
    tasks = tasks_of(evidence, run.dag_id)
    own_start = tasks[instance.task_id].start_date if instance.task_id in tasks else None
    has_older_tasks = own_start and any(
        task.start_date and task.start_date < own_start for task in tasks.values()
    )
    if date and own_start and has_older_tasks and own_start > date:
        return say("The task's own `start_date` is {}.", own_start)
    later_runs = [
        each
        for each in known_runs(evidence, run.dag_id)
        if is_finished(each) and not is_suspiciously_instant(each)
        if date and each.logical_date and each.logical_date > date
        if each.end and run.start and each.end < run.start
    ]
    if not later_runs or (instance.task_id in tasks and tasks[instance.task_id].is_mapped):
        return None
    first_ended = min(later_runs, key=lambda each: each.end or each.run_after)
    if evidence.is_missing(GetTaskInstance(run.dag_id, first_ended.run_id, instance.task_id)):
        return say("The task was not yet part of {}, whose date is later.", run_name(first_ended))
    return None
