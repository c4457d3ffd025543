"""A task that has failed, and that Airflow will try again."""

from dataclasses import replace
from datetime import timedelta

from bot.airflow.model import Task, TaskInstance
from bot.core.text import counted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.queries import task_history, tasks_of


def is_long(evidence: Evidence, task: Task, retries: int) -> bool:
    """Whether so many retries keep a failure unseen for longer than a stall would be."""
    delays = (1 << min(retries, 10)) - 1 if task.backs_off else retries
    return (task.retry_delay or timedelta()) * delays > evidence.settings.stalled_after


def while_retrying(evidence: Evidence, failure: Finding, instance: TaskInstance) -> Finding:
    task = tasks_of(evidence, instance.dag_id).get(instance.task_id)
    when = say("by itself")
    if task and task.retry_delay and instance.end:
        when = say("{} {}", "no sooner than" if task.backs_off else "at", instance.end + task.retry_delay)
    history = evidence.items(task_history(evidence, instance))
    was_ever_cured = any(each.state == "success" and each.try_number > 1 for each in history)
    if failure.retry != "futile" or failure.confidence != "high" or was_ever_cured:
        again = say("Nothing yet: Airflow will try it again {}.", when)
        return replace(failure, next_step=again, fixes=(), alertable=False)
    retries = max(instance.max_tries + 1 - instance.try_number, 1)
    left = counted(retries, "try is", "tries are")
    line = say("Airflow will try it again {}; {} left. Each fails alike until this is mended.", when, left)
    return replace(
        failure,
        evidence=(*failure.evidence, line),
        fixes=(),
        alertable=task is not None and is_long(evidence, task, retries),
    )
